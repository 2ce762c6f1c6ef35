"""These are the settings that each table may hold. Every ValueError here names the setting and the cause."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ringdeck.config.values import Command
from ringdeck.gauge.sizes import parse_size


class SettingSpec(Struct, frozen=True):
    """A spec gives a setting's type, and the words that describe it in an error."""

    shape: object
    described: str


SettingSpecs = Mapping[str, SettingSpec]
_Percent = Annotated[float, Meta(ge=1, le=100)]
_VIA = SettingSpec(Command, 'a list of arguments, such as ["docker", "exec", "dev"]')
_COMMAND = SettingSpec(Command, 'a list of arguments, such as ["code", "."]')

TEXT = SettingSpec(str, "text in quotes")
TOP: SettingSpecs = {
    "brightness": SettingSpec(Annotated[int, Meta(ge=0, le=100)], "a whole number from 0 to 100"),
    "dim_after": SettingSpec(Annotated[float, Meta(ge=0)], "a number of seconds, or 0 for never"),
    "measure_against": SettingSpec(Literal["auto-compact", "model"], '"auto-compact" or "model"'),
    "warn_at": SettingSpec(tuple[_Percent, _Percent], "two percentages from 1 to 100, such as [75, 90]"),
    "deck": SettingSpec(str | list[str], 'a serial in quotes, a list of them, or "all"'),
    "font": TEXT,
    "claude_dirs": SettingSpec(list[str], 'a list of folders, such as ["~/.claude-work"]'),
    "key": SettingSpec(list[dict[str, Any]], "written [[key]], with double brackets"),
    "remote": SettingSpec(list[dict[str, Any]], "written [[remote]], with double brackets"),
}
MATCH: SettingSpecs = dict.fromkeys(("cwd", "name", "branch", "model", "host", "entrypoint", "kind"), TEXT)
KEY: SettingSpecs = {
    **MATCH,
    "position": SettingSpec(Annotated[int, Meta(ge=1)], "a key's number, counted from 1"),
    "label": TEXT,
    "window": SettingSpec(Annotated[int, Meta(ge=1000)], 'a size such as 200000, "200k" or "1M"'),
    "hide": SettingSpec(bool, "true or false"),
    "press": _COMMAND,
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
