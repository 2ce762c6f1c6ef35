"""What a process carries from its start, and from one session to the next."""

from pathlib import Path

from msgspec.structs import replace

from ringdeck.gauge.evidence import Evidence, History, Process
from ringdeck.gauge.startup import default_applies, default_asked_at, session_model
from ringdeck.model.reading import Note
from ringdeck.sources.claude.describe import seconds
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.launch import Launch
from ringdeck.sources.claude.transcript.facts import Prompt
from ringdeck.sources.claude.transcript.opening import first_records

# A process reports its first status this soon after it registers, in milliseconds.
_STARTING_UP = 1_500


def process_of(entry: Entry, launch: Launch, transcript: Path | None) -> Process:
    """When ringdeck first sees it, which can be long after its start."""
    started_at = seconds(entry.started_at)
    has_done_nothing = (entry.status_updated_at or 0) < (entry.started_at or 0) + _STARTING_UP
    # The transcript that /clear starts opens with that command, not with a prompt.
    first = next(first_records(transcript), None) if transcript else None
    opened_it = first is not None and first.tells(Prompt) and (first.at or 0) >= (started_at or 0)
    took_it_up = launch.resumed_id == entry.session_id or launch.copied_id is not None
    is_first = has_done_nothing or opened_it or took_it_up
    return Process(started_at=started_at, in_first_session=is_first, requests_known=is_first)


def after_refresh(process: Process, entry: Entry, history: History, *, was_watched: bool) -> Process:
    process = replace(process, prompted_at=seconds(entry.prompted_at))
    if process.started_at is None:
        process = replace(process, started_at=seconds(entry.started_at))
    if process.default_since is None and (asked_at := default_asked_at(history, process)) is not None:
        # A first look finds the newest such request, which may be far from the first.
        process = replace(process, default_since=asked_at if was_watched else 0.0)
    return process


def after_switch(before: Evidence, taken_up: History) -> Process:
    """`/branch` keeps the model. `/resume` may take that session's, so the two must agree."""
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
