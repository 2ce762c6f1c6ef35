"""`ringdeck status` lists every session, once or at each change."""

import signal
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from functools import partial

from ringdeck.base.deadline import call_with_timeout
from ringdeck.base.log import ProblemLogger
from ringdeck.base.workers import Wakeup
from ringdeck.cli.process import warn_of_ignored_override
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.sources.config import ConfigSource
from ringdeck.sources.monitor import Monitor
from ringdeck.sources.remote import wire
from ringdeck.sources.remote.connection import HEARTBEAT

_POLL_INTERVAL = 1.0


def main(options: Namespace) -> None:
    file = call_with_timeout("the config", lambda: ConfigFile(options.config))
    config = file.load()
    warn_of_ignored_override()
    # Ending as at Ctrl-C also ends the connections to remotes.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    in_place = options.watch and sys.stdout.isatty()
    show = _print_json if options.json else partial(_print_tables, in_place=in_place)
    if not options.watch:
        with Monitor(config) as monitor:
            show([(monitor.wait_for_report(), config)])
        return
    wakeup = Wakeup()
    with (
        closing(ConfigSource(file, wakeup.wake, draws=False)) as source,
        Monitor(config, wakeup.wake) as monitor,
    ):
        show(_reports_to_print(monitor, source, wakeup))


def _print_json(reports: Iterable[tuple[Report, Config]]) -> None:
    for report, _ in reports:
        sys.stdout.buffer.write(wire.encode(report) + b"\n")
        sys.stdout.buffer.flush()


def _print_tables(reports: Iterable[tuple[Report, Config]], in_place: bool) -> None:
    # JSON has no need of rich.
    from ringdeck.cli.table import live_table, print_table

    problem_log = ProblemLogger()
    with live_table() if in_place else nullcontext(print_table) as show:
        for report, config in reports:
            problem_log.tell([*report.problems, *report.why_empty])
            show(report, config)


def _reports_to_print(
    monitor: Monitor, source: ConfigSource, wakeup: Wakeup
) -> Iterator[tuple[Report, Config]]:
    """Yield a report at each change, and in between so that a reader knows the connection is alive."""
    monitor.wait_for_report(remotes=False)
    problem_log = ProblemLogger()
    printed = None
    due_at = 0.0
    while True:
        now = time.monotonic()
        problem_log.tell(source.problems)
        config = source.loaded.config
        monitor.configure(config)
        report = monitor.report(now)
        if (report, config) != printed or now >= due_at:
            printed = report, config
            due_at = now + HEARTBEAT
            yield report, config
        wakeup.wait(min(_POLL_INTERVAL, due_at - time.monotonic()))
