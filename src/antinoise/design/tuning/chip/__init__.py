"""What the chip does with biquads: its number formats, and its arithmetic, bit for bit."""
