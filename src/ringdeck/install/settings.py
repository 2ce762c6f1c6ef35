"""Edits of another program's JSON settings. An uninstall puts back the very bytes, from a private backup."""

import copy
import json
import os
import re
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import despite_readers, read_small, write_atomically
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.install import record
from ringdeck.install.shells import runs_ringdeck

# Kept as plain JSON, since every setting that ringdeck does not know must be written back.
JsonObject = dict[str, Any]

# In seconds. A program that saves in place empties the file first, and one that has just saved may again.
_TIME_TO_FILL = 0.5
_QUIET_FOR = 0.05
_EDIT_TIMEOUT = 3.0
# A fraction is kept as its digits after this prefix, since a float would round it, or make 1e400 infinite.
_DIGITS = uuid.uuid4().hex


class SettingsError(UserError):
    """A settings file cannot be read or changed, and was left as it is."""


def read_settings(path: Path) -> JsonObject:
    """Read a settings file, or raise SettingsError. One that is absent or empty has no settings."""
    return _parse_settings(_read_if_present(path), path)


def undo_in_settings(path: Path, change: Callable[[JsonObject], None]) -> bool:
    """Take a part out of the settings. A mistake in a file that does not name ringdeck is no obstacle."""
    record.remove_drafts(path)
    content = (_read_if_present(path) or b"").replace(b"\0", b"")  # an editor may have saved it as UTF-16
    has_changed = b"ringdeck" in content and edit_settings(path, change, undoing=True)
    if not _holds_a_part(_read_if_present(path)):
        for backup in _backup_paths(path):
            if has_changed or _is_redundant(backup, path):
                backup.unlink(missing_ok=True)
    return has_changed


def edit_settings(path: Path, change: Callable[[JsonObject], None], *, undoing: bool = False) -> bool:
    """Save what `change` does to the settings in a file, and return whether it did anything.

    `change` is called again if another program saves the file meanwhile. An install keeps a backup.
    An uninstall (`undoing`) that leaves the settings of a backup puts back its bytes too.
    """
    record.remove_drafts(path)
    deadline = time.monotonic() + _EDIT_TIMEOUT
    while True:
        try:
            return _edit_once(path, change, undoing)
        except (_SavedMeanwhile, FileNotFoundError):  # it was deleted, or another ringdeck took our draft
            if time.monotonic() > deadline:
                raise SettingsError(f"another program keeps saving {path}, so try again later") from None
        except OSError as error:
            raise SettingsError(f"cannot write {path}: {reason(error)}") from error


class _SavedMeanwhile(Exception):
    """Another program has saved the file since it was read."""


