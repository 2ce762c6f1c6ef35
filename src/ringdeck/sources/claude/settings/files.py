"""What Claude Code's settings files say that bears on the context window."""

import os
import sys
from pathlib import Path

from msgspec import UNSET, Raw, Struct, UnsetType, field

from ringdeck.base.decode import decode
from ringdeck.base.git import git_checkout_of
from ringdeck.gauge.evidence import WindowChoice, WindowSettings
from ringdeck.gauge.limits import SMALLEST_AUTO_WINDOW
from ringdeck.sources.claude import folders

VARIABLES = (
    "CLAUDE_CONTEXT_WINDOW",
    "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
    "DISABLE_AUTO_COMPACT",
    "DISABLE_COMPACT",
    "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_MAX_CONTEXT_TOKENS",
)
ALIAS_VARIABLES = tuple(f"ANTHROPIC_DEFAULT_{name}_MODEL" for name in ("OPUS", "SONNET", "HAIKU", "FABLE"))
MODEL_VARIABLES = ("ANTHROPIC_MODEL", *ALIAS_VARIABLES)


class _Permissions(Struct):
    allow: list[Raw] | UnsetType = UNSET
    deny: list[Raw] | UnsetType = UNSET
    ask: list[Raw] | UnsetType = UNSET


class _SettingsFile(Struct, rename="camel"):
    auto_compact_enabled: bool | UnsetType = UNSET
    # Claude Code drops a bad value here, and keeps the rest of the file.
    auto_compact_window: object = None
    model_settings: object = None
    # Left undecoded, because credentials live here too.
    env: dict[str, Raw] = field(default_factory=dict)
    model: str | UnsetType = UNSET
    # Unused, but if one of these is mistyped Claude Code ignores the whole file, and so must we.
    output_style: str | UnsetType = UNSET
    permissions: _Permissions | UnsetType = UNSET
    status_line: dict[str, Raw] | UnsetType = UNSET
    enabled_plugins: dict[str, Raw] | UnsetType = UNSET
    cleanup_period_days: float | UnsetType = UNSET
    include_co_authored_by: bool | UnsetType = UNSET
    always_thinking_enabled: bool | UnsetType = UNSET


class Settings(Struct, frozen=True):
    variables: dict[str, str]
    auto_compact_enabled: bool | None
    windows: WindowSettings
    model: str | None


def parse_settings(content: bytes) -> Settings:
    file = decode(content if content.strip() else b"{}", _SettingsFile)
    per_model = file.model_settings if isinstance(file.model_settings, dict) else {}
    by_model = tuple(
        (name, window)
        for name, settings in per_model.items()
        if isinstance(settings, dict) and (window := _valid_window(settings.get("autoCompactWindow")))
    )
    names = (name for name in (*VARIABLES, *MODEL_VARIABLES) if name in file.env)
    return Settings(
        {name: str(decode(bytes(file.env[name]), object)) for name in names},
        None if file.auto_compact_enabled is UNSET else file.auto_compact_enabled,
        WindowSettings(by_model, _valid_window(file.auto_compact_window)),
        file.model or None,
    )


def _valid_window(value: object) -> WindowChoice | None:
    if value == "auto":
        return "auto"
    if isinstance(value, int | float) and value >= SMALLEST_AUTO_WINDOW and value % 1 == 0:
        return int(value)
    return None


def settings_files(claude_dir: Path, project: Path | None) -> list[tuple[str, Path]]:
    """Return a session's settings files, nearest first, each with its name for `--setting-sources`."""
    files = [("managed", path) for path in reversed(folders.managed_files())]
    if project:
        homes = dict.fromkeys([_shared_root(project) or project, project])
        files += [("local", home / ".claude" / "settings.local.json") for home in homes]
        files.append(("project", project / ".claude" / "settings.json"))
    return [*files, ("user", claude_dir / "settings.json")]


def _shared_root(project: Path) -> Path | None:
    """Return the repository's main folder, if Claude Code keeps the local settings there."""
    checkout = git_checkout_of(project)
    if checkout is None or os.path.realpath(checkout.main_root) == os.path.realpath(os.path.expanduser("~")):
        return None
    root = checkout.main_root
    return root if all(_is_ours(path) for path in (root, root / ".git", root / ".claude")) else None


def _is_ours(path: Path) -> bool:
    """Say whether a path is the user's own or absent. On Windows, Claude Code takes none to be."""
    if sys.platform == "win32":
        return False
    else:  # noqa: RET505 (mypy needs the branch)
        try:
            return os.stat(path).st_uid == os.geteuid()
        except OSError:
            return True
