"""A follower for each session on the roll, and which of them are shown. Nothing here touches a file."""

from collections import Counter
from pathlib import Path

from ringdeck.config.values import Config
from ringdeck.model.problems import Problem
from ringdeck.model.report import MAX_SESSIONS
from ringdeck.sources.claude.followers import Calibrated, SessionFollower, SessionInputs, SessionResult
from ringdeck.sources.claude.sessions.finder import SessionList, by_age
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.transcript.index import ProjectIndex
from ringdeck.sources.claude.transcript.projects import transcript_name
from ringdeck.sources.polling.poller import Poller

# The board passes a key on to a job only if its session goes in the very report in which the job comes.
HOLD_FOR_JOB = 8.0
# Keys go to sessions as they come, so an older one that is slow to read gets a moment to come first.
_KEEPS_ITS_TURN = 0.5


class ShownSessions:
    def __init__(self, claude_dir: Path, index: ProjectIndex, poller: Poller) -> None:
        self._claude_dir = claude_dir
        self._index = index
        self._poller = poller
        self._on_roll: dict[int | str, SessionFollower] = {}
        self._shown: set[SessionFollower] = set()
        self._unread_since: dict[SessionFollower, float] = {}
        self._left_at: dict[SessionFollower, float] = {}

    @property
    def followers(self) -> list[SessionFollower]:
        return [follower for follower in (*self._left_at, *self._on_roll.values()) if follower.given]

    @property
    def has_unread(self) -> bool:
        return bool(self._unread_since)

    @property
    def is_in_flux(self) -> bool:
        """Whether time alone can change who is shown."""
        return bool(self._left_at or self._unread_since)

    def update(self, roll: SessionList, config: Config, calibrated: Calibrated | None, now: float) -> None:
        """Sessions are read while they wait to be listed, so that the two waits do not add up."""
        entries = roll.live[:MAX_SESSIONS]
        self._enrol(entries, now)
        everyone = (*self._on_roll.values(), *self._left_at)
        self._index.wanted = frozenset(transcript_name(follower.entry.session_id) for follower in everyone)
        users = Counter(entry.session_id for entry in entries if entry.is_interactive)
        for follower in self._on_roll.values():
            entry = follower.entry
            name = transcript_name(entry.session_id)
            # A search can be slow, and one that has a number must not keep it through /clear meanwhile.
            if calibrated is None or not (follower.given or self._index.has_looked_for(name)):
                continue
            shared = entry.is_interactive and users[entry.session_id] > 1
            given = SessionInputs(entry, shared, self._index.known_folders(name), config, calibrated.table)
            if given != follower.given:
                follower.given = given
                self._poller.stir(follower)

    def shown(self, roll: SessionList, common_trouble: Problem | None, now: float) -> list[SessionResult]:
        """Oldest first. A `common_trouble` makes them all stale."""
        admitted = self._admitted(roll, common_trouble, now)
        shown = dict(admitted)
        for follower, left_at in list(self._left_at.items()):
            tracked = self._tracked(follower, common_trouble)
            if tracked and now < left_at + HOLD_FOR_JOB and self._awaits_job(follower, roll, admitted):
                shown[follower] = tracked
            else:
                del self._left_at[follower]
        self._shown = set(shown)
        return sorted(shown.values(), key=lambda tracked: by_age(tracked.entry))

    def _enrol(self, entries: tuple[Entry, ...], now: float) -> None:
        before = {follower.entry.process: follower for follower in self._left_at} | self._on_roll
        self._on_roll = {}
        for entry in entries:
            follower = before.pop(entry.process, None) or SessionFollower(
                self._claude_dir, self._index, entry
            )
            follower.entry = entry
            self._on_roll[entry.process] = follower
            self._left_at.pop(follower, None)
        for follower in self._shown.intersection(before.values()).difference(self._left_at):
            self._left_at[follower] = now
            self._poller.stir(follower, thorough=True)  # its last record may say where it went

    def _admitted(
        self, roll: SessionList, trouble: Problem | None, now: float
    ) -> dict[SessionFollower, SessionResult]:
        admitted = {}
        unread_since: dict[SessionFollower, float] = {}
        older_is_coming = False
        staying = {follower.entry.session_id for follower in self._shown.difference(self._left_at)}
        for entry in roll.admitted[:MAX_SESSIONS]:
            follower = self._on_roll[entry.process]
            tracked = self._tracked(follower, trouble)
            since = self._unread_since.get(follower, now)
            # A job can be listed a second before the session that it takes over from has ended.
            is_early = tracked and tracked.copied_from in staying and now < since + HOLD_FOR_JOB
            if tracked and (follower in self._shown or not (older_is_coming or is_early)):
                admitted[follower] = tracked
            else:
                unread_since[follower] = since
                older_is_coming |= now < since + _KEEPS_ITS_TURN
        self._unread_since = unread_since
        return admitted

    def _tracked(self, follower: SessionFollower, common_trouble: Problem | None) -> SessionResult | None:
        trouble = common_trouble or self._poller.troubles.get(follower)
        return follower.gone_stale(trouble) if trouble else follower.value

    def _awaits_job(
        self, leaver: SessionFollower, roll: SessionList, admitted: dict[SessionFollower, SessionResult]
    ) -> bool:
        has_last_word = self._poller.has_looked(leaver, since=self._left_at[leaver])
        continued_in = leaver.value.continued_in if leaver.value else None
        job_id = next((entry.parked_job_id for entry in roll.parked if entry.pid == leaver.entry.pid), None)
        session_ids = (leaver.entry.session_id, continued_in)

        def is_its_job(entry: Entry) -> bool:
            has_its_id = job_id is not None and job_id in (entry.job_id, entry.id)
            return entry.is_background and (has_its_id or entry.session_id in session_ids)

        # A job can name its session before that session's last record, which names the job, has been read.
        taken_over = {admitted[follower].copied_from for follower in admitted.keys() - self._shown}
        if leaver.entry.session_id in taken_over or any(is_its_job(follower.entry) for follower in admitted):
            return False
        return bool(continued_in or job_id) or any(map(is_its_job, roll.live)) or not has_last_word
