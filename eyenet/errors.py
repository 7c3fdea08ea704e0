"""The one error that users see without a traceback."""


class InputError(Exception):
    """A file or a setting cannot be used. The message names it, and the remedy where there is one."""
