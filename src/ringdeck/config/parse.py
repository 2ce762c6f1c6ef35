"""A config file's bytes, as a Config. Every ValueError names the setting and the cause."""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ringdeck.base.deadline import CallTimeout, call_with_timeout
from ringdeck.config.schema import BACKSLASH, KEY, MATCH, REMOTE, TOP, parse_toml, validate_table
from ringdeck.config.values import (
    ALL_DECKS,
    PLACEHOLDERS,
    Config,
    KeySettings,
    Match,
    Remote,
    Rule,
    fits_glob,
)
from ringdeck.model.session import CLAUDE, CODEX, Kind

T = TypeVar("T")
Table = Mapping[str, Any]

# A rule's folder may be on a mount that hangs, and many rules may name one mount.
_ALL_FOLDERS_TIMEOUT = 1.5
_LEAST_FOLDER_TIMEOUT = 0.05
_LONGEST_PROMPT = 10_000


def parse_config(content: bytes, path: Path) -> Config:
    top = validate_table(parse_toml(content), TOP)
    deadline = time.monotonic() + _ALL_FOLDERS_TIMEOUT
    parse_rule = partial(_parse_key_table, config_path=path, deadline=deadline)
    rules = tuple(_parse_tables("[[key]]", top.pop("key", []), parse_rule))
    remotes = tuple(_parse_tables("[[remote]]", top.pop("remote", []), _parse_remote_table))
    _refuse_shared_positions(rules)
    _refuse_repeated_hosts(remotes)
    top["decks"] = _parse_deck_serials(top.pop("deck", []))
    top["claude_dirs"] = tuple(
        _parse_path(folder, "claude_dirs", path) for folder in top.get("claude_dirs", [])
    )
    if "font" in top:
        top["font"] = _parse_path(top["font"], "font", path)
        if not os.path.isfile(top["font"]):
            raise ValueError(f"font: there is no file {top['font']}")
    config = Config(path=path, rules=rules, remotes=remotes, **top)
    if config.notify and re.search(r" [{-](?! )", config.notify[0]):
        raise ValueError('notify has no shell, so give each argument apart: ["notify-send", "{name}"]')
    _check_prompts(config.prompts)
    amber, red = config.warn_at
    if amber > red:
        raise ValueError(f"warn_at gives amber first, then red: [{red:g}, {amber:g}]")
    return config


def _parse_tables(heading: str, tables: Iterable[Table], parse: Callable[[Table], T]) -> Iterator[T]:
    """Parse each table under a heading, and add the table's number to any error."""
    for number, table in enumerate(tables, 1):
        try:
            yield parse(table)
        except ValueError as error:
            raise ValueError(f"{heading} {number}: {error}") from error


def _parse_deck_serials(written: str | list[str]) -> tuple[str, ...]:
    names = [written] if isinstance(written, str) else written
    unique = {name.casefold(): name for name in names if name}
    if ALL_DECKS not in unique:
        return tuple(unique.values())
    if len(unique) > 1:
        raise ValueError('deck is either "all" or a list of serials, not both')
    return (ALL_DECKS,)


def _check_prompts(prompts: Iterable[str]) -> None:
    for number, prompt in enumerate(prompts, 1):
        if not prompt.strip():
            raise ValueError(f"prompts: number {number} is empty")
        if len(prompt) > _LONGEST_PROMPT:
            raise ValueError(
                f"prompts: number {number} has {len(prompt):,} characters; the limit is {_LONGEST_PROMPT:,}"
            )


def _parse_key_table(table: Table, config_path: Path, deadline: float) -> Rule:
    settings = validate_table(table, KEY)
    globs = {name: settings.pop(name) for name in MATCH if name in settings}
    if settings.get("show") == "usage" and "agent" in globs:
        settings["agent"] = globs.pop("agent").lower()
    folders = _folder_spellings(globs.pop("cwd"), deadline) if "cwd" in globs else ()
    if "kind" in globs and not any(fits_glob(kind, globs["kind"]) for kind in Kind):
        raise ValueError(f'kind must be "interactive" or "background", not {globs["kind"]!r:.60}')
    if "claude_dir" in settings:
        settings["claude_dir"] = _parse_path(settings["claude_dir"], "claude_dir", config_path)
    rule = Rule(Match(folders, **globs), KeySettings(**settings))
    if rule.settings.press and re.search(r" [{-](?! )", rule.settings.press[0]):
        raise ValueError('press has no shell, so give each argument apart: ["code", "{cwd}"]')
    _check_show(rule)
    if rule.is_button:
        _check_button(rule.settings)
    return rule


