"""VS Code and its forks raise the window that has a folder open when asked to open it again."""

import os
import re
import time
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from ringdeck.base.processes import arguments_of
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep

# The launcher returns before the window is in front, and a link goes to whichever window is.
WINDOW_DELAY = 1.0
APPLICATIONS = Path("/Applications")
_SERVER_FOLDER = re.compile(r"/\.(vscode|cursor|windsurf|vscodium)-server")
_WORKTREES = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\]")


class Editor(Struct, frozen=True):
    name: str
    program: str
    scheme: str
    macos_app: str
    windows_exe: str


VS_CODE = Editor("VS Code", "code", "vscode", "Visual Studio Code.app", "Code.exe")
# By a word in the path of their files. They all call themselves `vscode` otherwise.
_FORKS = {
    "cursor": Editor("Cursor", "cursor", "cursor", "Cursor.app", "Cursor.exe"),
    "windsurf": Editor("Windsurf", "windsurf", "windsurf", "Windsurf.app", "Windsurf.exe"),
    "codium": Editor("VSCodium", "codium", "vscodium", "VSCodium.app", "VSCodium.exe"),
    "insiders": Editor(
        "VS Code Insiders",
        "code-insiders",
        "vscode-insiders",
        "Visual Studio Code - Insiders.app",
        "Code - Insiders.exe",
    ),
}


class EditorWorkspace(Struct, frozen=True):
    """This identifies the editor window that shows a session. It crosses ssh, so it names no program."""

    fork: str | None
    folder: str
    conversation: str | None = None
    is_served: bool = False  # its window is on another machine
    wsl_distro: str | None = None


def editor_focus_step(context: ProcessContext) -> FocusStep | None:
    workspace = editor_workspace_of(context)
    if workspace is None or workspace.is_served:
        return None
    return _open_workspace_step(workspace, context, workspace.folder)


def remote_editor_focus_step(workspace: EditorWorkspace, host: str) -> FocusStep:
    authority = f"wsl+{workspace.wsl_distro}" if workspace.wsl_distro else f"ssh-remote+{host}"
    address = f"vscode-remote://{quote(authority, safe='+@')}/{quote(workspace.folder.lstrip('/'))}"
    return _open_workspace_step(workspace, ProcessContext(os.getpid(), {}), "--folder-uri", address)


def editor_workspace_of(context: ProcessContext) -> EditorWorkspace | None:
    if not (context.is_in_editor and context.folder and os.path.isabs(context.folder)):
        return None
    # The extension has no such variable, but runs a `claude` from among the editor's files.
    path = context.variables.get("VSCODE_GIT_ASKPASS_NODE") or "".join(arguments_of(context.pid)[:1])
    path = path.removeprefix(str(Path.home())).casefold()
    return EditorWorkspace(
        fork=next((word for word in _FORKS if word in path), None),
        # The extension starts a session in the window's own folder; a terminal may have gone below it.
        folder=context.folder if context.conversation else _guess_project_folder(context.folder),
        conversation=context.conversation,
        is_served=bool(_SERVER_FOLDER.search(path)),
        wsl_distro=context.variables.get("WSL_DISTRO_NAME"),
    )


def _guess_project_folder(folder: str) -> str:
    """Guess the folder that the editor has open, without Claude Code's `ide/*.lock`, which holds a secret."""
    start = Path(_WORKTREES.split(folder)[0])
    # A home folder under git is somebody's dotfiles.
    roots = (root for root in (start, *start.parents) if root != Path.home())
    return str(next((root for root in roots if os.path.exists(root / ".git")), start))


def _open_workspace_step(workspace: EditorWorkspace, context: ProcessContext, *arguments: str) -> FocusStep:
    app = _FORKS.get(workspace.fork or "", VS_CODE)
    launcher = _find_editor_launcher(app)

    def open_workspace() -> None:
        context.run(launcher, *arguments)
        if workspace.conversation:
            time.sleep(WINDOW_DELAY)
            session = quote(workspace.conversation, safe="")
            link = f"{app.scheme}://anthropic.claude-code/open?session={session}"
            context.run(launcher, "--open-url", link)

    return FocusStep(app.name, open_workspace)


def _find_editor_launcher(app: Editor) -> str:
    in_bundle = APPLICATIONS / app.macos_app / "Contents/Resources/app/bin"
    launcher = find_program(app.program) or find_program(app.program, str(in_bundle))
    if launcher is None:
        fix = f"Add the folder that holds {app.name}'s `{app.program}` to PATH."
        raise FocusBlocked(f"`{app.program}` is not on PATH", fix)
    if not launcher.lower().endswith(".cmd"):
        return launcher
    # A .cmd would hand the folder's name to cmd as code. The program that it starts is in a folder above.
    programs = (folder / app.windows_exe for folder in Path(launcher).parents[:4])
    return str(next((program for program in programs if program.is_file()), launcher))
