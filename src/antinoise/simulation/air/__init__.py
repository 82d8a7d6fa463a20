"""The true plant, compiled: what the microphones hear of the noise and of the speakers."""
