"""`ringdeck preview` draws the deck as a PNG."""

import time
from argparse import Namespace
from pathlib import Path

from PIL import Image

from ringdeck.base.errors import UsageError
from ringdeck.base.log import ProblemLogger
from ringdeck.base.text import plain
from ringdeck.base.workers import Inbox
from ringdeck.board.board import Board, Event
from ringdeck.board.scene import Inputs
from ringdeck.cli.process import long_running, warn_of_ignored_override
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.draw.painter import Painters, RenderCache
from ringdeck.draw.sheet import demo_sheet, draw_sheet
from ringdeck.draw.typeface import Typeface, typeface_for
from ringdeck.loop import Loop
from ringdeck.model.decks import MODELS, DeckModel
from ringdeck.model.devices import Device, slots_of
from ringdeck.model.report import Report
from ringdeck.sources.monitor import Monitor
from ringdeck.surfaces.png import PngSurface, save_png


def main(options: Namespace) -> None:
    if options.demo and options.watch:
        raise UsageError("the demo never changes, so there is nothing to --watch")
    file = ConfigFile(options.config)
    config = file.load()
    typeface = typeface_for(config)
    model = MODELS[options.model]
    path = Path(options.output).absolute()
    if options.demo:
        save_png(demo_sheet(model, typeface), path)
    else:
        warn_of_ignored_override()
        with Monitor(config) as monitor:
            report = monitor.wait_for_report(remotes=not options.watch)
        save_png(_draw_deck_once(report, config, typeface, model), path)
        if not options.watch:
            ProblemLogger().tell([*report.problems, *report.why_empty])
    print(plain(str(path)), flush=True)
    if options.watch:
        _keep_png_current(file, path, model)


def _draw_deck_once(report: Report, config: Config, typeface: Typeface, model: DeckModel) -> Image.Image:
    device = Device("preview", slots_of(model, "preview"))
    painters = Painters(typeface)
    inputs = Inputs(config=config, metrics_for=painters, report=report, devices=(device,))
    pictures, _ = Board(inputs, now=0, wall=time.time()).pictures()
    return draw_sheet(model, RenderCache().paint([device], pictures, painters)[device.id])


def _keep_png_current(file: ConfigFile, path: Path, model: DeckModel) -> None:
    with long_running(log_file=None):
        inbox: Inbox[Event] = Inbox()
        Loop(file, PngSurface(inbox, path, model), inbox, notifies=False).run()
