"""One session's switches, from its variables, its flags and its settings files."""

import os
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.deadline import folder_answers
from ringdeck.base.files import read_small
from ringdeck.base.watched import CachedFile
from ringdeck.gauge.evidence import ModelChoice, Switches, WindowChoice, WindowCommand, WindowSettings
from ringdeck.gauge.sizes import parse_size
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.files import ALIAS_VARIABLES, Settings, parse_settings, settings_files
from ringdeck.sources.claude.settings.launch import Launch
from ringdeck.sources.claude.transcript.reader import Transcript
from ringdeck.sources.claude.transcript.records import start_of

# A process reads its settings a moment after it is created, and its creation time is coarse.
_LEEWAY = 2.0


class SessionSwitches:
    """Keeps the switches that a session's variables, flags and settings files give now."""

    def __init__(self, claude_dir: Path, project: Path | None, launch: Launch) -> None:
        self._launch = launch
        sources = launch.flags.get("--setting-sources", "local,project,user")
        files = settings_files(claude_dir, project)
        self._managed = [CachedFile(path, parse_settings) for name, path in files if name == "managed"]
        self._others = [CachedFile(path, parse_settings) for name, path in files if name in sources]
        self._given = _settings_from_flag(launch.flags.get("--settings", ""), project)
        self.value = self.as_of(None)

    @property
    def _files(self) -> list[CachedFile[Settings]]:
        return [*self._managed, *self._others]

    @property
    def problems(self) -> list[Problem]:
        return [
            Problem(ProblemKind.IGNORED, str(file.path), file.error) for file in self._files if file.error
        ]

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self._files]

    def refresh(self) -> None:
        changed = [file for file in self._files if file.refresh()]
        if changed:
            self.value = self.as_of(None)

    def as_of(self, moment: float | None) -> Switches:
        """Return the switches without the windows of files that were written after a moment."""
        managed = [_settings_as_of(file, moment) for file in self._managed]
        others = [_settings_as_of(file, moment) for file in self._others]
        return self._combine_layers([layer for layer in (*managed, self._given, *others) if layer])

    def _combine_layers(self, layers: list[Settings]) -> Switches:
        flags = self._launch.flags
        # The settings' `env` blocks outrank the process's environment, and do not show in it.
        variables = dict(self._launch.variables)
        for layer in reversed(layers):
            variables |= layer.variables

        def is_on(name: str) -> bool:
            return variables.get(name, "").strip().lower() in ("1", "true", "yes", "on")

        enabled = (layer.auto_compact_enabled for layer in layers if layer.auto_compact_enabled is not None)
        compact_off = is_on("DISABLE_COMPACT")
        return Switches(
            override=parse_size(variables.get("CLAUDE_CONTEXT_WINDOW")),
            env_window=parse_size(variables.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW")),
            auto_compact_off=compact_off or is_on("DISABLE_AUTO_COMPACT") or not next(enabled, True),
            compact_off=compact_off,
            flag_window=_parse_window_flag(flags.get("--autocompact", "")),
            settings=tuple(layer.windows for layer in layers),
            percent=_parse_percent(variables.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "")),
            no_1m=is_on("CLAUDE_CODE_DISABLE_1M_CONTEXT"),
            max_context=parse_size(variables.get("CLAUDE_CODE_MAX_CONTEXT_TOKENS")),
            model=ModelChoice(
                given=flags.get("--model") or variables.get("ANTHROPIC_MODEL") or None,
                saved=next((layer.model for layer in layers if layer.model), None),
                aliases_changed=any(variables.get(name) for name in ALIAS_VARIABLES),
            ),
        )


def _settings_as_of(file: CachedFile[Settings], moment: float | None) -> Settings | None:
    if moment is None or file.value is None:
        return file.value
    try:
        is_newer = os.stat(file.path).st_mtime > moment
    except OSError:
        return None
    return replace(file.value, windows=WindowSettings()) if is_newer else file.value


def _settings_from_flag(flag: str, project: Path | None) -> Settings | None:
    try:
        inline = flag.lstrip().startswith("{")
        return parse_settings(flag.encode() if inline else read_small((project or Path()) / flag))
    except (OSError, ValueError):
        return None


def _parse_window_flag(flag: str) -> WindowChoice | None:
    if flag.lower() == "auto":
        return "auto"
    size = parse_size(flag)
    return size * 1_000 if size and size <= 1_000 else size  # `--autocompact 500` means 500k


def _parse_percent(text: str) -> float | None:
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        return None
    return percent if 0 < percent <= 100 else None


class AdoptedSwitches:
    """Keeps the switches that a running process has adopted, beside those that its files give now."""

    def __init__(
        self, claude_dir: Path, entry: Entry, launch: Launch, transcript: Transcript, cleared: bool
    ) -> None:
        """`cleared` says that the transcript does not reach back to the start of the process."""
        self.unread_project = entry.cwd if entry.cwd and not folder_answers(entry.cwd) else None
        shell_folder = project = None
        if not self.unread_project:
            shell_folder = Path(os.path.realpath(pwd)) if (pwd := launch.variables.get("PWD")) else None
            project = _starting_folder(entry, shell_folder, transcript.path)
        self.current = SessionSwitches(claude_dir, project, launch)
        self.own_command: WindowCommand | None = None
        self._started_at = (entry.started_at or 0) / 1000

        self.adopted = self.current.as_of(launch.created_at + _LEEWAY if launch.created_at else None)
        if self.adopted != self.current.value:
            self._adopt_window_command(transcript.last_window_command())
        elif shell_folder not in (None, project) and cleared:
            # After /cd and /clear, only the shell's word is left of where it started.
            self.adopted = replace(
                self.adopted, settings=SessionSwitches(claude_dir, shell_folder, launch).value.settings
            )

    def refresh(self, newest_command: WindowCommand | None) -> None:
        """Read the settings again. Call it after reading the transcript, which `/autocompact` writes last."""
        self.current.refresh()
        self._adopt_window_command(newest_command)

    def _adopt_window_command(self, command: WindowCommand | None) -> None:
        if command and command != self.own_command and 0 < self._started_at <= command.at:
            self.own_command = command
            self.adopted = self.current.value


def _starting_folder(entry: Entry, shell_folder: Path | None, transcript: Path | None) -> Path | None:
    """Return the folder that the session started in, whose settings hold also after `/cd`."""
    # PWD is stale if no shell set it, so it counts only where the session's folder bears it out.
    if shell_folder and entry.cwd:
        here = Path(entry.cwd)
        if here == shell_folder or here.is_relative_to(shell_folder / ".claude" / "worktrees"):
            return shell_folder
    first = start_of(transcript).cwd if transcript else None
    folder = first if first and os.path.isdir(first) else entry.cwd
    return Path(folder) if folder else None
