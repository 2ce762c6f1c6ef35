"""`ringdeck run`."""

import sys
from argparse import Namespace

from ringdeck.base.files import state_folder
from ringdeck.cli.override import mention_ignored_override
from ringdeck.config.file import ConfigFile
from ringdeck.loop import Events, Loop
from ringdeck.surfaces.hid.outputs import DeckOutput


def main(options: Namespace) -> None:
    events = Events()
    loop = Loop(
        ConfigFile(options.config),
        DeckOutput(state_folder() / "preview.png", next(iter(options.deck), None), events.put),
        events,
    )
    mention_ignored_override()
    if sys.stdout.isatty():
        from ringdeck.cli.table import live_table  # a service has no need of rich

        with live_table() as show:
            loop.run(show)
    else:
        loop.run()
