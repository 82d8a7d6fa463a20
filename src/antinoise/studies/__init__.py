"""Work that takes many simulations."""
