"""A table that stays current, drawn by a thread of its own: Ctrl-S stops that thread and nothing else."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from rich.live import Live

from ringdeck.base.workers import Worker
from ringdeck.board.clock import Clock
from ringdeck.board.names import Namer
from ringdeck.cli.table import console, table_of
from ringdeck.config.values import Config
from ringdeck.model.report import Report

# A table takes rich a millisecond a row, so a large one rests for longer.
_REST_PER_WORK = 100
_LONGEST_REST = 2.0
_ROWS_FOR_FOOTER = 4
_LAST_WORDS = 1.0  # seconds


class _LiveTable:
    def __init__(self) -> None:
        self._newest: tuple[Report, Config] | None = None
        self._live = Live(console=console(), auto_refresh=False, redirect_stdout=False)
        self._namer = Namer()
        self._rests_until = -math.inf
        self.worker = Worker("table", self._draw, last_step=self._live.stop)

    def show(self, report: Report, config: Config) -> None:
        if self._newest != (report, config):
            self._newest = report, config
            self.worker.wake()

    def _draw(self) -> float:
        if self._newest is None:
            return math.inf
        if (rest := self._rests_until - time.monotonic()) > 0:
            return rest
        began = time.thread_time()
        clock = Clock(time.time())
        width, height = self._live.console.size
        size = width, max(1, height - _ROWS_FOR_FOOTER)
        self._live.start()
        self._live.update(table_of(*self._newest, self._namer, clock, size), refresh=True)
        self._rests_until = time.monotonic() + min(
            _LONGEST_REST, _REST_PER_WORK * (time.thread_time() - began)
        )
        return clock.changes_in


@contextlib.contextmanager
def live_table() -> Iterator[Callable[[Report, Config], None]]:
    """A function that takes the newest report, and never waits."""
    table = _LiveTable()
    table.worker.start()
    try:
        yield table.show
    finally:
        table.worker.stop()
        table.worker.join(_LAST_WORDS)
