"""A controller on a sound card: the sample loop in the callback, the co-processor in another process."""
