"""The settings that each table may hold. Every ValueError here names the setting and the cause."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ringdeck.config.values import Command
from ringdeck.gauge.sizes import parse_size


class Setting(Struct, frozen=True):
    shape: object
    described: str


Settings = Mapping[str, Setting]
_Percent = Annotated[float, Meta(ge=1, le=100)]
_VIA = Setting(Command, 'a list of arguments, such as ["docker", "exec", "dev"]')
_COMMAND = Setting(Command, 'a list of arguments, such as ["code", "."]')

TEXT = Setting(str, "text in quotes")
TOP: Settings = {
    "brightness": Setting(Annotated[int, Meta(ge=0, le=100)], "a whole number from 0 to 100"),
    "dim_after": Setting(Annotated[float, Meta(ge=0)], "a number of seconds, or 0 for never"),
    "measure_against": Setting(Literal["auto-compact", "model"], '"auto-compact" or "model"'),
    "warn_at": Setting(tuple[_Percent, _Percent], "two percentages from 1 to 100, such as [75, 90]"),
    "deck": Setting(str | list[str], 'a serial in quotes, a list of them, or "all"'),
    "font": TEXT,
    "claude_dirs": Setting(list[str], 'a list of folders, such as ["~/.claude-work"]'),
    "key": Setting(list[dict[str, Any]], "written [[key]], with double brackets"),
    "remote": Setting(list[dict[str, Any]], "written [[remote]], with double brackets"),
}
MATCH: Settings = dict.fromkeys(("cwd", "name", "branch", "model", "host", "entrypoint", "kind"), TEXT)
KEY: Settings = {
    **MATCH,
    "position": Setting(Annotated[int, Meta(ge=1)], "a key's number, counted from 1"),
    "label": TEXT,
    "window": Setting(Annotated[int, Meta(ge=1000)], 'a size such as 200000, "200k" or "1M"'),
    "hide": Setting(bool, "true or false"),
    "press": _COMMAND,
    "show": Setting(Literal["next", "usage"], '"next" or "usage"'),
    "claude_dir": TEXT,
}
REMOTE: Settings = {"host": TEXT, "via": _VIA, "command": TEXT}
ANY: Settings = {**TOP, **KEY, **REMOTE}

_PLACES = (
    (TOP, "at the top of the file, above every [[key]] and [[remote]]"),
    (KEY, "under a [[key]] line"),
    (REMOTE, "under a [[remote]] line"),
)
_CLOSE_ENOUGH = 0.7  # `lable` is a slip for `label`; `color` is none for `model`


def checked(table: Mapping[str, object], known: Settings) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for written, value in table.items():
        name = written.lower()
        if name not in known:
            raise ValueError(f"unknown setting `{written}`; {_suggestion(name, known)}")
        if name in settings:
            raise ValueError(f"`{name}` is written in two ways; use lower case throughout")
        try:
            settings[name] = msgspec.convert(_as_meant(name, value), known[name].shape, strict=False)
        except msgspec.ValidationError:
            raise ValueError(f"{name} must be {known[name].described}, not {value!r:.60}") from None
    return settings


def _as_meant(name: str, value: object) -> object:
    match name, value:
        case "window", _:
            return parse_size(value)
        case "measure_against" | "show", str(word):
            return word.lower()
        case "warn_at", list(levels):
            return [level.strip("% ") if isinstance(level, str) else level for level in levels]
    return value


def _suggestion(name: str, known: Settings) -> str:
    import difflib  # only a broken config pays for it

    advice = []
    if places := [place for settings, place in _PLACES if name in settings]:
        advice.append(f"it belongs {' or '.join(places)}")
    if close := difflib.get_close_matches(name[:50], known, 1, _CLOSE_ENOUGH):
        advice.append(f"the nearest known one is `{close[0]}`")
    return ", and here ".join(advice) or f"the known ones here are {', '.join(known)}"