class _SettingsFile:
    """A settings file as it was read. It is replaced only if nobody has saved it since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._current_stamp()
        self.content = _read_if_present(path)  # None if there is no file
        time.sleep(_TIME_TO_FILL if self.content == b"" else _QUIET_FOR)
        self._require_unchanged()

    def replace_with(self, content: bytes | None) -> None:
        target = Path(os.path.realpath(self.path))  # a symlink stays one
        if content is None:
            self._apply_if_unchanged(target.unlink)
            return
        draft = target.with_name(f".{target.name}.ringdeck-{os.getpid()}")
        try:
            write_atomically(draft, content)
            if self.content is not None:
                shutil.copymode(target, draft)
                if sys.platform != "win32":
                    os.chown(draft, -1, target.stat().st_gid, follow_symlinks=False)
            self._apply_if_unchanged(lambda: os.replace(draft, target))
        finally:
            draft.unlink(missing_ok=True)

    def _apply_if_unchanged(self, change: Callable[[], object]) -> None:
        """Make the change right after checking that the file is as it was read: writers share no lock."""

        def check_and_change() -> None:
            self._require_unchanged()
            change()

        despite_readers(check_and_change)

    def _require_unchanged(self) -> None:
        if _read_if_present(self.path) != self.content or self._current_stamp() != self._stamp:
            raise _SavedMeanwhile

    def _current_stamp(self) -> Stamp | None:
        try:
            return stamp_of(self.path.stat())
        except OSError:
            return None


def _edit_once(path: Path, change: Callable[[JsonObject], None], undoing: bool) -> bool:
    """Try the edit once, and raise _SavedMeanwhile if another program gets in between."""
    file = _SettingsFile(path)
    before = _parse_settings(file.content, path)
    after = copy.deepcopy(before)
    change(after)
    if after == before:
        return False
    _require_replaceable(path)
    if not (undoing or _holds_a_part(file.content)):
        _back_up(file)
    file.replace_with(_content_after_uninstall(path, after) if undoing else _encode_settings(after))
    return True


def _require_replaceable(path: Path) -> None:
    """Refuse a file that is read-only, or would lose its owner or a hard link if it were replaced."""
    nearest = next(place for place in (path, *path.parents) if place.exists())
    status = nearest.stat()
    if sys.platform != "win32" and status.st_uid != os.geteuid() and (nearest == path or os.geteuid() == 0):
        raise SettingsError(f"{nearest} belongs to another user, so run this command as that user")
    if nearest == path and not (status.st_mode & stat.S_IWUSR and os.access(path.resolve().parent, os.W_OK)):
        raise SettingsError(f"{path} or its folder is read-only")
    if nearest == path and status.st_nlink > 1:
        raise SettingsError(f"{path} has a second hard link, which a save would cut. Use a symlink instead")


def _back_up(file: _SettingsFile) -> None:
    """Keep a copy of the file before an install. An older one is never written over."""
    for backup in _backup_paths(file.path):
        if not _is_redundant(backup, file.path):
            record.set_aside(backup, f"has settings that {file.path.name} no longer has")
        backup.unlink(missing_ok=True)
    if file.content is not None:
        write_atomically(_backup_paths(file.path)[0], file.content)


def _backup_paths(path: Path) -> tuple[Path, Path]:
    """Return where the file is kept before an install, and where 0.2 and 0.3 kept a later one."""
    return path.with_name(f"{path.name}.ringdeck-backup"), path.with_name(f"{path.name}.ringdeck-backup-2")


def _holds_a_part(content: bytes | None) -> bool:
    return runs_ringdeck((content or b"").decode(errors="replace"), "statusline", "answer hook")


def _is_redundant(backup: Path, path: Path) -> bool:
    """Say whether a backup has no setting that its file lacks."""
    try:
        return not backup.exists() or read_settings(backup).items() <= read_settings(path).items()
    except SettingsError:
        return False


def _content_after_uninstall(path: Path, settings: JsonObject) -> bytes | None:
    """Return the settings in the user's layout if a backup has them, or None if an install made the file."""
    first, second = _backup_paths(path)
    for backup in (second, first):
        try:
            content = _read_if_present(backup)
            backed_up = _parse_settings(content, backup)
            if content is not None and _canonical_json(backed_up) == _canonical_json(settings):
                return content
        except SettingsError:
            continue
    was_created = not settings and not first.exists()
    return None if was_created else _encode_settings(settings)


def _canonical_json(settings: JsonObject) -> str:
    """Write settings as text that is equal when they mean the same. In Python, 1 would equal True."""
    # An uninstall cannot know which empty lists of hooks or plugins were there.
    hooks = settings.get("hooks", {})
    if isinstance(hooks, dict):
        hooks = {event: entries for event, entries in hooks.items() if entries != []}
    return json.dumps({"plugin": []} | settings | {"hooks": hooks}, sort_keys=True)


def _read_if_present(path: Path) -> bytes | None:
    try:
        return read_small(path)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {reason(error)}") from error


def _parse_settings(content: bytes | None, path: Path) -> JsonObject:
    if not (content and content.strip()):
        return {}
    try:
        settings = json.loads(content, parse_float=lambda digits: _DIGITS + digits)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"cannot read {path}, which is not valid JSON: {error}") from error
    if not isinstance(settings, dict):
        raise SettingsError(f"{path} does not hold a JSON object")
    return settings


def _encode_settings(settings: JsonObject) -> bytes:
    text = re.sub(f'"{_DIGITS}(.*?)"', r"\1", json.dumps(settings, indent=2, ensure_ascii=False))
    # A lone surrogate has no UTF-8, and its backslash form is its JSON escape.
    return f"{text}\n".encode(errors="backslashreplace")
