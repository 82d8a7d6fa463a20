"""What makes Python loops run as machine code: the compiler settings and a vector type."""
