"""The one error that bad input raises."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: what, why, and what to do."""
