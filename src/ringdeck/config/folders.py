"""Looking at a folder that a rule names. It may be on a mount that hangs, which must stop no command."""

import contextlib
import glob
import os
import re
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_THREAD_NAME = "folder of a rule"
_PATIENCE = 1.5
_PATIENCE_WHILE_STUCK = 0.1  # many rules may name one mount
_MOST_STUCK = 16


def real_path(folder: str) -> str:
    return _answer(lambda: os.path.realpath(folder), otherwise=folder)


def is_missing(folder: str) -> bool:
    """In any letter case, since rules ignore that and the file system may not."""
    any_case = re.sub("[A-Za-z]", lambda letter: f"[{letter[0]}{letter[0].swapcase()}]", glob.escape(folder))
    return _answer(lambda: not (os.path.isdir(f"{folder}/") or glob.glob(f"{any_case}/")), otherwise=False)


def _answer(question: Callable[[], T], otherwise: T) -> T:
    answers = [otherwise]

    def ask() -> None:
        with contextlib.suppress(OSError, ValueError):
            answers.append(question())

    stuck = sum(thread.name == _THREAD_NAME for thread in threading.enumerate())
    if stuck < _MOST_STUCK:
        asker = threading.Thread(target=ask, name=_THREAD_NAME, daemon=True)
        asker.start()
        asker.join(_PATIENCE_WHILE_STUCK if stuck else _PATIENCE)
    return answers[-1]
