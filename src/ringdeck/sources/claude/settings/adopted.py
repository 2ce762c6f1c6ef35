"""Which settings a running process has adopted: those at its start, and its own `/autocompact`."""

import os
from pathlib import Path

from msgspec.structs import replace

from ringdeck.gauge.evidence import WindowCommand
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.launch import Launch
from ringdeck.sources.claude.settings.switches import SessionSwitches
from ringdeck.sources.claude.transcript.followed import FollowedTranscript
from ringdeck.sources.claude.transcript.opening import opening_of

# A process reads its settings a moment after it is created, and its creation time is coarse.
_LEEWAY = 2.0


class AdoptedSwitches:
    """`current` follows the files. Where `adopted` gives another window, the window is in doubt."""

    def __init__(
        self, claude_dir: Path, entry: Entry, launch: Launch, transcript: FollowedTranscript, cleared: bool
    ) -> None:
        """`cleared` says that the transcript does not reach back to the start of the process."""
        shell_folder = (
            Path(os.path.realpath(launch.variables["PWD"])) if launch.variables.get("PWD") else None
        )
        project = _project(entry, shell_folder, transcript.path)
        self.current = SessionSwitches(claude_dir, project, launch)
        self.own_command: WindowCommand | None = None
        self._started_at = (entry.started_at or 0) / 1000

        self.adopted = self.current.as_of(launch.created_at + _LEEWAY if launch.created_at else None)
        if self.adopted != self.current.value:
            self._take(transcript.last_window_command())
        elif shell_folder not in (None, project) and cleared:
            # After /cd and /clear, only the shell's word is left of where it started.
            self.adopted = replace(
                self.adopted, settings=SessionSwitches(claude_dir, shell_folder, launch).value.settings
            )

    def refresh(self, newest_command: WindowCommand | None) -> None:
        """Call it after reading the transcript: `/autocompact` writes the settings first."""
        self.current.refresh()
        self._take(newest_command)

    def _take(self, command: WindowCommand | None) -> None:
        if command and command != self.own_command and 0 < self._started_at <= command.at:
            self.own_command = command
            self.adopted = self.current.value


def _project(entry: Entry, shell_folder: Path | None, transcript: Path | None) -> Path | None:
    """The folder that the session started in: its settings hold, also after `/cd`."""
    # PWD is stale if no shell set it, so it counts only where the session's folder bears it out.
    if shell_folder and entry.cwd:
        here = Path(entry.cwd)
        if here == shell_folder or here.is_relative_to(shell_folder / ".claude" / "worktrees"):
            return shell_folder
    first = opening_of(transcript).cwd if transcript else None
    folder = first if first and os.path.isdir(first) else entry.cwd
    return Path(folder) if folder else None
