"""`ringdeck preview`."""

from argparse import Namespace
from pathlib import Path

from ringdeck.base.errors import UsageError
from ringdeck.base.log import News
from ringdeck.base.text import plain
from ringdeck.board.board import Board
from ringdeck.cli.override import mention_ignored_override
from ringdeck.config.file import ConfigFile
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.typeface import typeface_for
from ringdeck.loop import Events, Loop
from ringdeck.model.decks import MODELS
from ringdeck.sources.monitor import Monitor
from ringdeck.surfaces.hid.outputs import PngOutput
from ringdeck.surfaces.sheet import demo_sheet, save, sheet


def main(options: Namespace) -> None:
    if options.demo and options.watch:
        raise UsageError("the demo never changes, so there is nothing to --watch")
    file, model, path = ConfigFile(options.config), MODELS[options.model], Path(options.output).absolute()
    config = file.load()
    typeface = typeface_for(config)
    if options.demo:
        save(demo_sheet(model, typeface), path)
    else:
        mention_ignored_override()
        with Monitor(config) as monitor:
            report = monitor.settled(remotes=not options.watch)
        board = Board(config, model.key_count, KeyPainter(model.key_size, typeface), now=0)
        board.update(report, now=0)
        save(sheet(board.picture(now=0), model, typeface), path)
        if not options.watch:
            News().tell([*report.problems, *report.why_empty])
    print(plain(str(path)), flush=True)
    if options.watch:
        Loop(file, PngOutput(path, model), Events()).run()
