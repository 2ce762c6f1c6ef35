"""`ringdeck doctor`."""

from argparse import Namespace
from collections.abc import Iterator

from rich.text import Text

from ringdeck.base.deadline import call_with_timeout
from ringdeck.base.log import log_path
from ringdeck.base.text import plain
from ringdeck.cli.checks import Finding
from ringdeck.cli.checks.answers import check_answers
from ringdeck.cli.checks.config import check_config
from ringdeck.cli.checks.decks import check_decks
from ringdeck.cli.checks.plugin import check_plugin
from ringdeck.cli.checks.presses import check_presses
from ringdeck.cli.checks.sessions import check_claude, check_sessions
from ringdeck.cli.checks.statusline import check_statusline
from ringdeck.cli.config import check as describe_config
from ringdeck.cli.process import run_in_child
from ringdeck.cli.table import console
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.sources.monitor import Monitor

_STYLES = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}


@run_in_child
def main(options: Namespace) -> int:
    terminal = console()
    failed = False
    for finding in _findings(call_with_timeout("the config", lambda: ConfigFile(options.config))):
        failed |= finding.level == "FAIL"
        line = Text.assemble((f"{finding.level:<5}", _STYLES[finding.level]), plain(finding.text))
        terminal.print(line, soft_wrap=True)
        if finding.fix:
            terminal.print(Text(f"     {plain(finding.fix)}", "dim"), soft_wrap=True)
    return int(failed)


def _findings(file: ConfigFile) -> Iterator[Finding]:
    try:
        yield Finding("ok", describe_config(file))
        config = file.load()
    except ConfigError as error:
        yield Finding("FAIL", str(error), "Mend it. The checks below use the defaults.")
        config = Config()
    yield from check_claude()
    with Monitor(config) as monitor:
        report = monitor.settled()
        yield from check_sessions(monitor)
    for check in (check_config, check_statusline, check_answers, check_presses, check_plugin):
        yield from check(report, config)
    yield from check_decks(config)
    yield Finding("ok", f"the log of `ringdeck run` is {log_path('run')}")
