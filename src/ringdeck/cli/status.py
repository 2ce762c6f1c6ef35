"""`ringdeck status`."""

import logging
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Iterator

from ringdeck.base.log import News
from ringdeck.cli.override import mention_ignored_override
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.sources.monitor import POLL, Monitor
from ringdeck.sources.remote import wire
from ringdeck.sources.remote.link import HEARTBEAT

log = logging.getLogger(__name__)


def main(options: Namespace) -> None:
    file = ConfigFile(options.config)
    config = file.load()
    mention_ignored_override()
    # Leaving by the same door as Ctrl-C also ends the links.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Monitor(config) as monitor:
        reports = _watch(monitor, file, config) if options.watch else iter([(monitor.settled(), config)])
        if options.json:
            for report, _ in reports:
                sys.stdout.buffer.write(wire.encode(report) + b"\n")
                sys.stdout.buffer.flush()
            return
        from ringdeck.cli.table import live_table  # JSON has no need of rich

        news = News()
        with live_table() as show:
            for report, config in reports:
                news.tell([*report.problems, *report.why_empty])
                show(report, config)


def _watch(monitor: Monitor, file: ConfigFile, config: Config) -> Iterator[tuple[Report, Config]]:
    """At each change, and as a sign of life in between."""
    report = monitor.settled(remotes=False)
    while True:
        yield report, config
        shown, due = report, time.monotonic() + HEARTBEAT
        while report is shown and time.monotonic() < due:
            time.sleep(POLL)
            if file.changed():
                try:
                    monitor.configure(config := file.load())
                except ConfigError as error:
                    log.warning(f"Keeping the old config. {error}")
            report = monitor.report(time.monotonic())
