"""Paths, banks and recordings from other programs' files. Where there is a real choice, it is refused."""
