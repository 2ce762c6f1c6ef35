"""VS Code and its forks raise the window that has a folder open when asked to open it again."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from ringdeck.base.processes import arguments_of
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep
from ringdeck.model.focus import FocusObstacle

APPLICATIONS = Path("/Applications")
_SSH_SERVER_FOLDER = re.compile(r"/\.(vscode|cursor|windsurf|vscodium)-server")
# Every server runs a plain `node`, and keeps its extensions in a folder of its own.
_OTHER_SERVER_FILE = re.compile(r"/node$|/(code-server|\.openvscode-server|\.vscode-remote)/")
# The extension has a link to a conversation, but it opens a second copy of one that is in the side bar.
_OTHER_TAB = FocusObstacle("its editor offers no way to pick a terminal or a conversation")
_WORKTREES = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\]")


class Editor(Struct, frozen=True):
    name: str
    program: str
    macos_app: str
    windows_exe: str


VS_CODE = Editor("VS Code", "code", "Visual Studio Code.app", "Code.exe")
# By a word in the path of their files. They all call themselves `vscode` otherwise.
_FORKS = {
    "cursor": Editor("Cursor", "cursor", "Cursor.app", "Cursor.exe"),
    "windsurf": Editor("Windsurf", "windsurf", "Windsurf.app", "Windsurf.exe"),
    "devin": Editor("Devin Desktop", "devin-desktop", "Devin.app", "Devin.exe"),
    "antigravity": Editor("Antigravity", "antigravity-ide", "Antigravity IDE.app", "Antigravity IDE.exe"),
    "codium": Editor("VSCodium", "codium", "VSCodium.app", "VSCodium.exe"),
    "insiders": Editor(
        "VS Code Insiders", "code-insiders", "Visual Studio Code - Insiders.app", "Code - Insiders.exe"
    ),
}


class EditorWorkspace(Struct, frozen=True):
    """This identifies the editor window that shows a session. It crosses ssh, so it names no program."""

    fork: str | None
    folder: str
    is_served: bool = False  # its window is on another machine, through Remote-SSH or WSL
    wsl_distro: str | None = None


def editor_focus_step(context: ProcessContext) -> FocusStep:
    """Return the step that raises the editor window which has a process's folder open."""
    workspace = editor_workspace_of(context)
    if workspace.is_served:
        raise FocusBlocked(
            "its editor's window is on another machine", "List this one there as a [[remote]]."
        )
    return _open_workspace_step(workspace, context, workspace.folder)


def remote_editor_focus_step(workspace: EditorWorkspace, host: str) -> FocusStep:
    """Return the step that raises the editor window here which shows a folder of another machine."""
    authority = f"wsl+{workspace.wsl_distro}" if workspace.wsl_distro else f"ssh-remote+{host}"
    address = f"vscode-remote://{quote(authority, safe='+@')}/{quote(workspace.folder.lstrip('/'))}"
    return _open_workspace_step(workspace, ProcessContext(os.getpid(), {}), "--folder-uri", address)


def editor_workspace_of(context: ProcessContext) -> EditorWorkspace:
    """Return the editor window that shows a process, or raise FocusBlocked if no command can raise it."""
    if not (context.folder and os.path.isabs(context.folder)):
        raise FocusBlocked("the folder that its editor has open is unknown")
    # The extension has no such variable, but runs a `claude` from among the editor's files.
    path = context.variables.get("VSCODE_GIT_ASKPASS_NODE") or "".join(arguments_of(context.pid)[:1])
    path = path.removeprefix(str(Path.home())).casefold()
    is_served = bool(_SSH_SERVER_FOLDER.search(path))
    if "REMOTE_CONTAINERS" in context.variables or (_OTHER_SERVER_FILE.search(path) and not is_served):
        raise FocusBlocked("its editor's window is in a browser, or outside its container")
    fork = next((word for word in _FORKS if word in path), None)
    if fork is None and "code" not in path and not context.is_editor_panel:
        raise FocusBlocked("its editor is a fork of VS Code that ringdeck does not know")
    return EditorWorkspace(
        fork=fork,
        # The extension starts a session in the window's own folder; a terminal may have gone below it.
        folder=context.folder if context.is_editor_panel else _guess_project_folder(context.folder),
        is_served=is_served,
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
    return FocusStep(app.name, lambda: context.run(launcher, *arguments), _OTHER_TAB, raises_window=True)


def _find_editor_launcher(app: Editor) -> str:
    in_bundle = APPLICATIONS / app.macos_app / "Contents/Resources/app/bin"
    name_in_bundle = app.program.removesuffix("-insiders")  # only the link on PATH has that ending
    launcher = find_program(app.program) or find_program(name_in_bundle, str(in_bundle))
    if launcher is None:
        fix = f"Add the folder that holds {app.name}'s `{app.program}` to PATH."
        raise FocusBlocked(f"`{app.program}` is not on PATH", fix)
    if not launcher.lower().endswith(".cmd"):
        return launcher
    # A .cmd would hand the folder's name to cmd as code. The program that it starts is in a folder above.
    programs = (folder / app.windows_exe for folder in Path(launcher).parents[:4])
    return str(next((program for program in programs if program.is_file()), launcher))
