"""`setup` and `uninstall` ask all of their questions first, and then make their changes undisturbed."""

import contextlib
import os
import shutil
import signal
import sys
import textwrap
from collections.abc import Iterator

from ringdeck.base.errors import UsageError
from ringdeck.base.text import plain

_WIDEST = 100
_ANSWERS = {"y": True, "yes": True, "n": False, "no": False}


def say(line: str = "") -> None:
    """Print a line. If nobody reads any more, as after `| head`, the changes go on unsaid."""
    try:
        print(plain(line), flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say_wrapped(text: str) -> None:
    """Print sentences, which on a terminal break between words. An item of a list is indented."""
    if not sys.stdout.isatty():
        say(text)
        return
    width = min(_WIDEST, shutil.get_terminal_size().columns)
    indent = "  " if text.startswith("- ") else ""
    for line in textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    ):
        say(line)


def require_terminal() -> None:
    if not sys.stdin.isatty():
        raise UsageError(
            "there is no terminal to ask on, so nothing was changed. With --yes it does not ask."
        )


def ask(question: str, default: bool) -> bool:
    """Ask until the answer is yes, no or empty. The end of input counts as Ctrl-C."""
    while True:
        try:
            answer = input(f"{question} {'[Y/n]' if default else '[y/N]'} ").strip().lower()
        except (EOFError, KeyboardInterrupt):
            say()
            say("Stopped. Nothing was changed.")
            raise KeyboardInterrupt from None
        except UnicodeDecodeError:
            continue
        if not answer:
            return default
        if answer in _ANSWERS:
            return _ANSWERS[answer]
        say("  Type y or n.")


@contextlib.contextmanager
def ignoring_ctrl_c() -> Iterator[None]:
    """Let the block finish. A handler, unlike SIG_IGN, is not passed on to the programs that it starts."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
