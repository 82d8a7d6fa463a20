"""A strict translator from the subset of Python that `native` compiles to C99.

The subset has numbers, arrays and parts; assignments, `if`, `while`, and `for` over a `range`; and
calls to other routines. Anything else is refused. The C is made for given parts: a `Final` field that is the
same in all of a class becomes a macro, and a branch that it rules out is left out, with all that it uses.
"""
