"""Tuning a headphone chip: a few biquads that are safe on every wearer, in the chip's own numbers."""
