"""The one writer of Claude Code's settings.json."""

import copy
import json
import os
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import despite_readers, read_small, write_atomically
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.sources.claude.folders import require_folder

# Kept as plain JSON, since every setting that ringdeck does not know must be written back.
Json = dict[str, Any]

# The file before ringdeck was in it, and the file as the user had laid it out when a second part went in.
_BACKUP = "settings.json.ringdeck-backup"
_SECOND_BACKUP = "settings.json.ringdeck-backup-2"
_RUNS_RINGDECK = re.compile(rb"ringdeck\S* (statusline|answer hook)")
# In seconds. A program that saves in place empties the file first, and one that has just saved may again.
_TIME_TO_FILL = 0.5
_QUIET_FOR = 0.05
_PATIENCE = 3.0


class SettingsError(UserError):
    """`cause` is the message without its last sentence, for a caller that never meant to change the file."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Nothing was changed.")
        self.cause = cause


def settings_path(claude_dir: Path) -> Path:
    return claude_dir / "settings.json"


def read_settings(path: Path) -> Json:
    """Of any settings file. One that is absent or empty has none. Raises SettingsError."""
    return _parse(_read(path), path)


def edit_settings(claude_dir: Path, change: Callable[[Json], None], *, undoing: bool = False) -> Path | None:
    """Saves what `change` does to the user's settings. Returns the file, or None if it did nothing.

    `change` is called again if another program saves the file meanwhile. An install keeps a backup.
    An uninstall (`undoing`) that leaves the settings of a backup puts back its bytes too.
    """
    if not undoing:
        require_folder(claude_dir)
    path = settings_path(claude_dir)
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return path if _edit_once(path, change, undoing) else None
        except _SavedMeanwhile:
            if time.monotonic() > deadline:
                raise SettingsError(f"another program keeps saving {path}, so try again later") from None
        except OSError as error:
            raise SettingsError(f"cannot write {path}: {reason(error)}") from None


class _SavedMeanwhile(Exception):
    pass


class _Version:
    """The file as it is now. `content` is None if there is none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._current_stamp()
        self.content = _read(path)
        time.sleep(_TIME_TO_FILL if self.content == b"" else _QUIET_FOR)
        self._require_current()

    @property
    def mode(self) -> int:
        return 0o600 if self.content is None else stat.S_IMODE(self.path.stat().st_mode)

    def replace_with(self, content: bytes | None) -> None:
        target = Path(os.path.realpath(self.path))  # a symlink stays one
        if content is None:
            self._if_current(target.unlink)
            return
        draft = target.with_name(f".{target.name}.ringdeck-{os.getpid()}")
        try:
            write_atomically(draft, content, self.mode)
            self._if_current(lambda: os.replace(draft, target))
        finally:
            draft.unlink(missing_ok=True)

    def _if_current(self, change: Callable[[], object]) -> None:
        """No lock is shared with other writers, so the last look and the change have nothing between them."""

        def look_and_change() -> None:
            self._require_current()
            change()

        despite_readers(look_and_change)

    def _require_current(self) -> None:
        if _read(self.path) != self.content or self._current_stamp() != self._stamp:
            raise _SavedMeanwhile

    def _current_stamp(self) -> Stamp | None:
        try:
            return stamp_of(self.path.stat())
        except OSError:
            return None


def _edit_once(path: Path, change: Callable[[Json], None], undoing: bool) -> bool:
    version = _Version(path)
    before = _parse(version.content, path)
    after = copy.deepcopy(before)
    change(after)
    if after == before:
        return False
    if undoing:
        version.replace_with(_as_it_was(path, after))
    else:
        _back_up(version, before)
        version.replace_with(_encoded(after))
    return True


def _back_up(version: _Version, settings: Json) -> None:
    if version.content is None:
        return
    if not _RUNS_RINGDECK.search(version.content):
        write_atomically(version.path.with_name(_BACKUP), version.content, version.mode)
        version.path.with_name(_SECOND_BACKUP).unlink(missing_ok=True)
    elif version.content != _encoded(settings):
        write_atomically(version.path.with_name(_SECOND_BACKUP), version.content, version.mode)


def _as_it_was(path: Path, settings: Json) -> bytes | None:
    """These settings in the user's own layout, if a backup has them. None if an install created the file."""
    for backup in (path.with_name(_SECOND_BACKUP), path.with_name(_BACKUP)):
        try:
            content = _read(backup)
            if content is not None and _meaning(_parse(content, backup)) == _meaning(settings):
                return content
        except SettingsError:
            continue
    was_created = not settings and not path.with_name(_BACKUP).exists()
    return None if was_created else _encoded(settings)


def _meaning(settings: Json) -> str:
    """Text, since 1 == True in Python. An uninstall cannot know which empty lists of hooks were there."""
    hooks = settings.get("hooks", {})
    if isinstance(hooks, dict):
        hooks = {event: entries for event, entries in hooks.items() if entries != []}
    return json.dumps(settings | {"hooks": hooks}, sort_keys=True)


def _read(path: Path) -> bytes | None:
    try:
        return read_small(path)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {reason(error)}") from None


def _parse(content: bytes | None, path: Path) -> Json:
    try:
        settings = json.loads(content) if content and content.strip() else {}
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"cannot read {path}: {error}") from None
    if not isinstance(settings, dict):
        raise SettingsError(f"{path} does not hold a JSON object")
    return settings


def _encoded(settings: Json) -> bytes:
    # A lone surrogate has no UTF-8, and its backslash form is its JSON escape.
    return (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
