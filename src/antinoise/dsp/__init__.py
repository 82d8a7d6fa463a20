"""Generic signal processing, in the compiled subset. Nothing here knows of noise control."""
