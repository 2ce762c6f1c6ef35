"""The tracker of one Claude Code process, which keeps the evidence about it current."""

import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.git import BranchReader
from ringdeck.gauge.evidence import Evidence, History, Process
from ringdeck.gauge.models import Table
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.snapshots import mod_follows
from ringdeck.gauge.startup import default_applies, default_asked_at, session_model
from ringdeck.model.reading import Note
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.session import Keyboard, Session
from ringdeck.model.states import settle
from ringdeck.sources.claude.conversation import Conversation
from ringdeck.sources.claude.describe import describe_session, to_seconds
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.launch import Launch, launch_of
from ringdeck.sources.claude.settings.switches import AdoptedSwitches
from ringdeck.sources.claude.transcript.activity import Activity
from ringdeck.sources.claude.transcript.facts import Prompt
from ringdeck.sources.claude.transcript.projects import Projects
from ringdeck.sources.claude.transcript.reader import first_records

# A process reports its first status this soon after it registers, in milliseconds.
_STARTING_UP = 1_500


class Tracker:
    """Gathers the evidence about one Claude Code process. All but `evidence` may read files."""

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
        self._git = BranchReader()
        launch = launch_of(claude_dir, entry, inherited or {})
        self.moved_from = launch.moved_from
        self.conversation = Conversation(projects, entry, transcript, launch.copied_id)
        process = _process_at_first_sight(entry, launch, self.conversation.transcript.path)
        self._process = _process_after_refresh(process, entry, self.conversation.history, was_watched=False)
        self._switches = AdoptedSwitches(
            claude_dir, entry, launch, self.conversation.transcript, cleared=not process.in_first_session
        )
        self.unread_project = self._switches.unread_project

    def refresh(self, entry: Entry, shared: bool) -> None:
        """Take the process's newest registry entry, and read whatever has changed."""
        if entry.session_id != self.entry.session_id:
            self._switch_session(entry)
        self.conversation.refresh(entry, shared)
        own = self.conversation.transcript.history
        self._switches.refresh(own.window_command)
        self._process = _process_after_refresh(self._process, entry, own, was_watched=True)
        self.entry = entry
        self._shared = shared

    def _switch_session(self, entry: Entry) -> None:
        before = self.evidence()
        self.conversation = Conversation(self._projects, entry, None, None)
        # A prompt since the switch means that the newest reply may be this process's own.
        taken_up = History() if entry.prompted_at else self.conversation.history
        self._process = _process_after_switch(before, taken_up)
        if not entry.prompted_at:
            self.conversation.transcript.forget_last_turn()

    @property
    def all_paths(self) -> list[Path]:
        return [*self.conversation.paths, *self._switches.current.paths, *self._git.paths]

    @property
    def problems(self) -> list[Problem]:
        cause = self.conversation.read_failure
        unread = (
            [Problem(ProblemKind.NO_READING, str(self.conversation.transcript.path), cause)] if cause else []
        )
        if self.unread_project:
            unread.append(Problem(ProblemKind.NOT_ANSWERING, self.unread_project))
        return [*unread, *self._switches.current.problems]

    def evidence(self) -> Evidence:
        conversation = self.conversation
        shared = self._shared or conversation.disputed
        evidence = Evidence(
            session_id=self.entry.session_id,
            history=conversation.history,
            unreadable_reason=conversation.why_unreadable(self.entry),
            process=replace(self._process, has_a_copy=conversation.is_copy),
            switches=self._switches.current.value,
            earlier_switches=self._switches.adopted,
            own_command=self._switches.own_command,
            status_line=conversation.snapshots.of_status_line(shared),
            version=self.entry.version or conversation.history.version,
            working=self.entry.status == "busy",
            shared=shared,
        )
        mod = conversation.snapshots.of_mod()
        return replace(evidence, mod=mod) if mod and mod_follows(mod, evidence, time.time()) else evidence

    def session(self, calibrated: Table | None, override: int | None = None) -> Session:
        """Return the session as of the last refresh. `override` is the caller's CLAUDE_CONTEXT_WINDOW."""
        evidence = self.evidence()
        if override:
            evidence = replace(evidence, switches=replace(evidence.switches, override=override))
        reading = resolve(evidence, calibrated)
        session = describe_session(self._claude_dir, self.entry, self._activity(), reading)
        if mod := evidence.mod:
            keyboard = Keyboard(mod.has_keyboard, mod.used_at)
            session = settle(replace(session, keyboard=keyboard, retrying=mod.retrying))
        return replace(session, stale=True) if self.conversation.transcript.error else session

    def _activity(self) -> Activity:
        """Return the transcript's activity, with the branch and title that other files know sooner."""
        activity = Activity() if self.conversation.transcript.error else self.conversation.transcript.activity
        activity = replace(activity, branch=self._git.branch_in(self.entry.cwd, fallback=activity.branch))
        # After /clear the registry keeps the old title until the next prompt.
        is_current = self._process.in_first_session or self.entry.prompted_at
        if self.entry.name_source == "auto" and self.entry.name and is_current:
            activity = replace(activity, title=self.entry.name)
        return activity


def _process_at_first_sight(entry: Entry, launch: Launch, transcript: Path | None) -> Process:
    """Work out a process's past from its files, when ringdeck first sees it."""
    started_at = to_seconds(entry.started_at)
    has_done_nothing = (entry.status_updated_at or 0) < (entry.started_at or 0) + _STARTING_UP
    # The transcript that /clear starts opens with that command, not with a prompt.
    first = next(first_records(transcript), None) if transcript else None
    opened_it = first is not None and first.has_fact(Prompt) and (first.at or 0) >= (started_at or 0)
    took_it_up = launch.resumed_id == entry.session_id or launch.copied_id is not None
    is_first = has_done_nothing or opened_it or took_it_up
    return Process(started_at=started_at, in_first_session=is_first, requests_known=is_first)


def _process_after_refresh(process: Process, entry: Entry, history: History, *, was_watched: bool) -> Process:
    process = replace(process, prompted_at=to_seconds(entry.prompted_at))
    if process.started_at is None:
        process = replace(process, started_at=to_seconds(entry.started_at))
    if process.default_since is None and (asked_at := default_asked_at(history, process)) is not None:
        # A first look finds the newest such request, which may be far from the first.
        process = replace(process, default_since=asked_at if was_watched else 0.0)
    return process


def _process_after_switch(before: Evidence, taken_up: History) -> Process:
    """Return what a process carries over to another session id."""
    # `/branch` keeps the model. `/resume` may take that session's, so the two must agree.
    process = replace(before.process, has_a_copy=False)
    model = session_model(before)
    if model is Note.NO_REPLY and process.in_first_session:
        return process  # as good as started with it
    is_branch = taken_up.replied_at == before.history.replied_at
    is_kept = not isinstance(model, Note) and (is_branch or model == taken_up.model_on_resume)
    return replace(
        process,
        in_first_session=False,
        requests_known=default_applies(before) is not None,
        taken_up_at=taken_up.replied_at,
        model_then=model if is_kept else None,
    )
