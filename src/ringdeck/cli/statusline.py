"""`ringdeck statusline` saves the payload on stdin, and prints a gauge for Claude Code's status line."""

import logging
import sys
from argparse import Namespace

from ringdeck.base.errors import UsageError, UserError, reason
from ringdeck.cli.context import gauge_line
from ringdeck.cli.relay import relay
from ringdeck.config.file import ConfigFile
from ringdeck.library import read_session
from ringdeck.sources.claude.payload import LARGEST_PAYLOAD, Payload, time_noted_by_shell

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    if options.user_command:
        return relay(options.user_command)
    config = ConfigFile(options.config).load_or_defaults()
    if sys.stdin.isatty():
        raise UsageError("Claude Code runs this command. To set that up: `ringdeck statusline install`")
    try:
        payload = Payload(sys.stdin.buffer.read(LARGEST_PAYLOAD + 1), time_noted_by_shell())
    except ValueError as error:
        raise UserError(str(error)) from error
    try:
        payload.save()
    except (OSError, UserError) as error:
        log.warning("no snapshot was saved: %s", reason(error))
    print(gauge_line(read_session(config, payload.transcript, payload.session_id)))
    return 0
