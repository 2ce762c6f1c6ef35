"""Keeps text from users and sessions from acting on a terminal."""

import contextlib
import sys
import unicodedata


def plain(text: str) -> str:
    """One line of inert text: control characters are spelled out, invisible ones dropped."""
    return text if text.isprintable() else "".join(map(_inert, text))


def _inert(letter: str) -> str:
    category = unicodedata.category(letter)
    if category == "Cc":
        return repr(letter)[1:-1]
    if category.startswith("Z"):
        return " "
    return "" if category in ("Cf", "Cs") else letter


def say(message: str) -> None:
    """Tells the user something, on stderr. A log that cannot be written is no reason to stop."""
    with contextlib.suppress(OSError):
        print(f"ringdeck: {plain(message)}", file=sys.stderr, flush=True)


class News:
    """Says each message once, when it starts to hold."""

    def __init__(self) -> None:
        self._told: list[str] = []

    def tell(self, messages: list[str]) -> None:
        if messages != self._told:
            told, self._told = set(self._told), messages
            for message in messages:
                if message not in told:
                    say(message)
