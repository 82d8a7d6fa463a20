"""The closed loop: a controller, the true plant, and what was heard."""
