"""TOML to a Config. Every ValueError here names the setting and the cause."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ringdeck.config.values import PLACEHOLDERS, Command, Config, KeySettings, Match, Remote, Rule
from ringdeck.gauge.sizes import parse_size

# Each setting's type, and how to describe it.
Settings = Mapping[str, tuple[object, str]]
_TEXT = str, "text in quotes"
_COMMAND = Command, 'a list of arguments, such as ["code", "."]'
_TOP: Settings = {
    "brightness": (Annotated[int, Meta(ge=0, le=100)], "a whole number from 0 to 100"),
    "dim_after": (Annotated[float, Meta(ge=0)], "a number of seconds, or 0 for never"),
    "measure_against": (Literal["auto-compact", "model"], '"auto-compact" or "model"'),
    "deck": _TEXT,
    "font": _TEXT,
    "claude_dirs": (list[str], 'a list of folders, such as ["~/.claude-work"]'),
    "key": (list[dict[str, Any]], "written [[key]], with double brackets"),
    "remote": (list[dict[str, Any]], "written [[remote]], with double brackets"),
}
_MATCH: Settings = {"cwd": _TEXT, "name": _TEXT, "model": _TEXT, "host": _TEXT, "entrypoint": _TEXT}
_KEY: Settings = {
    "position": (Annotated[int, Meta(ge=1)], "a key's number, counted from 1"),
    "label": _TEXT,
    "window": (Annotated[int, Meta(ge=1000)], 'a size such as 200000, "200k" or "1M"'),
    "hide": (bool, "true or false"),
    "press": _COMMAND,
}
_REMOTE: Settings = {"host": _TEXT, "via": _COMMAND, "command": _TEXT}

_BACKSLASH = (
    "a backslash in double quotes starts an escape; write a Windows path in single quotes, 'C:\\code'"
)
_SYNTAX_HINTS = (
    (r'"[^"]*\\', _BACKSLASH),
    ("[“”‘’]", "TOML needs straight quotes"),
    ("\xa0", "it holds a no-break space, as text copied from a web page can; retype the spaces"),
    (r"=\s*(True|False|TRUE|FALSE)\b", "write true and false in lower case"),
    (r"=\s*[0-9][0-9., ]*([kKmM]|,[0-9]{3})\b", 'write a size in quotes, as in "200k"'),
    (r"=\s*[~/A-Za-z]", "text needs quotes"),
)


def parse_config(content: bytes, path: Path) -> Config:
    top = _checked(_toml(content), _TOP, "")
    rules = tuple(_rule(table, f"[[key]] {n}: ") for n, table in enumerate(top.pop("key", []), 1))
    remotes = tuple(_remote(table, f"[[remote]] {n}: ") for n, table in enumerate(top.pop("remote", []), 1))
    _refuse_clashes(rules, remotes)
    top["claude_dirs"] = tuple(_path(one, "claude_dirs", path) for one in top.get("claude_dirs", []))
    top["decks"] = (top["deck"],) if top.get("deck") else ()
    if "font" in top:
        top["font"] = _path(top["font"], "font", path)
        if not os.path.isfile(top["font"]):
            raise ValueError(f"font: there is no file {top['font']}")
    return Config(path=path, rules=rules, remotes=remotes, **top)


def _toml(content: bytes) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8; save it with that encoding") from None
    except RecursionError:
        raise ValueError("the file is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = (text.split("\n")[int(place[1]) - 1] if place else text.rpartition("\n")[2]).strip(" \t\r")[
            :120
        ]
        hint = next((hint for sign, hint in _SYNTAX_HINTS if re.search(sign, line)), "not valid TOML")
        raise ValueError(f"`{line}`: {hint}. {error}") from None


def _checked(table: Mapping[str, Any], known: Settings, where: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for written, value in table.items():
        name = written.lower()
        if name not in known:
            raise ValueError(f"{where}unknown setting `{written}`; {_suggestion(name, known)}")
        if name in settings:
            raise ValueError(f"{where}`{name}` is written in two ways; use lower case throughout")
        shape, expected = known[name]
        meant = {"window": parse_size(value), "measure_against": str(value).lower()}.get(name, value)
        try:
            settings[name] = msgspec.convert(meant, shape, strict=False)
        except msgspec.ValidationError:
            raise ValueError(f"{where}{name} must be {expected}, not {value!r:.60}") from None
    return settings


def _suggestion(name: str, known: Settings) -> str:
    import difflib  # only a broken config pays for it

    if name in _TOP:
        return "it belongs at the top of the file, above every [[key]] and [[remote]]"
    if known is _TOP and (name in _MATCH or name in _KEY):
        return "it belongs under a [[key]] line"
    return f"the nearest known one is `{difflib.get_close_matches(name[:50], known, 1, 0)[0]}`"


def _rule(table: Mapping[str, Any], where: str) -> Rule:
    settings = _checked(table, {**_MATCH, **_KEY}, where)
    globs = {name: settings.pop(name) for name in _MATCH if name in settings}
    folders = _folders(globs.pop("cwd"), where) if "cwd" in globs else ()
    rule = Rule(Match(folders, **globs), KeySettings(**settings))
    if rule.settings.press and re.search(r" [{-](?! )", rule.settings.press[0]):
        raise ValueError(f'{where}press has no shell, so give each argument apart: ["code", "{{cwd}}"]')
    if rule.is_button:
        if rule.settings.position is None or rule.settings.window or rule.settings.hide is not None:
            raise ValueError(
                f"{where}a rule with nothing to match is a button, which needs a position and takes no "
                'window or hide. To match every session, add name = "*"'
            )
        if any(f"{{{name}}}" in word for name in PLACEHOLDERS for word in rule.settings.press or ()):
            raise ValueError(f"{where}press: a button has no session to fill its placeholders from")
    return rule


def _folders(cwd: str, where: str) -> tuple[str, ...]:
    _refuse_escapes(cwd, f"{where}cwd")
    if not re.match(r"[~/\\*]|[A-Za-z]:", cwd):
        raise ValueError(f'{where}cwd must be a full path, such as "~/code/api" or "*/api", not {cwd!r:.60}')
    expanded = os.path.expanduser(cwd)
    # Claude Code reports a folder with its symlinks resolved.
    forms = (cwd, expanded, os.path.realpath(expanded) if os.path.isabs(expanded) else expanded)
    return tuple(dict.fromkeys(form.replace("\\", "/").rstrip("/") + "/" for form in forms))


def _path(written: str, setting: str, config_path: Path) -> Path:
    _refuse_escapes(written, setting)
    return config_path.parent / os.path.expanduser(written)


def _refuse_escapes(path: str, setting: str) -> None:
    r"""`"C:\temp"` is valid TOML, for a path with a tab in it."""
    if re.search(r"[\0\b\t\n\f\r]", path):
        raise ValueError(f"{setting}: {_BACKSLASH}")


def _remote(table: Mapping[str, Any], where: str) -> Remote:
    settings = _checked(table, _REMOTE, where)
    if not re.match(r"[^\s-]", settings.get("host", "")):
        raise ValueError(f'{where}host must name a machine, as in host = "devbox"')
    return Remote(**settings)


def _refuse_clashes(rules: tuple[Rule, ...], remotes: tuple[Remote, ...]) -> None:
    holders: dict[int, Rule] = {}
    for number, rule in enumerate(rules, 1):
        if position := rule.settings.position:
            holder = holders.setdefault(position, rule)
            if holder is not rule and (holder.is_button or rule.is_button):
                raise ValueError(f"[[key]] {number}: position {position} is taken; a button cannot share one")
    hosts: set[str] = set()
    for number, remote in enumerate(remotes, 1):
        if remote.host in hosts:
            raise ValueError(f"[[remote]] {number}: host {remote.host!r} is listed twice")
        hosts.add(remote.host)
