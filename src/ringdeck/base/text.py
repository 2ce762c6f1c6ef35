"""Text from users and sessions, made unable to act on a terminal."""

import unicodedata


def plain(text: str) -> str:
    """Return one line of harmless text: control characters are spelled out, and invisible ones dropped."""
    return text if text.isprintable() else "".join(map(_escape_if_control, text))


def _escape_if_control(letter: str) -> str:
    category = unicodedata.category(letter)
    if category == "Cc":
        return repr(letter)[1:-1]
    if category.startswith("Z"):
        return " "
    return "" if category in ("Cf", "Cs") else letter


def folder_name(path: str) -> str:
    """Return the last part of a path of any system, or all of it if it has none."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path
