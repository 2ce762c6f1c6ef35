"""Which terminal shows each of Codex's threads, and how sure that is."""

from collections import Counter
from collections.abc import Mapping

from msgspec import Struct

from ringdeck.sources.codex.processes import CodexProcess


class Terminal(Struct, frozen=True):
    pid: int | None = None
    is_shared: bool = False  # it may be showing another thread
    is_closed: bool = False  # every terminal that is left has a thread of its own


def terminals_in_daemon(
    folders: Mapping[str, str | None], loaded_by: Mapping[str, int], running: tuple[CodexProcess, ...]
) -> dict[str, Terminal]:
    """Return the terminal of each root thread in the daemon.

    `folders` has each one's folder, or None before its first prompt. `loaded_by` has the pids that the
    daemon has told, and the other threads go to the one terminal in their folder, if there is just one.
    """
    pids = {process.pid for process in running}
    linked = {thread: pid for thread, pid in loaded_by.items() if pid in pids}
    threads_of = Counter(linked.values())
    found = {thread: Terminal(pid, threads_of[pid] > 1) for thread, pid in linked.items()}

    unlinked = {thread: folder for thread, folder in folders.items() if thread not in linked}
    free = [process for process in running if process.pid not in threads_of]
    threads_in = Counter(unlinked.values())
    is_any_spare = any(process.cwd not in threads_in for process in free)
    for thread, folder in unlinked.items():
        candidates = [process.pid for process in free if process.cwd == folder]
        if len(candidates) == 1:
            is_sure = threads_in[folder] == 1 and len(unlinked) <= len(free) and thread not in loaded_by
            found[thread] = Terminal(candidates[0], is_shared=not is_sure)
        else:
            found[thread] = Terminal(is_closed=not (candidates or is_any_spare))
    return found
