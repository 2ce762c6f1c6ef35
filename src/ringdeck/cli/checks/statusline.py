"""Whether the status line route is installed, and runs."""

from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.errors import Failure
from ringdeck.cli.checks.finding import Finding
from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.sources.claude.folders import claude_dirs
from ringdeck.sources.claude.statusline.install import is_installed


def check_statusline(report: Report, config: Config) -> Iterator[Finding]:
    for claude_dir in claude_dirs(config.claude_dirs):
        yield from _check_folder(claude_dir)


def _check_folder(claude_dir: Path) -> Iterator[Finding]:
    try:
        if is_installed(claude_dir):
            yield Finding("ok", "the status line route is installed")
        else:
            yield Finding(
                "warn", "the status line route is not installed", "Run `ringdeck statusline install`."
            )
    except Failure as failure:
        yield Finding("FAIL", str(failure).removesuffix(" Nothing was changed."), "Mend that file.")
