"""What a process carries from its start, and from one session to the next."""

from pathlib import Path

from msgspec.structs import replace

from ringdeck.gauge.evidence import History, Process
from ringdeck.gauge.startup import default_asked_at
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
    return Process(started_at=started_at, in_first_session=has_done_nothing or opened_it or took_it_up)


def after_refresh(process: Process, entry: Entry, history: History, *, was_watched: bool) -> Process:
    process = replace(process, prompted_at=seconds(entry.prompted_at))
    if process.started_at is None:
        process = replace(process, started_at=seconds(entry.started_at))
    if process.default_since is None and (asked_at := default_asked_at(history, process)) is not None:
        # A first look finds the newest such request, which may be far from the first.
        process = replace(process, default_since=asked_at if was_watched else 0.0)
    return process


def after_switch(process: Process, left: History, taken_up: History) -> Process:
    """It may keep its own model or take that session's, so only their agreeing leaves no doubt."""
    keeps_model = left.model == taken_up.model and left.model_set_at is None
    return replace(
        process, in_first_session=False, doubted_reply_at=None if keeps_model else taken_up.replied_at
    )
