"""Failures that the user can act on. Each is shown as one message, never as a traceback."""


class UserError(Exception):
    exit_code = 1


class UsageError(UserError):
    exit_code = 2


def reason(error: Exception) -> str:
    """An error's cause, without the number and the path that `str` adds to an OSError."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
