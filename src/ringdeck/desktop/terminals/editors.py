"""VS Code and its forks, which raise the window that has a folder open when asked to open it again."""

import os
import re
import time
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from ringdeck.base.processes import arguments_of
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.method import Blocked, Method
from ringdeck.desktop.terminals.place import Place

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


class Workspace(Struct, frozen=True):
    """An editor's window. It also crosses ssh, so it names no program to run."""

    fork: str | None
    folder: str
    conversation: str | None = None
    is_served: bool = False  # its window is on another machine
    wsl_distro: str | None = None


def editor(place: Place) -> Method | None:
    workspace = workspace_of(place)
    if workspace is None or workspace.is_served:
        return None
    return _opening(workspace, place, workspace.folder)


def remote_editor(workspace: Workspace, host: str) -> Method:
    authority = f"wsl+{workspace.wsl_distro}" if workspace.wsl_distro else f"ssh-remote+{host}"
    address = f"vscode-remote://{quote(authority, safe='+@')}/{quote(workspace.folder.lstrip('/'))}"
    return _opening(workspace, Place(os.getpid(), {}), "--folder-uri", address)


def workspace_of(place: Place) -> Workspace | None:
    if not (place.is_in_editor and place.folder and os.path.isabs(place.folder)):
        return None
    # The extension has no such variable, but runs a `claude` from among the editor's files.
    path = place.variables.get("VSCODE_GIT_ASKPASS_NODE") or "".join(arguments_of(place.pid)[:1])
    path = path.removeprefix(str(Path.home())).casefold()
    return Workspace(
        fork=next((word for word in _FORKS if word in path), None),
        # The extension starts a session in the window's own folder; a terminal may have gone below it.
        folder=place.folder if place.conversation else _project_of(place.folder),
        conversation=place.conversation,
        is_served=bool(_SERVER_FOLDER.search(path)),
        wsl_distro=place.variables.get("WSL_DISTRO_NAME"),
    )


def _project_of(folder: str) -> str:
    """A guess at the window's folder. Claude Code's `ide/*.lock` would tell, but it holds a secret."""
    start = Path(_WORKTREES.split(folder)[0])
    # A home folder under git is somebody's dotfiles.
    roots = (root for root in (start, *start.parents) if root != Path.home())
    return str(next((root for root in roots if os.path.exists(root / ".git")), start))


def _opening(workspace: Workspace, place: Place, *arguments: str) -> Method:
    app = _FORKS.get(workspace.fork or "", VS_CODE)
    launcher = _launcher_of(app)

    def call() -> None:
        place.run(launcher, *arguments)
        if workspace.conversation:
            time.sleep(WINDOW_DELAY)
            session = quote(workspace.conversation, safe="")
            place.run(launcher, "--open-url", f"{app.scheme}://anthropic.claude-code/open?session={session}")

    return Method(app.name, call)


def _launcher_of(app: Editor) -> str:
    in_bundle = APPLICATIONS / app.macos_app / "Contents/Resources/app/bin"
    launcher = find_program(app.program) or find_program(app.program, str(in_bundle))
    if launcher is None:
        fix = f"Add the folder that holds {app.name}'s `{app.program}` to PATH."
        raise Blocked(f"`{app.program}` is not on PATH", fix)
    if not launcher.lower().endswith(".cmd"):
        return launcher
    # A .cmd would hand the folder's name to cmd as code. The program that it starts is in a folder above.
    programs = (folder / app.windows_exe for folder in Path(launcher).parents[:4])
    return str(next((program for program in programs if program.is_file()), launcher))
