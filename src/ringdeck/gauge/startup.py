"""What differs in a process that has not yet asked the model anything, as after a resume."""

from ringdeck.gauge.evidence import Evidence, History, Process
from ringdeck.gauge.models import MARKER, built_in_table, claude_id, is_marked, release, same_model, unmarked
from ringdeck.model.reading import Note


def session_model(evidence: Evidence) -> str | Note:
    """Return the model that Claude Code sizes its window by, or why the files do not tell."""
    history = evidence.history
    process = evidence.process
    has_asked = process.started_at is None or any(_is_own_record(at, process) for _, at in history.asked)
    if history.model_set_at is not None and (has_asked or _is_own_record(history.model_set_at, process)):
        return Note.MODEL_CHANGED
    if history.model is None:
        return Note.NO_REPLY
    if process.taken_up_at is not None and process.taken_up_at == history.replied_at:
        return process.model_then or Note.RESUMED
    if has_asked:
        return history.model
    # A /resume may keep the model that the process had before.
    return (process.in_first_session and _model_on_resume(evidence)) or Note.RESUMED


def default_applies(evidence: Evidence) -> bool | None:
    """Say whether Claude Code divides by the default window yet, or return None if the files do not tell.

    It divides by the whole window until it has asked a model that has a smaller default.
    """
    history = evidence.history
    process = evidence.process
    if process.started_at is None or process.default_since is not None:
        return True
    if default_asked_at(history, process) is not None:
        return True
    # A request that got no answer counts, but the status line shows that only when it is next drawn.
    unanswered = (at for at in (history.unanswered_at, history.abandoned_at) if at is not None)
    may_have_asked = not process.requests_known or any(_is_own_record(at, process) for at in unanswered)
    return None if may_have_asked else False


def awaits_default_again(evidence: Evidence) -> bool:
    """Say whether no request has brought the default window back since `/autocompact auto`."""
    command = evidence.own_command
    if command is None or command.window != "auto":
        return False
    return (default_asked_at(evidence.history, evidence.process) or 0) < command.at


def default_asked_at(history: History, process: Process) -> float | None:
    """Return when this process last asked a model whose default window is not its whole one."""
    times = (
        at
        for model, at in history.asked
        if _is_own_record(at, process) and _has_smaller_default_window(model)
    )
    return max(times, default=None)


def _has_smaller_default_window(model: str) -> bool:
    row = built_in_table().row_for(model)
    return row is None or row.auto_window != "whole"


def _is_own_record(at: float, process: Process) -> bool:
    """Say whether this process wrote a record of that time. If the clock was set back, its prompt tells."""
    if process.has_a_copy:
        return False
    started_at = process.started_at or 0
    return at >= min(started_at, process.prompted_at or started_at)


def _model_on_resume(evidence: Evidence) -> str | None:
    """Return the model that a resumed session starts with: a flag's or variable's, else the last reply's."""
    choice = evidence.switches.model
    last = evidence.history.model_on_resume or ""
    if choice.given and unmarked(choice.given) in built_in_table().aliases:
        return None if choice.aliases_changed else _behind_alias(choice.given, last, evidence.version)
    if choice.given:
        return choice.given if "-" in choice.given else None  # not `default` or `opusplan`
    if choice.aliases_changed:
        return None
    if choice.saved and same_model(choice.saved, last) and is_marked(choice.saved):
        return choice.saved
    return last


def _behind_alias(alias: str, last: str, version: str | None) -> str | None:
    """Return the model that an alias surely means. That moves with the release, and with the provider."""
    model = built_in_table().aliases[unmarked(alias)]
    is_as_verified = release(version) == release(built_in_table().verified_on) and claude_id(
        last
    ) == unmarked(last)
    if is_as_verified or same_model(model, last):
        return model + (MARKER if is_marked(alias) else "")
    return None
