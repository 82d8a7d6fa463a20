"""Plants x models x noises x controllers x settings, on all cores or on a cluster."""
