"""What a session has been doing, as its records tell. It takes the same room however many there are."""

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.model.session import ErrorKind
from ringdeck.sources.claude.transcript import facts
from ringdeck.sources.claude.transcript.facts import Fact, Record

_CALLS_KEPT = 100
_TASKS_KEPT = 100
_SUBAGENT_TOOLS = ("Agent", "Task")


class Tasks(Struct, frozen=True):
    """What goes on in the background, and so outlasts a turn."""

    # The count may be higher, since a first read does not go back to every start.
    subagents: tuple[str, ...] = ()
    subagent_count: int = 0
    monitors: tuple[str, ...] = ()
    wakeups: tuple[facts.WakeupSet, ...] = ()
    last_fired: str | None = None


class Activity(Struct, frozen=True):
    """What a transcript says of its session's last turn, tasks, title and branch."""

    # These are about the newest turn alone.
    unfinished_at: float | None = None  # the time of the newest reply, while the turn has not ended with it
    finished_at: float | None = None
    error: ErrorKind | None = None
    failed_at: float | None = None
    resets_at: float | None = None
    open_calls: tuple[facts.ToolCalled, ...] = ()
    allowed_calls: tuple[str, ...] = ()
    # These outlast it.
    is_self_started: bool = False
    finished_before: float | None = None  # the `finished_at` from before Claude began a turn by itself
    tasks: Tasks = Tasks()
    title: str | None = None
    branch: str | None = None
    continued_in: str | None = None

    @property
    def proposes_plan(self) -> bool:
        """Say whether the call that Claude Code asks about, which is the first open one, is a plan."""
        return bool(self.open_calls) and self.open_calls[0].tool == "ExitPlanMode"

    @property
    def subagents(self) -> int:
        """Return how many subagents run. One in the foreground is a call that is still open."""
        return self.tasks.subagent_count + sum(call.tool in _SUBAGENT_TOOLS for call in self.open_calls)

    @property
    def asks_for(self) -> str | None:
        """Return what a request is for, unless it may be a subagent's or one of several calls'."""
        words = {call.words for call in self.open_calls if call.call_id not in self.allowed_calls}
        return words.pop() if len(words) == 1 and not self.subagents else None


def advance_activity(activity: Activity, record: Record) -> Activity:
    if record.version:  # a title, for one, has neither a version nor a branch
        activity = replace(activity, branch=record.branch)
    for fact in record.facts:
        if isinstance(fact, facts.Prompt) and record.has_fact(facts.SelfStarted):
            continue
        activity = _apply_fact(activity, fact, record.at)
    return activity


def _apply_fact(activity: Activity, fact: Fact, at: float | None) -> Activity:
    match fact:
        case facts.Prompt():
            return _new_turn(activity)
        case facts.SelfStarted():
            finished_before = activity.finished_at or activity.finished_before
            return replace(_new_turn(activity), is_self_started=True, finished_before=finished_before)
        case facts.Reply():
            activity = replace(activity, finished_at=None, error=None, continued_in=None)
            return replace(activity, unfinished_at=None if fact.is_last else at)
        case facts.TypedAfter():
            return replace(activity, unfinished_at=None)
        case facts.ApiError():
            activity = replace(activity, unfinished_at=None, finished_at=None)
            return replace(activity, error=fact.kind, failed_at=at, resets_at=fact.resets_at)
        case facts.Compaction():
            return replace(activity, error=None)
        case facts.ToolCalled():
            return replace(activity, open_calls=(*activity.open_calls[-_CALLS_KEPT:], fact))
        case facts.ToolAllowed():
            return replace(activity, allowed_calls=(*activity.allowed_calls[-_CALLS_KEPT:], fact.call_id))
        case facts.ToolAnswered():
            still_open = tuple(call for call in activity.open_calls if call.call_id != fact.call_id)
            return replace(activity, open_calls=still_open)
        case facts.TurnEnded():
            return _after_turn(activity, fact, at)
        case facts.SubagentStarted() | facts.MonitorStarted() | facts.TaskEnded() | facts.WakeupSet():
            return replace(activity, tasks=_advance_tasks(activity.tasks, fact))
        case facts.WakeupFired():
            return replace(activity, tasks=_after_wakeup(activity.tasks, fact.task_id, at))
        case facts.Title():
            return replace(activity, title=fact.text)
        case facts.Continued():
            return replace(activity, continued_in=fact.session_id)
    return activity


def _new_turn(activity: Activity) -> Activity:
    return Activity(tasks=activity.tasks, title=activity.title, branch=activity.branch)


def _after_turn(activity: Activity, ended: facts.TurnEnded, at: float | None) -> Activity:
    tasks = activity.tasks
    finished_at = at
    if ended.work_goes_on or activity.error:
        finished_at = None
    elif activity.is_self_started and (tasks.monitors or tasks.wakeups):
        finished_at = activity.finished_before or at  # more such turns will follow, and this one is no news
    tasks = replace(
        tasks, subagents=tasks.subagents if ended.subagents else (), subagent_count=ended.subagents
    )
    return replace(activity, unfinished_at=None, finished_at=finished_at, tasks=tasks)


def _advance_tasks(tasks: Tasks, fact: Fact) -> Tasks:
    match fact:
        case facts.SubagentStarted():
            subagents = (*tasks.subagents[-_TASKS_KEPT:], fact.task_id)
            return replace(tasks, subagents=subagents, subagent_count=tasks.subagent_count + 1)
        case facts.MonitorStarted():
            return replace(tasks, monitors=(*tasks.monitors[-_TASKS_KEPT:], fact.task_id))
        case facts.TaskEnded() if fact.task_id in tasks.subagents:
            subagents = tuple(task for task in tasks.subagents if task != fact.task_id)
            return replace(tasks, subagents=subagents, subagent_count=max(0, tasks.subagent_count - 1))
        case facts.TaskEnded():
            monitors = tuple(task for task in tasks.monitors if task != fact.task_id)
            return replace(tasks, monitors=monitors, wakeups=_other_wakeups(tasks, fact.task_id))
        case facts.WakeupSet():
            return replace(tasks, wakeups=(*_other_wakeups(tasks, fact.task_id)[-_TASKS_KEPT:], fact))
    return tasks


def _after_wakeup(tasks: Tasks, task_id: str, at: float | None) -> Tasks:
    job = next((wakeup for wakeup in tasks.wakeups if wakeup.task_id == task_id), None)
    # A job may have been made before the part that was read. Then its second round shows that it repeats.
    repeats = job.repeats if job else bool(task_id) and task_id == tasks.last_fired
    tasks = replace(tasks, last_fired=task_id)
    if repeats:
        return _advance_tasks(tasks, facts.WakeupSet(None, at or 0, task_id, repeats=True))
    return _advance_tasks(tasks, facts.TaskEnded(task_id if job else facts.TIMER))


def _other_wakeups(tasks: Tasks, task_id: str) -> tuple[facts.WakeupSet, ...]:
    return tuple(wakeup for wakeup in tasks.wakeups if wakeup.task_id != task_id)
