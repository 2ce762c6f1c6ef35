"""Apps that have a URL for each of their sessions. Only an id of the app's own form goes into one."""

import re
import sys
from pathlib import PurePosixPath

from ringdeck.desktop.terminals.context import ProcessContext, context_of
from ringdeck.desktop.terminals.steps import FocusStep, require_program
from ringdeck.model.focus import FocusObstacle
from ringdeck.model.session import CODEX, Session

_OPENERS = {"darwin": ("open",), "win32": ("rundll32", "url.dll,FileProtocolHandler")}
OPENER = _OPENERS.get(sys.platform, ("xdg-open",))
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CLAUDE_DESKTOP_ID = re.compile(r"local_[0-9a-f-]{8,72}")
_WARP_URL = re.compile(r"warp[a-z]*://session/[0-9a-f]{32}")  # each of its channels has a scheme
_ON_WAYLAND = FocusObstacle("Wayland may keep its app's window behind")


def conversation_focus_step(session: Session) -> FocusStep | None:
    """Return the step that shows a session's conversation in Claude Desktop or the Codex app."""
    if not session.pid or not (session.agent == CODEX or session.entrypoint == "claude-desktop"):
        return None
    context = context_of(session.pid)
    if context.device:  # it runs in a terminal, which may have inherited an app's variables
        return None
    if session.agent == CODEX:
        thread = session.reading.session_id
        is_in_app = context.variables.get("CODEX_INTERNAL_ORIGINATOR_OVERRIDE") in ("Codex", "Codex Desktop")
        if is_in_app and _UUID.fullmatch(thread):
            return _url_step("the Codex app", context, f"codex://threads/{thread}")
    elif _CLAUDE_DESKTOP_ID.fullmatch(apps_id := context.variables.get("CLAUDE_CODE_HOST_SESSION_ID", "")):
        return _url_step("Claude Desktop", context, f"claude://code/continue?session={apps_id}")
    return None


def warp_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's tab and split in Warp."""
    url = context.variables.get("WARP_FOCUS_URL", "")
    is_in_warp = context.variables.get("TERM_PROGRAM") == "WarpTerminal" and _WARP_URL.fullmatch(url)
    if not is_in_warp or context.is_inherited("WARP_FOCUS_URL"):
        return None
    return _url_step("Warp", context, url)


def cmux_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's workspace, tab and split in cmux."""
    workspace = context.variables.get("CMUX_WORKSPACE_ID", "")
    surface = context.variables.get("CMUX_SURFACE_ID", "")
    is_in_cmux = PurePosixPath(context.macos_app or "").stem == "cmux"
    if not (is_in_cmux and _UUID.fullmatch(workspace) and _UUID.fullmatch(surface)):
        return None
    return _url_step("cmux", context, f"cmux://workspace/{workspace}/surface/{surface}")


def _url_step(app: str, context: ProcessContext, url: str) -> FocusStep:
    require_program(OPENER[0])
    doubt = _ON_WAYLAND if "WAYLAND_DISPLAY" in context.variables else None
    return FocusStep(app, lambda: context.run(*OPENER, url), doubt, raises_window=True)
