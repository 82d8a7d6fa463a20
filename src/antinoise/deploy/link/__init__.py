"""The index link: a bank index in a UDP datagram, from a co-processor on another device."""
