"""The sound card, and measuring a plant through it."""
