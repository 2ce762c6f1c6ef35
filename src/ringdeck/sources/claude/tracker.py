"""Follows one Claude Code process, and keeps the evidence about it current."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.git import Head
from ringdeck.config.values import Config
from ringdeck.gauge.evidence import Evidence, History
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.table import Table
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.session import Session
from ringdeck.sources.claude import lifetime
from ringdeck.sources.claude.conversation import Conversation
from ringdeck.sources.claude.describe import describe
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.launch import launch_of
from ringdeck.sources.claude.settings.switches import AdoptedSwitches
from ringdeck.sources.claude.transcript.activity import Activity
from ringdeck.sources.claude.transcript.projects import Projects


class Tracker:
    """Making one, and `refresh`, read files and can hang. Nothing else does any I/O."""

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
        self.entry = entry
        self._shared = False
        self._claude_dir = claude_dir
        self._projects = projects
        self._head = Head(Path(entry.cwd)) if entry.cwd else None
        launch = launch_of(claude_dir, entry, inherited or {})
        self._conversation = Conversation(projects, entry, transcript, launch.copied_id)
        process = lifetime.process_of(entry, launch, self.path)
        self._process = lifetime.after_refresh(process, entry, self._conversation.history, was_watched=False)
        self._switches = AdoptedSwitches(
            claude_dir, entry, launch, self._conversation.transcript, cleared=not process.in_first_session
        )

    def refresh(self, entry: Entry, shared: bool) -> None:
        """Takes the process's newest registry entry, and reads whatever has changed."""
        if entry.session_id != self.entry.session_id:
            self._switch_session(entry)
        if entry.cwd != self.entry.cwd:
            self._head = Head(Path(entry.cwd)) if entry.cwd else None
        elif self._head:
            self._head.refresh()
        self._conversation.refresh(entry, shared)
        own = self._conversation.transcript.history
        self._switches.refresh(own.window_command)
        self._process = lifetime.after_refresh(self._process, entry, own, was_watched=True)
        self.entry = entry
        self._shared = shared

    def _switch_session(self, entry: Entry) -> None:
        before = self.evidence()
        self._conversation = Conversation(self._projects, entry, None, None)
        # A prompt since the switch means that the newest reply may be this process's own.
        taken_up = History() if entry.prompted_at else self._conversation.history
        self._process = lifetime.after_switch(before, taken_up)
        if not entry.prompted_at:
            self._conversation.transcript.forget_last_turn()

    @property
    def path(self) -> Path | None:
        return self._conversation.transcript.path

    @property
    def live_paths(self) -> list[Path]:
        """The files whose changes must show at once."""
        return self._conversation.paths

    @property
    def slow_paths(self) -> list[Path]:
        """The files whose changes can wait a second or two."""
        return [*self._switches.current.paths, *([self._head.path] if self._head else [])]

    @property
    def continued_in(self) -> str | None:
        """The id under which the session has moved to the background, if no turn has followed here."""
        return self._conversation.transcript.activity.continued_in

    @property
    def error(self) -> str | None:
        """Why the transcript can no longer be read."""
        return self._conversation.transcript.error

    @property
    def problems(self) -> list[Problem]:
        cause = self._conversation.failure
        unread = [Problem(ProblemKind.NO_READING, str(self.path), cause)] if cause else []
        return [*unread, *self._switches.current.problems]

    def evidence(self) -> Evidence:
        conversation = self._conversation
        shared = self._shared or conversation.disputed
        return Evidence(
            session_id=self.entry.session_id,
            history=conversation.history,
            unreadable_reason=conversation.lack(self.entry),
            process=replace(self._process, has_a_copy=conversation.is_copy),
            switches=self._switches.current.value,
            earlier_switches=self._switches.adopted,
            own_command=self._switches.own_command,
            snapshot=conversation.snapshot.newest(shared),
            version=self.entry.version or conversation.history.version,
            working=self.entry.status == "busy",
            shared=shared,
        )

    def session(self, config: Config, calibrated: Table | None, override: int | None = None) -> Session:
        """`override` is the caller's own CLAUDE_CONTEXT_WINDOW, which only `context` passes."""
        evidence = self.evidence()
        if override:
            evidence = replace(evidence, switches=replace(evidence.switches, override=override))
        reading = resolve(evidence, calibrated, against_model=config.measure_against == "model")
        session = describe(self._claude_dir, self.entry, self._activity(), reading)
        session = replace(session, stale=self.error is not None)
        # A rule can match on the model, which the first pass found.
        if window := config.settings_for(session).window:
            return replace(session, reading=resolve(evidence, calibrated, configured=window))
        return session

    def _activity(self) -> Activity:
        """The transcript's, but for what other files know sooner."""
        activity = Activity() if self.error else self._conversation.transcript.activity
        if self._head:
            activity = replace(activity, branch=self._head.branch(fallback=activity.branch))
        # After /clear the registry keeps the old title until the next prompt.
        is_current = self._process.in_first_session or self.entry.prompted_at
        if self.entry.name_source == "auto" and self.entry.name and is_current:
            activity = replace(activity, title=self.entry.name)
        return activity
