"""Finding biquads: grow designs a section at a time, improve each locally, and round the best."""
