"""The sample-rate controller, compiled: filter, FxNLMS update, drive limit and last-resort guard."""
