"""Gathers one session's switches from its environment, its flags and its settings files."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.files import read_small
from ringdeck.base.processes import arguments_of
from ringdeck.base.watched import Watched
from ringdeck.gauge.evidence import Switches, WindowChoice
from ringdeck.gauge.sizes import parse_size
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.files import Settings, parse_settings, settings_files

_FLAGS = ("--autocompact", "--settings", "--setting-sources")


class _Job(Struct, rename="camel"):
    respawn_flags: tuple[str, ...] = ()


def flags_of(claude_dir: Path, entry: Entry) -> dict[str, str]:
    """Only the flags that bear on the window are kept: a command line can hold a prompt."""
    arguments: Sequence[str] = arguments_of(entry.pid)
    if job := entry.job_id or entry.id:
        # A background job runs in a spare process that was started without its flags.
        with contextlib.suppress(OSError, ValueError):
            arguments = decode(read_small(claude_dir / "jobs" / job / "state.json"), _Job).respawn_flags
    flags = {}
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word == "--":
            break
        name, joined, value = word.partition("=")
        if name in _FLAGS:
            flags[name] = value if joined else following
    return flags


class SessionSwitches:
    def __init__(
        self, claude_dir: Path, project: Path | None, variables: Mapping[str, str], flags: Mapping[str, str]
    ) -> None:
        self._variables = variables
        self._flag = _flag_window(flags.get("--autocompact", ""))
        sources = "managed," + flags.get("--setting-sources", "local,project,user")
        self._files = [
            Watched(path, parse_settings)
            for name, path in settings_files(claude_dir, project)
            if name in sources
        ]
        self._given = _given_settings(flags.get("--settings", ""), project)
        self.value = self._combine()

    @property
    def problems(self) -> list[Problem]:
        return [
            Problem(ProblemKind.IGNORED, str(file.path), file.error) for file in self._files if file.error
        ]

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self._files]

    def refresh(self) -> bool:
        changed = [file for file in self._files if file.refresh()]
        if changed:
            self.value = self._combine()
        return bool(changed)

    def _combine(self) -> Switches:
        managed, *others = (file.value for file in self._files)
        layers = [layer for layer in (managed, self._given, *others) if layer]
        # The settings' `env` blocks outrank the process's environment, and do not show in it.
        variables = dict(self._variables)
        for layer in reversed(layers):
            variables |= layer.variables

        def is_on(name: str) -> bool:
            return variables.get(name, "").strip().lower() in ("1", "true", "yes", "on")

        enabled = (layer.auto_compact_enabled for layer in layers if layer.auto_compact_enabled is not None)
        compact_off = is_on("DISABLE_COMPACT")
        return Switches(
            override=parse_size(variables.get("CLAUDE_CONTEXT_WINDOW")),
            variable=parse_size(variables.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")),
            auto_compact_off=compact_off or is_on("DISABLE_AUTO_COMPACT") or not next(enabled, True),
            compact_off=compact_off,
            flag=self._flag,
            settings=tuple(layer.windows for layer in layers),
            percent=_percent(variables.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "")),
            no_1m=is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT"),
            max_context=parse_size(variables.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS")),
        )


def _given_settings(flag: str, project: Path | None) -> Settings | None:
    """`--settings` takes JSON, or the name of a file."""
    try:
        inline = flag.lstrip().startswith("{")
        return parse_settings(flag.encode() if inline else read_small((project or Path()) / flag))
    except (OSError, ValueError):
        return None


def _flag_window(flag: str) -> WindowChoice | None:
    if flag.lower() == "auto":
        return "auto"
    size = parse_size(flag)
    return size * 1_000 if size and size <= 1_000 else size  # `--autocompact 500` means 500k


def _percent(text: str) -> float | None:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        return None
    return percent if 0 < percent <= 100 else None
