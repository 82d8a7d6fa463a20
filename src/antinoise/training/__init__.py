"""Training selectors: tracks, labels, networks and the trainer. The only place that imports torch."""
