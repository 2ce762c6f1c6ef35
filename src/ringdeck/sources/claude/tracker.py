"""Follows one Claude Code process, and keeps the evidence about it current."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.processes import variables_of
from ringdeck.config.values import Config
from ringdeck.gauge.evidence import Evidence, History, WindowCommand
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.table import Table
from ringdeck.model.notes import Note
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.session import Session, State
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.files import VARIABLES
from ringdeck.sources.claude.settings.switches import SessionSwitches, flags_of
from ringdeck.sources.claude.statusline.snapshots import SessionSnapshot
from ringdeck.sources.claude.transcript.projects import Locator, Projects
from ringdeck.sources.claude.transcript.reader import Transcript, opening_of

_STATES = {"busy": State.WORKING, "idle": State.IDLE, "shell": State.IDLE, "waiting": State.WAITING}
_LONGEST_NAME = 200


class Tracker:
    def __init__(
        self,
        claude_dir: Path,
        projects: Projects,
        entry: Entry,
        *,
        transcript: Path | None = None,
        inherited: Mapping[str, str] | None = None,
    ) -> None:
        """`transcript` names the file instead of a search. `inherited` is a hook's copy of the variables."""
        self.entry, self._shared = entry, False
        self._projects, self._given_path = projects, transcript
        self._open_session()
        self._refresh_transcript()
        variables = {**(inherited or {}), **variables_of(entry.pid, (*VARIABLES, "PWD"))}
        project = self._project(variables.get("PWD"))
        self._switches = SessionSwitches(claude_dir, project, variables, flags_of(claude_dir, entry))
        self._own_command: WindowCommand | None = None
        self._earlier_switches = self._switches.value
        self._note_own_command()

    def _open_session(self) -> None:
        """What belongs to the session id. The switches belong to the process, and outlast `/clear`."""
        self.path: Path | None = None
        self._locator = Locator(self._projects, self.entry.session_id, self.entry.cwd, self._given_path)
        self._transcript, self._snapshot = Transcript(), SessionSnapshot(self.entry)
        self._vanished = False
        # The newest reply came while another process had the session too, and may be that one's.
        self._disputed_reply = False

    def _project(self, shell_folder: str | None) -> Path | None:
        """The folder that the session started in: its settings hold, also after `/cd`."""
        # PWD is stale if no shell set it, so it counts only where the session's folder bears it out.
        if shell_folder and self.entry.cwd:
            here, start = Path(self.entry.cwd), Path(os.path.realpath(shell_folder))
            if here == start or here.is_relative_to(start / ".claude" / "worktrees"):
                return start
        first = opening_of(self.path).cwd if self.path else None
        folder = first if first and os.path.isdir(first) else self.entry.cwd
        return Path(folder) if folder else None

    def refresh(self, entry: Entry, shared: bool) -> None:
        """Takes the process's newest registry entry, and reads whatever has changed. It can hang."""
        before = self.entry
        self.entry = entry
        self._shared = shared
        if entry.session_id != before.session_id:
            self._open_session()
        elif entry.cwd != before.cwd:
            self._locator.expect(entry.cwd)
        replied_at = self._transcript.history.replied_at
        self._switches.refresh()
        self._refresh_transcript()
        if self._transcript.history.replied_at != replied_at:
            self._disputed_reply = shared
        self._note_own_command()
        self._snapshot.refresh()

    def _refresh_transcript(self) -> bool:
        found = self._locator.newest()
        was_gone, self._vanished = self._vanished, found is None and self.path is not None
        if found is None:
            return self._vanished != was_gone
        self.path = found[0]
        return self._transcript.refresh(*found) or was_gone

    def _note_own_command(self) -> None:
        command = self._transcript.history.window_command
        if command and command != self._own_command and command.at * 1000 >= (self.entry.started_at or 1e20):
            # It has written the settings itself, and that change it does follow.
            self._switches.refresh()
            self._own_command, self._earlier_switches = command, self._switches.value

    @property
    def live_paths(self) -> list[Path]:
        """The files whose changes must show at once."""
        return [*self._locator.places.values(), *self._snapshot.paths]

    @property
    def slow_paths(self) -> list[Path]:
        """The files whose changes can wait a second or two."""
        return self._switches.paths

    @property
    def error(self) -> str | None:
        """Why the transcript can no longer be read."""
        return "it has been deleted" if self._vanished else self._transcript.error

    @property
    def problems(self) -> list[Problem]:
        cause = self.error or self._transcript.unread
        return [
            *([Problem(ProblemKind.NO_READING, str(self.path), cause)] if cause else []),
            *self._switches.problems,
        ]

    def evidence(self) -> Evidence:
        history = History() if self.error else self._transcript.history
        cause = self.error or self._transcript.unread
        shared = self._shared or self._disputed_reply
        return Evidence(
            session_id=self.entry.session_id,
            history=history,
            unreadable_reason=Note.UNREADABLE if cause else None,
            switches=self._switches.value,
            earlier_switches=self._earlier_switches,
            own_command=self._own_command,
            snapshot=self._snapshot.newest(shared),
            version=self.entry.version or history.version,
            working=self.entry.status == "busy",
            shared=shared,
        )

    def session(self, config: Config, calibrated: Table | None, override: int | None = None) -> Session:
        """`override` is the caller's own CLAUDE_CONTEXT_WINDOW, which only `context` passes."""
        entry, evidence = self.entry, self.evidence()
        if override:
            evidence = replace(evidence, switches=replace(evidence.switches, override=override))
        against_model = config.measure_against == "model"
        session = Session(
            pid=entry.pid,
            name=_name(entry),
            cwd=entry.cwd,
            branch=evidence.history.branch,
            entrypoint=entry.entrypoint,
            state=_state(entry, evidence.history),
            stale=self.error is not None,
            reading=resolve(evidence, calibrated, against_model=against_model),
        )
        # A rule can match on the model, which the first pass found.
        if window := config.settings_for(session).window:
            return replace(session, reading=resolve(evidence, calibrated, configured=window))
        return session


def _name(entry: Entry) -> str:
    """Names that Claude Code makes up are drawn from the conversation, and are not used."""
    folder = os.path.basename((entry.cwd or "").rstrip("/\\")) or entry.cwd
    name = (entry.name if entry.name_source == "user" else None) or folder or entry.session_id[:8]
    return name[:_LONGEST_NAME]


def _state(entry: Entry, history: History) -> State:
    state = _STATES.get(entry.status or "", State.UNKNOWN)
    if state is State.WAITING and entry.waiting_for == "dialog open":
        state = State.IDLE  # the user's own /model or /config
    return State.ERROR if state is State.IDLE and history.failed else state
