"""`Auto`'s co-processor: path estimator, supervisor and filter policy, joined in `coprocessor`."""
