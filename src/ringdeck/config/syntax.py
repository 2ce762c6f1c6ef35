"""This parses TOML. A syntax error quotes its line and, where that shows it, gives the cause."""

import re
import tomllib
from typing import Any

from ringdeck.config.schema import ANY, TEXT

BACKSLASH = "a backslash in double quotes starts an escape; write a Windows path in single quotes, 'C:\\code'"
_QUOTED_OR_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|#.*""")
_LONGEST_QUOTE = 120


def parse_toml(content: bytes) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise ValueError("the file is not UTF-8; save it with that encoding") from error
    except RecursionError:
        raise ValueError("the file is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        if re.search("\r(?!\n)", text):
            raise ValueError("a line ends in CR alone; save the file with LF or CRLF line endings") from error
        line = _line_with_error(error, text)
        raise ValueError(f"`{line}`: {_guess_cause(line) or 'not valid TOML'}. {error}") from error


def _line_with_error(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Return the line that a TOML error is about. Before Python 3.14, only its message says which."""
    number = re.search(r"\(at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    return line.strip(" \t\r")[:_LONGEST_QUOTE]


def _guess_cause(line: str) -> str | None:
    """Guess why a line is not valid TOML, in words for the user."""
    if _is_valid_toml(line):
        return None  # it clashes with another line, and TOML's own message says how
    if any(quoted.startswith('"') and "\\" in quoted for quoted in _QUOTED_OR_COMMENT.findall(line)):
        return BACKSLASH
    # What is in quotes or in a comment cannot be the cause.
    bare = _QUOTED_OR_COMMENT.sub(lambda found: "0" if found[1] else "", line)
    if re.search("[“”‘’]", bare):
        return "TOML needs straight quotes"
    if "\xa0" in bare:
        return "it holds a no-break space, as text copied from a web page can; retype the spaces"
    name, _, value = (part.strip() for part in bare.partition("="))
    return _guess_cause_in_value(name.lower(), value)


def _guess_cause_in_value(name: str, value: str) -> str | None:
    """Guess what is wrong with a setting's value, in which each quoted text has become a 0."""
    setting = ANY.get(name)
    if re.search(r"""(^|[\[,])\s*["']""", value):
        return "a quote is not closed"
    if name == "hide" and value in ("True", "False", "TRUE", "FALSE"):
        return "write true and false in lower case"
    if name == "window" and re.fullmatch(r"[0-9][0-9., ]*([kKmM]|,[0-9]{3})", value):
        return 'write a size in quotes, as in "200k"'
    if value.startswith("[") and not value.endswith("]"):
        return None  # a list may go on in the next line
    if setting is TEXT:
        return None if value.startswith("0") else "text needs quotes"
    return f"{name} must be {setting.described}" if setting else None


def _is_valid_toml(line: str) -> bool:
    try:
        tomllib.loads(line)
    except tomllib.TOMLDecodeError:
        return False
    return True
