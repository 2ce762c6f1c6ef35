"""This edits another program's JSON settings file, so that an uninstall can put back its very bytes."""

import contextlib
import copy
import json
import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import despite_readers, read_small, write_atomically
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.install.shells import runs_ringdeck

# Kept as plain JSON, since every setting that ringdeck does not know must be written back.
JsonObject = dict[str, Any]

# In seconds. A program that saves in place empties the file first, and one that has just saved may again.
_TIME_TO_FILL = 0.5
_QUIET_FOR = 0.05
_EDIT_TIMEOUT = 3.0


class SettingsError(UserError):
    """A settings file cannot be read or changed. `cause` says why, for a caller that only meant to read."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Nothing was changed.")
        self.cause = cause


def read_settings(path: Path) -> JsonObject:
    """Read a settings file, or raise SettingsError. One that is absent or empty has no settings."""
    return _parse_settings(_read_if_present(path), path)


def edit_settings(path: Path, change: Callable[[JsonObject], None], *, undoing: bool = False) -> bool:
    """Save what `change` does to the settings in a file, and return whether it did anything.

    `change` is called again if another program saves the file meanwhile. An install keeps a backup.
    An uninstall (`undoing`) that leaves the settings of a backup puts back its bytes too.
    """
    deadline = time.monotonic() + _EDIT_TIMEOUT
    while True:
        try:
            return _edit_once(path, change, undoing)
        except _SavedMeanwhile:
            if time.monotonic() > deadline:
                raise SettingsError(f"another program keeps saving {path}, so try again later") from None
        except OSError as error:
            raise SettingsError(f"cannot write {path}: {reason(error)}") from error


class _SavedMeanwhile(Exception):
    """Another program has saved the file since it was read."""


class _SettingsFile:
    """This reads a settings file, and replaces it only if nobody has saved it since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._current_stamp()
        self.content = _read_if_present(path)  # None if there is no file
        time.sleep(_TIME_TO_FILL if self.content == b"" else _QUIET_FOR)
        self._require_unchanged()

    @property
    def mode(self) -> int:
        return 0o600 if self.content is None else stat.S_IMODE(self.path.stat().st_mode)

    def replace_with(self, content: bytes | None) -> None:
        target = Path(os.path.realpath(self.path))  # a symlink stays one
        if content is None:
            self._apply_if_unchanged(target.unlink)
            return
        draft = target.with_name(f".{target.name}.ringdeck-{os.getpid()}")
        try:
            write_atomically(draft, content, self.mode)
            if sys.platform != "win32":
                with contextlib.suppress(FileNotFoundError):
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
    if undoing:
        file.replace_with(_content_after_uninstall(path, after))
    else:
        new_backups = [backup for backup in backup_paths(path) if not os.path.lexists(backup)]
        _back_up(file, before)
        try:
            file.replace_with(_encode_settings(after))
        except OSError:
            for backup in new_backups:
                backup.unlink(missing_ok=True)
            raise
    return True


def _require_replaceable(path: Path) -> None:
    """Refuse a file that would lose its owner or a hard link when a new one takes its place."""
    nearest = next(place for place in (path, *path.parents) if place.exists())
    status = nearest.stat()
    if sys.platform != "win32" and status.st_uid != os.geteuid() and (nearest == path or os.geteuid() == 0):
        raise SettingsError(f"{nearest} belongs to another user, so run this command as that user")
    if nearest == path and status.st_nlink > 1:
        raise SettingsError(f"{path} has a second hard link, which a save would cut. Use a symlink instead")


def _back_up(file: _SettingsFile, settings: JsonObject) -> None:
    """Keep a copy of the file before an install, unless ringdeck itself laid it out."""
    if file.content is None:
        return
    first, second = backup_paths(file.path)
    if not runs_ringdeck(file.content.decode(errors="replace"), "statusline", "answer hook"):
        write_atomically(first, file.content, file.mode)
        second.unlink(missing_ok=True)
    elif file.content != _encode_settings(settings):
        write_atomically(second, file.content, file.mode)


def backup_paths(path: Path) -> tuple[Path, Path]:
    """Return where the file is kept as it was before ringdeck's first part, and before a second."""
    return path.with_name(f"{path.name}.ringdeck-backup"), path.with_name(f"{path.name}.ringdeck-backup-2")


def is_redundant(backup: Path) -> bool:
    """Say whether the file that was backed up still has every setting of that backup."""
    try:
        return read_settings(backup).keys() <= read_settings(backup.with_suffix("")).keys()
    except SettingsError:
        return False


def _content_after_uninstall(path: Path, settings: JsonObject) -> bytes | None:
    """Return the settings in the user's layout if a backup has them, or None if an install made the file."""
    first, second = backup_paths(path)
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
    try:
        settings = json.loads(content) if content and content.strip() else {}
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"cannot read {path}, which is not valid JSON: {error}") from error
    if not isinstance(settings, dict):
        raise SettingsError(f"{path} does not hold a JSON object")
    return settings


def _encode_settings(settings: JsonObject) -> bytes:
    # A lone surrogate has no UTF-8, and its backslash form is its JSON escape.
    return (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
