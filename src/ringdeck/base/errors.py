"""Errors for the user to act on. Each is shown as one message, never as a traceback."""

import errno


class UserError(Exception):
    exit_code = 1


class UsageError(UserError):
    exit_code = 2


class OutOfFiles(UserError):
    """No file can be opened for now. It is no OSError, so that nobody takes it for a fault of one file."""


def raise_if_out_of_files(error: Exception) -> None:
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise OutOfFiles(reason(error)) from error


def reason(error: Exception) -> str:
    """Return an error's cause, without the number and the path that `str` adds to an OSError."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def describe(error: Exception) -> str:
    """Return an error as one message, which for an OSError starts with its file."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {reason(error)}"
    return reason(error)
