"""Exported C: the handwritten `runtime`, and the `templates` that give it its tables and self-test."""
