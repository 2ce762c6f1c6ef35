"""The settings that each table of the config allows. Every ValueError names the cause."""

import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ringdeck.config.values import Command
from ringdeck.gauge.sizes import parse_size

BACKSLASH = "a backslash in double quotes starts an escape; write a Windows path in single quotes, 'C:\\code'"
_QUOTED_OR_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|#.*""")
_LONGEST_QUOTE = 120


class SettingSpec(Struct, frozen=True):
    """A spec gives a setting's type, and the words that describe it in an error."""

    shape: object
    described: str


SettingSpecs = Mapping[str, SettingSpec]
_Percent = Annotated[float, Meta(ge=1, le=100)]
_VIA = SettingSpec(Command, 'a list of arguments, such as ["docker", "exec", "dev"]')

TEXT = SettingSpec(str, "text in quotes")
TOP: SettingSpecs = {
    "brightness": SettingSpec(Annotated[int, Meta(ge=0, le=100)], "a whole number from 0 to 100"),
    "dim_after": SettingSpec(Annotated[float, Meta(ge=0)], "a number of seconds, or 0 for never"),
    "measure_against": SettingSpec(Literal["auto-compact", "model"], '"auto-compact" or "model"'),
    "warn_at": SettingSpec(tuple[_Percent, _Percent], "two percentages from 1 to 100, such as [75, 90]"),
    "deck": SettingSpec(str | list[str], 'a serial in quotes, a list of them, or "all"'),
    "font": TEXT,
    "claude_dirs": SettingSpec(list[str], 'a list of folders, such as ["~/.claude-work"]'),
    "codex_daemon": SettingSpec(bool, "true or false"),
    "notify": SettingSpec(Command, 'a list of arguments, such as ["notify-send", "{name}", "{why}"]'),
    "prompts": SettingSpec(tuple[str, ...], 'a list of texts in quotes, such as ["continue"]'),
    "key": SettingSpec(list[dict[str, Any]], "written [[key]], with double brackets"),
    "remote": SettingSpec(list[dict[str, Any]], "written [[remote]], with double brackets"),
}
MATCH: SettingSpecs = dict.fromkeys(
    ("cwd", "name", "branch", "model", "host", "entrypoint", "kind", "agent"), TEXT
)
KEY: SettingSpecs = {
    **MATCH,
    "position": SettingSpec(Annotated[int, Meta(ge=1)], "a key's number, counted from 1"),
    "label": TEXT,
    "window": SettingSpec(Annotated[int, Meta(ge=1000)], 'a size such as 200000, "200k" or "1M"'),
    "hide": SettingSpec(bool, "true or false"),
    "press": SettingSpec(Command, 'a list of arguments, such as ["code", "."]'),
    "show": SettingSpec(Literal["next", "usage"], '"next" or "usage"'),
    "claude_dir": TEXT,
}
REMOTE: SettingSpecs = {"host": TEXT, "via": _VIA, "command": TEXT}
ANY: SettingSpecs = {**TOP, **KEY, **REMOTE}

_PLACES = (
    (TOP, "at the top of the file, above every [[key]] and [[remote]]"),
    (KEY, "under a [[key]] line"),
    (REMOTE, "under a [[remote]] line"),
)
_CLOSE_ENOUGH = 0.7  # `lable` is a slip for `label`; `color` is none for `model`


def validate_table(table: Mapping[str, object], known: SettingSpecs) -> dict[str, Any]:
    """Return a TOML table's settings with their names in lower case and their types checked."""
    settings: dict[str, Any] = {}
    for written, value in table.items():
        name = written.lower()
        if name not in known:
            raise ValueError(f"unknown setting `{written}`; {_advice_for_unknown_setting(name, known)}")
        if name in settings:
            raise ValueError(f"`{name}` is written in two ways; use lower case throughout")
        try:
            settings[name] = msgspec.convert(_normalise_value(name, value), known[name].shape, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"{name} must be {known[name].described}, not {value!r:.60}") from error
    return settings


def _normalise_value(name: str, value: object) -> object:
    """Turn the ways in which people write a value, such as "200k" or "75%", into the one expected."""
    match name, value:
        case "window", _:
            return parse_size(value)
        case "measure_against" | "show", str(word):
            return word.lower()
        case "warn_at", list(levels):
            return [level.strip("% ") if isinstance(level, str) else level for level in levels]
    return value


def _advice_for_unknown_setting(name: str, known: SettingSpecs) -> str:
    import difflib  # only a broken config pays for it

    advice = []
    if places := [place for settings, place in _PLACES if name in settings]:
        advice.append(f"it belongs {' or '.join(places)}")
    if close := difflib.get_close_matches(name[:50], known, 1, _CLOSE_ENOUGH):
        advice.append(f"the nearest known one is `{close[0]}`")
    return ", and here ".join(advice) or f"the known ones here are {', '.join(known)}"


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
    if name in ("hide", "codex_daemon") and value in ("True", "False", "TRUE", "FALSE"):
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
