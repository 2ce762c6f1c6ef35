"""When you last typed into a session's terminal. What you typed is never read. Times are Unix seconds.

The mod tells that itself. Elsewhere it is the terminal device's access time, which moves when its program
reads input, and on Linux only once in each 8 s.
"""

import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence, Set

from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.base.processes import terminal_device_of, variables_of
from ringdeck.base.programs import output_of
from ringdeck.model.session import Keyboard

# A terminal that a press leaves tells its program so, which then counts as no input.
_PRESS_LASTS = 3.0
# Input that reaches two terminals within this time is their own, such as the news of a dark theme.
_AT_ONCE = 0.5
_ACCESS_TIME_STEP = 8
_TMUX_TIMEOUT = 1.0
_TMUX_QUESTION = (
    *("list-clients", "-F", "client #{client_pid} #{client_created} #{client_activity} #{pane_tty}", ";"),
    *("list-panes", "-a", "-F", "pane #{pane_tty}"),
)


class _Terminal(Struct, frozen=True):
    device: str
    tmux_socket: str  # empty outside tmux


class TerminalInput:
    """Looks at the terminals of some processes, and remembers which pane each tmux key went to."""

    def __init__(self, discount: Callable[[float], None]) -> None:
        """`discount` gets each moment of input that was not yours, and must add it to later `presses`."""
        self._discount = discount
        self._terminals: dict[int, _Terminal | None] = {}
        self._last_keys: dict[str, tuple[int, str | None]] = {}  # by tmux client: when, and in which pane

    def last_input(
        self, wanted: Mapping[int, Keyboard | None], all_pids: Set[int], presses: Sequence[float]
    ) -> dict[int, float]:
        """Return the time of the last input to each wanted process that can tell, or 0 for none."""
        known = self._terminals
        if wanted:
            self._terminals = {pid: known[pid] if pid in known else _terminal_of(pid) for pid in all_pids}
        terminals = {pid: terminal for pid in wanted if (terminal := self._terminals[pid])}
        self._ask_tmux({terminal.tmux_socket for terminal in terminals.values()} - {""}, presses)
        reads = {each.device: _access_time(each.device) for each in self._terminals.values() if each}
        times = {pid: told.used_at for pid, told in wanted.items() if told and told.used_at}
        for pid, terminal in terminals.items():
            read_at = reads[terminal.device]
            if read_at is None:
                continue
            is_from_press = any(press - 1 < read_at < press + _PRESS_LASTS for press in presses)
            if wanted[pid] or is_from_press:
                read_at = 0
            elif sum(abs(other - read_at) < _AT_ONCE for other in reads.values() if other) > 1:
                self._discount(read_at)  # the other terminal will not show it for long
                read_at = 0
            keys = (at for at, pane in self._last_keys.values() if pane == terminal.device)
            times[pid] = max([read_at, times.get(pid, 0), *keys])
        return {pid: at if at <= time.time() else 0 for pid, at in times.items()}  # a clock can be set back

    def _ask_tmux(self, sockets: Collection[str], presses: Sequence[float]) -> None:
        """Note each client's last key. It counts for the pane that is in front when it is first noticed."""
        before = self._last_keys
        self._last_keys = {}
        for socket in sockets:
            clients, panes = _clients_and_panes(socket)
            for client, (at, pane) in clients.items():
                if client in before and before[client][0] == at:
                    self._last_keys[client] = before[client]
                    continue
                was_moved = at < max(presses, default=0) + _PRESS_LASTS
                # A key from before this look may have gone to a pane that was in front then.
                is_doubtful = client not in before and any(
                    _was_read_around(other, at) for other in panes if other != pane
                )
                self._last_keys[client] = (at, None if was_moved or is_doubtful or not at else pane)


def _terminal_of(pid: int) -> _Terminal | None:
    device = terminal_device_of(pid)
    if device is None:
        return None
    return _Terminal(device, variables_of(pid, ["TMUX"]).get("TMUX", "").rsplit(",", 2)[0])


def _access_time(device: str) -> float | None:
    try:
        return os.stat(device).st_atime
    except OSError:
        return None


def _was_read_around(device: str, moment: int) -> bool:
    return (_access_time(device) or 0) // _ACCESS_TIME_STEP == moment // _ACCESS_TIME_STEP


def _clients_and_panes(socket: str) -> tuple[Mapping[str, tuple[int, str]], list[str]]:
    """Return each tmux client's last key (0 for none) and active pane, and the devices of all panes."""
    try:
        answer = output_of(["tmux", "-S", socket, *_TMUX_QUESTION], _TMUX_TIMEOUT)
    except UserError:
        return {}, []
    clients = {}
    panes = []
    for line in answer.splitlines():
        match line.split():
            case ["client", pid, created, active, pane] if active.isdecimal():
                clients[pid] = (0 if active == created else int(active), pane)
            case ["pane", pane]:
                panes.append(pane)
    return clients, panes
