"""`ringdeck statusline`, and its `install` and `uninstall`."""

import logging
import sys
from argparse import Namespace

from ringdeck.base.errors import UsageError, UserError, reason
from ringdeck.cli.context import one_line
from ringdeck.cli.installing import config_or_defaults, install_everywhere, uninstall_everywhere
from ringdeck.cli.relay import relay
from ringdeck.config.values import Config
from ringdeck.install.statusline import install, uninstall
from ringdeck.sources.claude.library import read_session
from ringdeck.sources.claude.payload import LARGEST_PAYLOAD, Payload, told_by_shell

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    if options.user_command:
        return relay(options.user_command)
    if options.action == "install":
        return install_everywhere("the status line", install, options)
    if options.action == "uninstall":
        return uninstall_everywhere(uninstall, options)
    return _print_gauge(config_or_defaults(options))


def _print_gauge(config: Config) -> int:
    if sys.stdin.isatty():
        raise UsageError("Claude Code runs this command. To set that up: `ringdeck statusline install`")
    try:
        payload = Payload(sys.stdin.buffer.read(LARGEST_PAYLOAD + 1), told_by_shell())
    except ValueError as error:
        raise UserError(str(error)) from None
    try:
        payload.save()
    except (OSError, UserError) as error:
        log.warning("no snapshot was saved: %s", reason(error))
    print(one_line(read_session(config, payload.transcript, payload.session_id)))
    return 0
