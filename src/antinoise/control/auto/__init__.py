"""`Auto`: a co-processor that refines and guards the filter as well as choosing it. See docs/auto.md."""
