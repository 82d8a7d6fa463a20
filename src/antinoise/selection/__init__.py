"""Selectors: from one frame of reference samples to a bank index."""
