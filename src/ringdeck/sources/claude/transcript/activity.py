"""This folds records into what a session has been doing."""

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.model.session import ErrorKind
from ringdeck.sources.claude.transcript import facts
from ringdeck.sources.claude.transcript.facts import Fact, Record

_CALLS_KEPT = 100


class Activity(Struct, frozen=True):
    """Holds what a transcript says of its session's last turn, title and branch."""

    # These four are about the newest turn alone.
    unfinished_at: float | None = None  # the time of the newest reply, while the turn has not ended with it
    finished_at: float | None = None
    error: ErrorKind | None = None
    open_calls: tuple[facts.ToolCalled, ...] = ()
    title: str | None = None
    branch: str | None = None
    continued_in: str | None = None

    @property
    def proposes_plan(self) -> bool:
        """Say whether the call that Claude Code asks about, which is the first open one, is a plan."""
        return bool(self.open_calls) and self.open_calls[0].is_plan


def advance_activity(activity: Activity, record: Record) -> Activity:
    if record.version:  # a title, for one, has neither a version nor a branch
        activity = replace(activity, branch=record.branch)
    for fact in record.facts:
        activity = _apply_fact(activity, fact, record.at)
    return activity


def _apply_fact(activity: Activity, fact: Fact, at: float | None) -> Activity:
    match fact:
        case facts.Prompt():
            return Activity(title=activity.title, branch=activity.branch)
        case facts.Reply():
            activity = replace(activity, finished_at=None, error=None, continued_in=None)
            return replace(activity, unfinished_at=None if fact.is_last else at)
        case facts.TypedAfter():
            return replace(activity, unfinished_at=None)
        case facts.ApiError():
            return replace(activity, unfinished_at=None, finished_at=None, error=fact.kind)
        case facts.Compaction():
            return replace(activity, error=None)
        case facts.ToolCalled():
            return replace(activity, open_calls=(*activity.open_calls[-_CALLS_KEPT:], fact))
        case facts.ToolAnswered():
            still_open = tuple(call for call in activity.open_calls if call.call_id != fact.call_id)
            return replace(activity, open_calls=still_open)
        case facts.TurnEnded():
            finished_at = None if fact.work_goes_on or activity.error else at
            return replace(activity, unfinished_at=None, finished_at=finished_at)
        case facts.Title():
            return replace(activity, title=fact.text)
        case facts.Continued():
            return replace(activity, continued_in=fact.session_id)
    return activity
