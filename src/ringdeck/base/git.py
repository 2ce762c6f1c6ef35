"""A folder's repository and branch, from git's own files. No `git` is run."""

import os
from pathlib import Path

from msgspec import Struct

from ringdeck.base.deadline import folder_answers
from ringdeck.base.files import read_small
from ringdeck.base.watched import CachedFile

_BRANCH = "ref: refs/heads/"
# With the reftable format, HEAD always holds this.
_IN_REFTABLE = _BRANCH + ".invalid"
_LONGEST_BRANCH = 1000


class Checkout(Struct, frozen=True):
    root: Path
    git_dir: Path

    @property
    def main_root(self) -> Path:
        """Return the folder of the main checkout, also for a linked worktree."""
        is_linked = self.git_dir.parts[-3:-1] == (".git", "worktrees")
        return self.git_dir.parents[2] if is_linked else self.root


def git_checkout_of(folder: Path) -> Checkout | None:
    root = next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)
    if root is None:
        return None
    try:
        # In a worktree or a submodule, .git is a file that names the real folder.
        git_dir = _decode_and_strip(read_small(root / ".git")).removeprefix("gitdir:").strip()
    except OSError:
        git_dir = ".git"
    return Checkout(root, Path(os.path.normpath(root / git_dir.replace("\0", ""))))


class BranchReader:
    """Follows the branch of a session whose folder may change. Outside a repository it awaits `git init`."""

    def __init__(self) -> None:
        self._folder: str | None = None
        self._head: CachedFile[str] | None = None

    @property
    def paths(self) -> list[Path]:
        return [self._head.path] if self._head else []

    def branch_in(self, folder: str | None, fallback: str | None = None) -> str | None:
        """Return the branch, None while HEAD is detached, and `fallback` where git's file does not tell."""
        if folder and not folder_answers(folder):
            return fallback
        if folder != self._folder:
            self._head = _head_of(Path(folder)) if folder and os.path.isabs(folder) else None
            self._folder = folder
        elif self._head:
            self._head.refresh()
        head = self._head.value if self._head else None
        if not head or head == _IN_REFTABLE:
            return fallback
        return head.removeprefix(_BRANCH)[:_LONGEST_BRANCH] if head.startswith(_BRANCH) else None


def _head_of(folder: Path) -> CachedFile[str]:
    checkout = git_checkout_of(folder)
    return CachedFile((checkout.git_dir if checkout else folder / ".git") / "HEAD", _decode_and_strip)


def _decode_and_strip(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").strip()
