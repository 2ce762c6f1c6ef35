"""The sessions as a table. Every cell is a Text, so nothing in a name is read as markup."""

import time
from collections.abc import Iterator, Sequence

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from ringdeck.base.text import plain
from ringdeck.board import describe
from ringdeck.board.clock import Clock
from ringdeck.board.faces import Tone
from ringdeck.board.names import Namer, names_in_status
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.model.session import Session, State
from ringdeck.model.usage import Usage

_BAR = 10
_UNWRAPPED = 10_000
_HEADINGS = ("session", "state", "", "", "used", "tokens", "model", "source")
_TONES = {Tone.CALM: "green", Tone.AMBER: "yellow", Tone.RED: "red", Tone.GUESS: "dim", None: "dim"}
_STATES = {State.WAITING: "bold blue", State.ERROR: "red", State.WORKING: "cyan"}


def console() -> Console:
    terminal = Console()
    return terminal if terminal.is_terminal else Console(width=_UNWRAPPED)


def print_table(report: Report, config: Config) -> None:
    console().print(table_of(report, config, Namer(), Clock(time.time())))


def table_of(
    report: Report, config: Config, namer: Namer, clock: Clock, most_rows: int | None = None
) -> Group:
    names = names_in_status(report.sessions, config, namer)
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in _HEADINGS:
        is_number = heading in ("used", "tokens")
        table.add_column(heading, justify="right" if is_number else "left", no_wrap=heading != "session")
    notes: dict[str, list[str]] = {}
    shown = report.sessions[:most_rows]
    for session in shown:
        name = names[session.key]
        table.add_row(Text(plain(name), "bold", overflow="fold"), *_cells(session, config, clock))
        if session.reading.note:
            notes.setdefault(session.reading.note, []).append(name)
    footer = [f"and {len(report.sessions) - len(shown)} more"] if len(shown) < len(report.sessions) else []
    footer += [f"{', '.join(noted)} – {note}" for note, noted in notes.items()]
    return Group(
        *([table] if shown else []),
        *(Text(plain(line), "dim") for line in footer),
        *(Text(plain(line)) for line in _usage_lines(report.usage, clock)),
    )


def _cells(session: Session, config: Config, clock: Clock) -> list[Text]:
    ring = describe.ring_of(session, config)
    detail = describe.detail_of(session)
    filled = (ring.fill * _BAR + 50) // 100
    bar = "█" * filled + "░" * (_BAR - filled) if ring.is_measured else "·" * _BAR
    unmeasured = "?" if ring.tone is Tone.GUESS else "–"
    style = _STATES.get(session.state, "")
    return [
        Text("stale" if session.stale else session.state, style),
        Text(describe.caption_of(session, describe.state_of(session, config), clock), style),
        Text(bar, _TONES[ring.tone]),
        Text(f"{ring.text}%" if ring.is_measured else unmeasured, _TONES[ring.tone]),
        Text(detail.tokens),
        Text(plain(detail.model)),
        Text(session.reading.window_source, "dim"),
    ]


def _usage_lines(usages: Sequence[Usage], clock: Clock) -> Iterator[str]:
    for usage in usages:
        parts = [
            f"{label} {window.pct_used}%, resets in {clock.until(window.resets_at)}"
            for label, window in describe.windows_of(usage, clock).items()
            if window
        ]
        if parts:
            whose = f" of {usage.claude_dir}" if len(usages) > 1 else ""
            yield f"Plan usage{whose}: {' · '.join(filter(None, [*parts, describe.age_of(usage, clock)]))}"
