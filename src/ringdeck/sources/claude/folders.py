"""Where Claude Code keeps its files."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from ringdeck.base.errors import UserError

# Session and job ids become file names.
SAFE_ID = r"\A[\w-]{1,100}\Z"
MANAGED_SETTINGS = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}.get(
        sys.platform, "/etc/claude-code"
    ),
    "managed-settings.json",
)


def managed_files() -> list[Path]:
    """Return the administrator's settings files, lowest priority first. The first may not exist."""
    drop_ins = MANAGED_SETTINGS.with_suffix(".d")
    try:
        names = sorted(os.listdir(drop_ins))
    except OSError:
        names = []
    visible = [name for name in names if name.endswith(".json") and not name.startswith(".")]
    return [MANAGED_SETTINGS, *(drop_ins / name for name in visible)]


def own_claude_dir() -> Path:
    """Return the config folder that `claude` would use here, without asking the disk."""
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")).absolute()


def claude_dirs(extra: Iterable[Path] = ()) -> list[Path]:
    """Return our own config folder and then the extra ones, each once."""
    unique: dict[str, Path] = {}
    for folder in (own_claude_dir(), *extra):
        unique.setdefault(os.path.realpath(folder), folder.absolute())
    return list(unique.values())


def environment_for(claude_dir: Path) -> dict[str, str]:
    """Return the environment for a `claude` of that folder. Naming the default would move .claude.json."""
    if claude_dir == own_claude_dir():
        return dict(os.environ)
    require_folder(claude_dir)
    return {**os.environ, "CLAUDE_CONFIG_DIR": str(claude_dir)}


def require_folder(claude_dir: Path) -> None:
    """Raise UserError if an extra config folder is missing, since `claude` would create a mistyped one."""
    if claude_dir != own_claude_dir() and not os.path.isdir(claude_dir):
        raise UserError(f"{claude_dir} in `claude_dirs` is not a folder")


def claude_dir_of(transcript: Path) -> Path | None:
    projects = transcript.absolute().parent.parent
    return projects.parent if projects.name == "projects" else None
