"""The parts of Claude Code's settings files that bear on the window."""

import os
from pathlib import Path

from msgspec import UNSET, Raw, Struct, UnsetType, field

from ringdeck.base.decode import decode
from ringdeck.base.files import read_small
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


class _Permissions(Struct):
    allow: list[Raw] | UnsetType = UNSET
    deny: list[Raw] | UnsetType = UNSET
    ask: list[Raw] | UnsetType = UNSET


class _File(Struct, rename="camel"):
    auto_compact_enabled: bool | UnsetType = UNSET
    # Claude Code drops a bad value here, and keeps the rest of the file.
    auto_compact_window: object = None
    model_settings: object = None
    # Left undecoded, because credentials live here too.
    env: dict[str, Raw] = field(default_factory=dict)
    # Unused, but if one of these is mistyped Claude Code ignores the whole file, and so must we.
    model: str | UnsetType = UNSET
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


def parse_settings(content: bytes) -> Settings:
    file = decode(content if content.strip() else b"{}", _File)
    per_model = file.model_settings if isinstance(file.model_settings, dict) else {}
    by_model = tuple(
        (name, window)
        for name, settings in per_model.items()
        if isinstance(settings, dict) and (window := _window(settings.get("autoCompactWindow")))
    )
    return Settings(
        {name: str(decode(bytes(file.env[name]), object)) for name in VARIABLES if name in file.env},
        None if file.auto_compact_enabled is UNSET else file.auto_compact_enabled,
        WindowSettings(by_model, _window(file.auto_compact_window)),
    )


def _window(value: object) -> WindowChoice | None:
    if value == "auto":
        return "auto"
    if isinstance(value, int | float) and value >= SMALLEST_AUTO_WINDOW and value % 1 == 0:
        return int(value)
    return None


def settings_files(claude_dir: Path, project: Path | None) -> list[tuple[str, Path]]:
    """Nearest first, each under the name that `--setting-sources` knows it by."""
    files = [("managed", folders.MANAGED_SETTINGS)]
    if project:
        homes = dict.fromkeys([_git_root(project) or project, project])
        files += [("local", home / ".claude" / "settings.local.json") for home in homes]
        files.append(("project", project / ".claude" / "settings.json"))
    return [*files, ("user", claude_dir / "settings.json")]


def _git_root(folder: Path) -> Path | None:
    """For a linked worktree, the main one: that is where Claude Code keeps the local settings."""
    root = next((one for one in (folder, *folder.parents) if os.path.exists(one / ".git")), None)
    if root is None:
        return None
    try:
        link = os.fsdecode(read_small(root / ".git")).removeprefix("gitdir:").strip()
    except OSError:
        return root
    main, is_worktree, _ = link.partition("/.git/worktrees/")
    return root / main if is_worktree and "\0" not in main else root
