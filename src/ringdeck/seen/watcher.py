"""What you have seen, kept current: from presses here, from other ringdecks, and from input to terminals."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from ringdeck.base.errors import reason
from ringdeck.base.log import ProblemLogger
from ringdeck.base.watched import ChangeDetector
from ringdeck.base.workers import Worker, wait_until
from ringdeck.config.values import Config
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.session import NeedReason, Session, State
from ringdeck.seen.file import Seen, load_seen, save_seen, seen_path
from ringdeck.seen.marks import Mark, mark_id
from ringdeck.seen.needs import NeedFinder, mark_of_look
from ringdeck.seen.terminal_input import TerminalInput

_LOOK_EVERY = 2.0
_SHORTEST_PAUSE = 0.25  # between two looks, however many needs begin
_LONGEST_WAIT = 2.0


class SeenWatcher:
    """Follows seen.json and the terminals on a thread of its own, which sleeps while nobody needs you.

    Any thread adds to `known`, under the lock. The caller judges and watches, and the worker owns the rest.
    """

    def __init__(self, wake: Callable[[], None] | None) -> None:
        self.known = Seen()
        # The processes whose terminals would tell of input.
        self.with_terminal: frozenset[int] = frozenset()
        self._wake = wake or (lambda: None)
        self._pause = _SHORTEST_PAUSE if wake else 0  # a command that runs once has no time for it
        self._lock = threading.Lock()  # never held during I/O
        self._watched: tuple[Sequence[Session], Config] = ((), Config())
        self._finder = NeedFinder(time.time(), self.add)
        self._needs: object = []
        self._added = 0  # how often `add` has been called
        self._saved = 0  # and how many of those are on file
        self._file_changes = ChangeDetector()
        self._file_changes.watch([seen_path()])
        self._input = TerminalInput(discount=lambda moment: self.add({}, presses=(moment,)))
        self._looked_at: set[int] = set()  # the processes whose terminals have been tried
        self._problem_logger = ProblemLogger()
        self._current_as_of = -math.inf
        self._worker = Worker("seen", self._step, last_step=self._save)
        self._worker.start()

    def judge(self, session: Session, config: Config) -> Session:
        has_terminal = not session.host and session.pid in self.with_terminal
        return self._finder.judge(session, config, self.known.marks, has_terminal, time.time())

    def watch(self, sessions: Sequence[Session], config: Config) -> None:
        """Take the sessions as they have been judged, and look at once if their needs have changed."""
        if len(sessions) != len(self._watched[0]):
            self._finder.keep_only({session.key for session in sessions})
        self._watched = (sessions, config)
        needs = [
            (one.pid, one.need, one.finished_at, one.keyboard) for one in sessions if one.seen is not None
        ]
        if needs != self._needs:
            self._needs = needs
            self._worker.wake()

    def add(self, marks: Mapping[str, Mark], presses: tuple[float, ...] = ()) -> None:
        """Take marks in at once, and have them saved."""
        with self._lock:
            self.known = self.known.joined_with(Seen(marks, presses))
            self._added += 1
        self._worker.wake()

    def note_press(self, session: Session) -> None:
        """Count a session's needs as seen. Other ringdecks can know that after `wait_until_current`."""
        _, config = self._watched
        mark = mark_of_look(session, config, self._time_for_mark(session))
        self.add({mark_id(session): mark}, presses=(time.time(),))

    def note_miss(self, session: Session) -> None:
        """Take back a press that did not get you to the session, which is given as it was before."""
        if session.need:
            missed_at = {session.need.reason.value: self._time_for_mark(session)}
            self.add({mark_id(session): Mark(missed_at=missed_at)})

    def wait_until_current(self) -> None:
        """Wait, for a bounded time, until the file and the terminals have been looked at anew."""
        since = time.monotonic()
        self._worker.wake()
        wait_until(lambda: self._current_as_of >= since or time.monotonic() > since + _LONGEST_WAIT)

    def close(self) -> None:
        """Stop, after a moment for what is still to be saved."""
        self._worker.stop()
        if self._saved < self._added:
            self._worker.join(_LONGEST_WAIT / 2)

    def _step(self) -> float:
        began = time.monotonic()
        self._save()  # a press must be on file before the pane that it leaves is looked at
        if began < self._current_as_of + self._pause:
            return self._current_as_of + self._pause - began
        sessions, config = self._watched
        self._read_file()
        self._look_at_terminals(sessions, config)
        self._save()
        self._current_as_of = began
        # Nothing that another ringdeck learns can matter until a session needs you or waits.
        is_needed = any(session.need or session.state is State.WAITING for session in sessions)
        return _LOOK_EVERY if is_needed or self._saved < self._added else math.inf

    def _read_file(self) -> None:
        if self._file_changes.has_changed(time.monotonic()):
            stored = load_seen()
            with self._lock:
                self.known = self.known.joined_with(stored)
            self._wake()

    def _look_at_terminals(self, sessions: Sequence[Session], config: Config) -> None:
        local = [
            session
            for session in sessions
            if session.pid and not session.host and not session.shares_terminal
        ]
        owners = Counter(session.pid or 0 for session in local)
        # A turn from before ringdeck's start counts only once its terminal is known to tell.
        in_doubt = (one for one in local if one.need or (one.seen and one.pid not in self._looked_at))
        # Input to a process with several sessions may be for any of them.
        wanted = {one.pid or 0: one.keyboard for one in in_doubt if owners[one.pid or 0] == 1}
        input_at = self._input.last_input(wanted, owners.keys(), self.known.presses)
        self._looked_at = self._looked_at.union(wanted).intersection(owners)
        with_terminal = self.with_terminal.union(input_at).intersection(owners)
        marks = {}
        for session in sessions:
            last_input = None if session.host or session.shares_terminal else input_at.get(session.pid or 0)
            if mark := self._new_mark(session, config, last_input):
                marks[mark_id(session)] = mark
        if marks:
            self.add(marks)
        if marks or with_terminal != self.with_terminal:
            self.with_terminal = with_terminal
            self._wake()

    def _new_mark(self, session: Session, config: Config, last_input: float | None) -> Mark | None:
        """Return a mark for a need that input has followed, or for a turn of which no terminal will tell."""
        need = session.need
        if last_input is not None:
            needed_at = need.at if need else session.finished_at
            is_marked = need is None and needed_at in self._mark_of(session).seen_needs
            has_looked = needed_at is not None and last_input > needed_at and not is_marked
            return mark_of_look(session, config, self._time_for_mark(session)) if has_looked else None
        if need and need.reason is NeedReason.FINISHED and need.at > self._mark_of(session).noticed_turn:
            return Mark(noticed_turn=need.at)
        return None

    def _mark_of(self, session: Session) -> Mark:
        return self.known.marks.get(mark_id(session), Mark())

    def _time_for_mark(self, session: Session) -> float:
        """Return the time, or a later one if a new mark would not be the latest: a clock can be set back."""
        mark = self._mark_of(session)
        return max(time.time(), *(at + 0.001 for at in (mark.seen_at, *mark.missed_at.values())))

    def _save(self) -> None:
        added = self._added
        if added == self._saved:
            return
        try:
            save_seen(self.known)
            self._saved = added
        except OSError as error:
            self._problem_logger.tell([Problem(ProblemKind.UNWRITABLE, str(seen_path()), reason(error))])