def _check_show(rule: Rule) -> None:
    """Refuse a rule that misuses `show` or `claude_dir`."""
    settings = rule.settings
    if settings.claude_dir and settings.show != "usage":
        raise ValueError('claude_dir goes with show = "usage"')
    if settings.agent not in (None, CLAUDE, CODEX):
        raise ValueError(f'with show = "usage", agent is "claude" or "codex", not {settings.agent!r:.60}')
    if settings.claude_dir and settings.agent == CODEX:
        raise ValueError("claude_dir and agent each name a plan, so give only one")
    if settings.show and not (rule.is_button and settings.position):
        raise ValueError("show makes a key of its own, so its rule needs a position and nothing to match")


def _check_button(settings: KeySettings) -> None:
    """Refuse a rule with nothing to match, unless it makes a proper button."""
    if settings.position is None or settings.window or settings.hide is not None:
        raise ValueError(
            "a rule with nothing to match is a button, which needs a position and takes no "
            'window or hide. To match every session, add name = "*"'
        )
    if any(f"{{{name}}}" in word for name in PLACEHOLDERS for word in settings.press or ()):
        raise ValueError("press: a button has no session to fill its placeholders from")


def _folder_spellings(cwd: str, deadline: float) -> tuple[str, ...]:
    """Return a rule's `cwd` as written, expanded, and with symlinks resolved as Claude Code reports it."""
    _refuse_escapes(cwd, "cwd")
    if not re.match(r"[~/\\*]|[A-Za-z]:", cwd):
        raise ValueError(f'cwd must be a full path, such as "~/code/api" or "*/api", not {cwd!r:.60}')
    expanded = os.path.expanduser(cwd)
    forms = [cwd, expanded]
    if os.path.isabs(expanded):
        seconds = max(_LEAST_FOLDER_TIMEOUT, deadline - time.monotonic())
        with contextlib.suppress(CallTimeout, OSError, ValueError):
            forms.append(call_with_timeout(cwd, lambda: os.path.realpath(expanded), seconds))
    return tuple(dict.fromkeys(form.replace("\\", "/").rstrip("/") + "/" for form in forms))


def _parse_path(written: str, setting: str, config_path: Path) -> Path:
    _refuse_escapes(written, setting)
    return config_path.parent / os.path.expanduser(written)


def _refuse_escapes(path: str, setting: str) -> None:
    """Refuse a path with a control character, as when TOML took its backslashes for escapes."""
    if re.search(r"[\0\b\t\n\f\r]", path):
        raise ValueError(f"{setting}: {BACKSLASH}")


def _parse_remote_table(table: Table) -> Remote:
    settings = validate_table(table, REMOTE)
    if not re.match(r"[^\s-]", settings.get("host", "")):
        raise ValueError('host must name a machine, as in host = "devbox"')
    return Remote(**settings)


def _refuse_shared_positions(rules: Iterable[Rule]) -> None:
    holders: dict[int, Rule] = {}
    for number, rule in enumerate(rules, 1):
        if position := rule.settings.position:
            holder = holders.setdefault(position, rule)
            if holder is not rule and (holder.is_button or rule.is_button):
                raise ValueError(f"[[key]] {number}: position {position} is taken; a button cannot share one")


def _refuse_repeated_hosts(remotes: Iterable[Remote]) -> None:
    hosts: set[str] = set()
    for number, remote in enumerate(remotes, 1):
        if remote.host in hosts:
            raise ValueError(f"[[remote]] {number}: host {remote.host!r} is listed twice")
        hosts.add(remote.host)
