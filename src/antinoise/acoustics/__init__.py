"""Sound and the air it travels through: signals, plants, generated noises, and measures of reduction."""
