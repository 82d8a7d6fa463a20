"""The two halves of a controller: the sample loop and the frame-rate co-processor."""
