"""Failures that the user can mend. Their messages are whole: no traceback is needed to act on them."""


class InputError(ValueError):
    """A wrong call or bad input."""


class SetupError(RuntimeError):
    """Something that the machine lacks, such as Java or an extra."""
