"""Keeps text from users and sessions from acting on a terminal."""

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
