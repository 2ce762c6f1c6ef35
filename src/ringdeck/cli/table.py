"""The sessions as a table on a terminal."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ringdeck.base.text import plain
from ringdeck.board.describe import detail_of, gauge_of
from ringdeck.board.faces import Tone
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.model.session import Session, State

_BAR = 10
_UNWRAPPED = 10_000
_TONES = {Tone.CALM: "green", Tone.AMBER: "yellow", Tone.RED: "red", Tone.GUESS: "dim", None: "dim"}
_STATES = {State.WAITING: "bold blue", State.ERROR: "red", State.WORKING: "cyan"}


def console() -> Console:
    terminal = Console()
    return terminal if terminal.is_terminal else Console(width=_UNWRAPPED)


def table_of(report: Report, config: Config) -> Group:
    """Every cell is a Text, so nothing in a name is read as markup."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in ("session", "state", "", "used", "tokens", "model", "source"):
        justify_right = heading in ("used", "tokens")
        table.add_column(heading, justify="right" if justify_right else "left", no_wrap=heading != "session")
    notes: dict[str, list[str]] = {}
    for session in report.sessions:
        name = (config.settings_for(session).label or session.name) + (
            f" @{session.host}" if session.host else ""
        )
        table.add_row(Text(plain(name), "bold", overflow="fold"), *_cells(session))
        if session.reading.note:
            notes.setdefault(session.reading.note, []).append(name)
    footnotes = (Text(plain(f"{', '.join(names)} – {note}"), "dim") for note, names in notes.items())
    return Group(table, *footnotes) if report.sessions else Group()


def _cells(session: Session) -> list[Text]:
    gauge, detail = gauge_of(session), detail_of(session)
    measured = gauge.tone not in (None, Tone.GUESS)
    filled = (gauge.fill * _BAR + 50) // 100
    return [
        Text("stale" if session.stale else session.state, _STATES.get(session.state, "")),
        Text("█" * filled + "░" * (_BAR - filled) if measured else "·" * _BAR, _TONES[gauge.tone]),
        Text(gauge.text if measured else "?" if gauge.tone else "–", _TONES[gauge.tone]),
        Text(detail.tokens),
        Text(plain(detail.model)),
        Text(session.reading.window_source, "dim"),
    ]


@contextlib.contextmanager
def live_table() -> Iterator[Callable[[Report, Config], None]]:
    """A function that redraws the table when it has changed: in place on a terminal, else below the last."""
    terminal, shown = console(), None
    with Live(console=terminal, auto_refresh=False, redirect_stdout=False) as live:

        def show(report: Report, config: Config) -> None:
            nonlocal shown
            if shown != (report, config):
                shown = report, config
                if terminal.is_terminal:
                    live.update(table_of(report, config), refresh=True)
                else:
                    terminal.print(table_of(report, config))

        yield show
