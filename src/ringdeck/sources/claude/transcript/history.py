"""What the gauge needs of a transcript: the tokens, and the model whose window they fill."""

import math

from msgspec.structs import replace

from ringdeck.gauge.evidence import History
from ringdeck.gauge.models import MARKER, is_marked, same_model
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.sources.claude.transcript import facts
from ringdeck.sources.claude.transcript.facts import Fact, Record

_MODELS_KEPT = 16
_REWIND_POINTS_KEPT = 64
# Records that are written together can be stamped slightly out of order.
_CLOCK_STEP = 1.0


def advance_history(history: History, record: Record) -> History:
    history = replace(history, version=record.version or history.version)
    if record.at and record.has_fact(facts.Reply, facts.Compaction):
        latest_at = max(record.at, history.latest_at)
        history = replace(history, latest_at=latest_at, clock_set_back=latest_at - record.at > _CLOCK_STEP)
    for fact in record.facts:
        history = _apply_fact(history, fact, record.at)
    return history


def _apply_fact(history: History, fact: Fact, at: float | None) -> History:
    match fact:
        case facts.Beginning():  # also after a `/rewind` to the start
            return replace(history, tokens=None, least_tokens=MAX_TOKENS)
        case facts.TypedAfter():
            return _typed_after(history, fact.parent)
        case facts.Prompt():
            abandoned_at = history.unanswered_at or history.abandoned_at
            return replace(history, temporary_model=None, unanswered_at=at, abandoned_at=abandoned_at)
        case facts.Reply():
            return _after_reply(history, fact, at)
        case facts.ApiError():
            if history.model and history.next_model:
                history = _with_session_model(history, history.next_model)
            asked = history.temporary_model or history.model or history.next_model
            return _with_model_asked(history, asked, at)
        case facts.Compaction():
            return replace(history, tokens=None, least_tokens=MAX_TOKENS, compacted_at=at or 0)
        case facts.TemporaryModel():
            if fact.fell_back_from and history.temporary_model is None:
                history = replace(history, next_model=_with_marker(fact.fell_back_from, history))
            if fact.fell_back_from:
                history = _with_model_asked(history, fact.fell_back_from, at)
            return replace(history, temporary_model=fact.model or "")
        case facts.ModelSet():
            return replace(history, model_set_at=at or 0, announced_model=None, next_model=None)
        case facts.ModelAnnounced() if history.temporary_model is None:
            return replace(history, announced_model=fact.model, next_model=fact.model)
        case facts.WindowSet():
            return replace(history, window_command=fact.command)
    return history


def _typed_after(history: History, parent: str) -> History:
    """Note the tokens at a record, or go back to them: a second prompt after it shows a `/rewind`."""
    tokens_then = dict(history.rewind_points[-_REWIND_POINTS_KEPT:])
    tokens = tokens_then.setdefault(hash(parent), history.tokens)
    return replace(history, tokens=tokens, rewind_points=tuple(tokens_then.items()))


def _after_reply(history: History, reply: facts.Reply, at: float | None) -> History:
    model, marker_recorded = _replying_model(reply, history.announced_model)
    if reply.in_place_of:
        history = _with_session_model(history, reply.in_place_of)
    elif history.temporary_model is None:
        history = _with_session_model(history, model, marker_recorded)
        history = replace(
            history, least_tokens=history.least_tokens and min(history.least_tokens, reply.tokens)
        )
    elif history.next_model:
        history = _with_session_model(history, history.next_model)
    elif history.model is None:
        # The session's own model is not on record, which leaves the same doubt as a /model.
        history = replace(history, model=model, model_set_at=at or 0)
    return replace(
        _with_model_asked(history, model, at),
        tokens=reply.tokens,
        replied_at=at,
        model_on_resume=reply.in_place_of or model,
    )


def _with_session_model(history: History, model: str, marker_recorded: bool = True) -> History:
    return replace(history, model=model, marker_recorded=marker_recorded, next_model=None, model_set_at=None)


def _with_model_asked(history: History, model: str | None, at: float | None) -> History:
    asked = dict(history.asked[-_MODELS_KEPT:])
    if model:
        asked[model] = max(asked.get(model, 0), math.inf if at is None else at)
    return replace(history, asked=tuple(asked.items()), unanswered_at=None)


def _with_marker(model: str, history: History) -> str:
    """Return the id as the session has had it, with its marker, if it names the same model."""
    known = history.next_model or history.model
    return known if known and same_model(known, model) and not is_marked(model) else model


def _replying_model(reply: facts.Reply, announced: str | None) -> tuple[str, bool]:
    """Return the id that Claude Code asked for, and whether its marker (or lack of one) is on record."""
    if reply.requested_model:
        return reply.requested_model, True
    if is_marked(reply.model):
        return reply.model, True
    if announced and same_model(announced, reply.model):
        return reply.model + (MARKER if is_marked(announced) else ""), True
    return reply.model, False
