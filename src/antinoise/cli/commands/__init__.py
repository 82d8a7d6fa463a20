"""One module a command, each with a function `command`: parse, call the library, print.

The library is imported inside `command`, so that ``--help`` loads nothing heavy.
"""
