"""Where Claude Code keeps its files."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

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


def claude_dir_of(transcript: Path) -> Path | None:
    projects = transcript.absolute().parent.parent
    return projects.parent if projects.name == "projects" else None
