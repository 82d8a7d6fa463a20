"""The sample loop: reference source, filter, limiter and error map, joined in `loop`."""
