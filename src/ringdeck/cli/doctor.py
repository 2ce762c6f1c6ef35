"""`ringdeck doctor`."""

from argparse import Namespace
from collections.abc import Iterator

from rich.text import Text

from ringdeck.base.text import plain
from ringdeck.cli.checks.decks import check_decks
from ringdeck.cli.checks.finding import Finding
from ringdeck.cli.checks.presses import check_presses
from ringdeck.cli.checks.sessions import check_claude, check_sessions
from ringdeck.cli.checks.statusline import check_statusline
from ringdeck.cli.config import check as check_config
from ringdeck.cli.table import console
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.sources.monitor import Monitor

_STYLES = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}


def main(options: Namespace) -> int:
    terminal, failed = console(), False
    for finding in _findings(ConfigFile(options.config)):
        failed |= finding.level == "FAIL"
        line = Text.assemble((f"{finding.level:<5}", _STYLES[finding.level]), plain(finding.text))
        terminal.print(line, soft_wrap=True)
        if finding.fix:
            terminal.print(Text(f"     {plain(finding.fix)}", "dim"), soft_wrap=True)
    return int(failed)


def _findings(file: ConfigFile) -> Iterator[Finding]:
    try:
        yield Finding("ok", check_config(file))
        config = file.load()
    except ConfigError as error:
        yield Finding("FAIL", str(error), "Mend it. The checks below use the defaults.")
        config = Config()
    yield from check_claude()
    with Monitor(config) as monitor:
        report = monitor.settled()
        yield from check_sessions(monitor)
    yield from check_statusline(report, config)
    yield from check_presses(report, config)
    yield from check_decks(config)
