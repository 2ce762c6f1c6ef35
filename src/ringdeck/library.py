"""One session's gauge, for the Python library and `ringdeck context`. It never runs `claude`."""

import errno
import os
import re
from pathlib import Path

from ringdeck.base.errors import OutOfFiles
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.gauge.resolver import whole_window
from ringdeck.gauge.sizes import parse_size
from ringdeck.model.reading import Reading, Window, WindowSource
from ringdeck.sources.claude.folders import SAFE_ID, claude_dir_of, claude_dirs
from ringdeck.sources.claude.payload import calling_pid
from ringdeck.sources.claude.sessions.registry import Entry, Registry, registered_identity
from ringdeck.sources.claude.settings.files import VARIABLES
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.projects import Projects
from ringdeck.sources.claude.transcript.records import start_of
from ringdeck.state.calibrated import calibrated_table

__all__ = ["Reading", "Window", "WindowSource", "read_context", "read_session", "resolve_window"]


def read_context(transcript: str | os.PathLike[str] | None = None) -> Reading:
    """Return the gauge of the given transcript, else of the Claude Code session that runs this program.

    Raises OSError if the transcript cannot be read, LookupError if there is neither a transcript nor a
    calling session, and ValueError if ringdeck's config is broken.
    """
    try:
        return read_session(ConfigFile().load(), None if transcript is None else Path(transcript))
    except OutOfFiles as error:
        raise OSError(errno.EMFILE, str(error)) from error


def resolve_window(model: str | None, *, override: int | str | None = None) -> Window:
    """Return a model's whole window. The id is taken as complete; a positive `override` wins."""
    return whole_window(model, calibrated_table().value, parse_size(override))


def read_session(config: Config, transcript: Path | None, session_id: str | None = None) -> Reading:
    """Return one session's gauge. With a `session_id`, the transcript need not exist yet."""
    caller = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    vouched_for = session_id is not None
    if transcript:
        transcript = Path(os.path.expanduser(transcript))
        session_id = session_id or _id_of(transcript)
    if not (session_id := session_id or _id_if_path_safe(caller)):
        raise LookupError("no transcript was given, and this is not running inside a Claude Code session")

    folders = claude_dirs(config.claude_dirs)
    if home := transcript and claude_dir_of(transcript):
        folders = [home]
    claude_dir, live = _live_registry_entries(folders, session_id)
    pid = calling_pid(session_id)
    entry = next((entry for entry in live if entry.pid == pid), live[0] if live else None)
    is_caller = session_id == caller
    if transcript and not (entry or is_caller or vouched_for):
        transcript.stat()
    tracker = Tracker(
        claude_dir,
        Projects(claude_dir),
        entry or Entry(session_id=session_id, pid=pid, cwd=start_of(transcript).cwd if transcript else None),
        transcript=transcript,
        inherited={name: os.environ[name] for name in VARIABLES if name in os.environ} if is_caller else None,
    )
    tracker.refresh(tracker.entry, shared=sum(other.is_interactive for other in live) > 1)
    if error := tracker.conversation.transcript.error:
        raise OSError(errno.EIO, error, str(tracker.conversation.transcript.path))
    # An override belongs to the process that set it, and must not size another session.
    override = parse_size(os.environ.get("CLAUDE_CONTEXT_WINDOW")) if is_caller or not caller else None
    return config.apply_window(tracker.session(calibrated_table().value, override)).reading


def _id_of(transcript: Path) -> str:
    """Return a transcript's session id, which is its name unless it is a renamed copy."""
    if re.fullmatch(r"[0-9a-f-]{36}", transcript.stem):
        return transcript.stem
    return _id_if_path_safe(start_of(transcript).session_id) or _id_if_path_safe(transcript.stem) or "unknown"


def _id_if_path_safe(session_id: str | None) -> str | None:
    return session_id if re.match(SAFE_ID, session_id or "") else None


def _live_registry_entries(folders: list[Path], session_id: str) -> tuple[Path, list[Entry]]:
    for folder in folders:
        registry = Registry(folder)
        registry.refresh(0)
        if live := [
            entry
            for entry in registry.entries
            if entry.session_id == session_id and registered_identity(entry)
        ]:
            return folder, live
    return folders[0], []
