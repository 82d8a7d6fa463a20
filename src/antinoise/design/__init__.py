"""Control filters worked out ahead of time, and what a plant allows."""
