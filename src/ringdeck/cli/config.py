"""`ringdeck config init` writes an example config, and `ringdeck config check` checks one."""

import logging
from argparse import Namespace

from ringdeck.base.errors import UserError
from ringdeck.base.text import plain
from ringdeck.cli.checks.config import check_config
from ringdeck.config.file import ConfigFile
from ringdeck.draw.typeface import typeface_for
from ringdeck.install.part import Machine
from ringdeck.install.parts.config import ConfigPart
from ringdeck.model.report import Report

log = logging.getLogger(__name__)


def main(options: Namespace) -> None:
    file = ConfigFile(options.config)
    if options.action == "init":
        _write_example_config(file)
        return
    print(plain(describe_config(file)), flush=True)
    for finding in check_config(Report(), file.load()):
        log.warning("warning: %s. %s", finding.text, finding.fix)


def _write_example_config(file: ConfigFile) -> None:
    if not ConfigPart(file.path.parent, Machine(config_file=file)).install():
        raise UserError(f"{file.path} exists already, and was left as it is.")
    print(plain(str(file.path)), flush=True)  # alone on stdout, for `$EDITOR "$(ringdeck config init)"`
    log.info("Wrote that file, with examples. Edit it: a saved change applies within a second.")


def describe_config(file: ConfigFile) -> str:
    """Say in one sentence that the config is valid or absent, or raise ConfigError."""
    config = file.load()
    typeface_for(config)
    if config.path is None:
        return f"There is no {file.path}, so the defaults apply. `ringdeck config init` writes one."
    return f"{file.path} is valid, with {len(config.rules)} [[key]] and {len(config.remotes)} [[remote]]."
