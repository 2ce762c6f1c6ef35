"""The table of sessions. Every cell is a Text, so nothing in a name is read as markup."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ringdeck.base.text import plain
from ringdeck.base.workers import Worker
from ringdeck.board.text import describe
from ringdeck.board.text.describe import SpanFormatter
from ringdeck.board.text.names import Namer, names_in_status
from ringdeck.config.values import Config
from ringdeck.model.faces import Tone
from ringdeck.model.report import Report
from ringdeck.model.session import CLAUDE, Session, State

_BAR = 10
_UNWRAPPED = 10_000
_HEADINGS = {
    "session": "session",
    "agent": "agent",
    "state": "state",
    "why": "",
    "bar": "",
    "used": "used",
    "tokens": "tokens",
    "cache": "cache",
    "model": "model",
    "source": "source",
}
# The first to go in a narrow terminal comes first.
_DISPENSABLE = ("source", "cache", "bar", "model", "tokens")
_GAP = 2
_TONES = {Tone.CALM: "green", Tone.AMBER: "yellow", Tone.RED: "red", Tone.GUESS: "dim", None: "dim"}
_STATES = {State.WAITING: "bold blue", State.ERROR: "red", State.WORKING: "cyan"}

# A table takes rich a millisecond a row, so a large one rests for longer.
_REST_PER_WORK = 100
_LONGEST_REST = 2.0
_ROWS_FOR_FOOTER = 4
_STOP_TIMEOUT = 1.0  # seconds


def console() -> Console:
    """Return a rich console for stdout, which wraps no line unless that is a terminal."""
    terminal = Console()
    return terminal if terminal.is_terminal else Console(width=_UNWRAPPED)


def print_table(report: Report, config: Config) -> None:
    terminal = console()
    terminal.print(table_of(report, config, Namer(), SpanFormatter(time.time()), (terminal.width, None)))


def table_of(
    report: Report, config: Config, namer: Namer, spans: SpanFormatter, size: tuple[int, int | None]
) -> Group:
    """Build the table with its footer. `size` is the terminal's width, and the most rows to show."""
    width, most_rows = size
    names = names_in_status(report.sessions, config, namer)
    shown = report.sessions[:most_rows]
    rows = [_session_row(session, names[session.key], config, spans) for session in shown]
    columns = _columns_that_fit(rows, width)
    table = Table(box=None, pad_edge=False, header_style="dim")
    for column in columns:
        is_number = column in ("used", "tokens")
        table.add_column(
            _HEADINGS[column], justify="right" if is_number else "left", no_wrap=column != "session"
        )
    for row in rows:
        table.add_row(*(row[column] for column in columns))
    notes: dict[str, list[str]] = {}
    for session in shown:
        if session.reading.note:
            notes.setdefault(session.reading.note, []).append(names[session.key])
    footer = [f"and {len(report.sessions) - len(shown)} more"] if len(shown) < len(report.sessions) else []
    footer += [f"{', '.join(noted)} – {note}" for note, noted in notes.items()]
    return Group(
        *([table] if shown else []),
        *(Text(plain(line), "dim") for line in footer),
        *(Text(plain(line)) for line in _usage_lines(report, spans)),
    )


def _columns_that_fit(rows: Sequence[dict[str, Text]], width: int) -> list[str]:
    widths = {
        column: max([len(heading), *(row[column].cell_len for row in rows)])
        for column, heading in _HEADINGS.items()
    }
    if all(row["agent"].plain == CLAUDE for row in rows):
        del widths["agent"]
    if not any(row["cache"] for row in rows):
        del widths["cache"]
    widths = {column: needed for column, needed in widths.items() if needed}
    for column in _DISPENSABLE:
        if sum(widths.values()) + _GAP * (len(widths) - 1) > width:
            widths.pop(column, None)
    return list(widths)


def _session_row(session: Session, name: str, config: Config, spans: SpanFormatter) -> dict[str, Text]:
    ring = describe.ring_of(session, config)
    detail = describe.detail_of(session)
    filled = (ring.fill * _BAR + 50) // 100
    bar = "█" * filled + "░" * (_BAR - filled) if ring.is_measured else "·" * _BAR
    unmeasured = "?" if ring.tone is Tone.GUESS else "–"
    style = _STATES.get(session.state, "")
    return {
        "session": Text(plain(name), "bold", overflow="fold"),
        "agent": Text(plain(session.agent)),
        "state": Text("stale" if session.stale else session.state, style),
        "why": Text(plain(_caption(session, spans)), style),
        "bar": Text(bar, _TONES[ring.tone]),
        "used": Text(f"{ring.text}%" if ring.is_measured else unmeasured, _TONES[ring.tone]),
        "tokens": Text(detail.tokens),
        "cache": Text(describe.cache_words(session.reading, spans), "dim"),
        "model": Text(plain(detail.model)),
        "source": Text(session.reading.window_source, "dim"),
    }


def _caption(session: Session, spans: SpanFormatter) -> str:
    """Return what the session's key says, less what the state's own column does."""
    return describe.caption_of(session, spans).removeprefix(State.WORKING).strip()


def _usage_lines(report: Report, spans: SpanFormatter) -> Iterator[str]:
    for usage in (*report.usage, *report.agent_usage):
        parts = []
        for length, period in describe.periods_of(usage, spans).items():
            if period:
                label = describe.period_label(length)
                share = f"{label} {period.pct_used}%, resets in {spans.until(period.resets_at)}"
                age = describe.age_of(period, spans)
                parts.append(f"{share}, {age}" if age else share)
        if parts:
            is_only_plan = len(report.usage) == 1 and not report.agent_usage
            whose = "" if is_only_plan else f" of {usage.claude_dir or usage.agent}"
            yield f"Plan usage{whose}: {' · '.join(parts)}"


class _LiveTable:
    """Redraws the table in place. The caller's thread sets `_newest`, and the worker owns the rest."""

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
        """Draw the newest report unless it is too soon, and return the seconds until the next drawing."""
        if self._newest is None:
            return math.inf
        if (rest := self._rests_until - time.monotonic()) > 0:
            return rest
        began = time.thread_time()
        spans = SpanFormatter(time.time())
        width, height = self._live.console.size
        size = width, max(1, height - _ROWS_FOR_FOOTER)
        self._live.start()
        self._live.update(table_of(*self._newest, self._namer, spans, size), refresh=True)
        self._rests_until = time.monotonic() + min(
            _LONGEST_REST, _REST_PER_WORK * (time.thread_time() - began)
        )
        return spans.changes_in


@contextlib.contextmanager
def live_table() -> Iterator[Callable[[Report, Config], None]]:
    """Keep a table on the terminal, and yield a function that takes the newest report and never waits."""
    table = _LiveTable()
    table.worker.start()
    try:
        yield table.show
    finally:
        table.worker.stop()
        table.worker.join(_STOP_TIMEOUT)
