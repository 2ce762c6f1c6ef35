"""`ringdeck run` draws the rings on the decks until it is stopped."""

import contextlib
import sys
from argparse import Namespace

from ringdeck.base.files import state_folder
from ringdeck.base.log import log_path
from ringdeck.base.workers import Inbox
from ringdeck.board.board import Event
from ringdeck.cli.process import long_running, warn_of_ignored_override
from ringdeck.config.file import ConfigFile
from ringdeck.draw.typeface import typeface_for
from ringdeck.loop import Loop
from ringdeck.surfaces.hid.surface import UsbSurface


def main(options: Namespace) -> None:
    file = ConfigFile(options.config)
    typeface_for(file.load())  # only at the start is a broken config fatal
    with long_running(log_path("run")), contextlib.ExitStack() as terminal:
        warn_of_ignored_override()
        inbox: Inbox[Event] = Inbox()
        decks = UsbSurface(inbox, options.deck, state_folder() / "preview.png")
        loop = Loop(file, decks, inbox)
        if sys.stdout.isatty():
            from ringdeck.cli.table import live_table  # a service has no need of rich

            loop.run(terminal.enter_context(live_table()))
        else:
            loop.run()
        if decks.failure:
            raise decks.failure
