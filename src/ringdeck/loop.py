"""The loop gathers what the sources know, lets the board decide, paints, and hands the pictures over.

Its thread waits only on its inbox. Every file, process, device and log has a thread of its own.
"""

import contextlib
import logging
import sys
import time
from collections.abc import Callable

from ringdeck.base.log import ProblemLogger
from ringdeck.base.stopping import on_stop_request
from ringdeck.base.workers import Inbox
from ringdeck.board.board import Board, Event
from ringdeck.board.scene import Inputs
from ringdeck.board.views.layout import can_show_menu, can_show_request
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.desktop import actions
from ringdeck.draw.painter import Painters, RenderCache
from ringdeck.draw.typeface import bundled
from ringdeck.link.listener import Listener
from ringdeck.model.actions import Action, ActionEnded, Focus, Run
from ringdeck.model.devices import Device
from ringdeck.model.faces import Picture
from ringdeck.model.focus import Reach
from ringdeck.model.report import Report
from ringdeck.sources.config import ConfigSource
from ringdeck.sources.lock.source import ScreenLock
from ringdeck.sources.monitor import Monitor
from ringdeck.surfaces.surface import Frame, Surface

log = logging.getLogger(__name__)

# What is stuck wakes nobody. And only on Linux is a signal sure to end the wait.
_LONGEST_WAIT = 10.0 if sys.platform == "linux" else 1.0


class Loop:
    """The main loop joins the sources, the board and one surface."""

    def __init__(
        self, config_file: ConfigFile, surface: Surface, inbox: Inbox[Event], notifies: bool = True
    ) -> None:
        self._notifies = notifies
        self._configs = ConfigSource(config_file, inbox.wake)
        self._surface = surface
        self._inbox = inbox
        self._loaded = self._configs.loaded
        self._monitor = Monitor(self._loaded.config, inbox.wake)
        self._lock = ScreenLock(inbox.wake)
        self._listener = Listener(inbox.post, inbox.wake)
        self._could_answer = False
        self._could_act = False
        self._painters = Painters(self._loaded.typeface or bundled())
        self._render_cache = RenderCache()
        self._problem_logger = ProblemLogger()
        self._shown: object = None
        self._stopping = False
        on_stop_request(self._stop)
        bundled()  # read before the loop starts
        surface.configure(self._loaded.config)

    def run(self, on_report: Callable[[Report, Config], None] = lambda *_: None) -> None:
        """Turn until stopped, or until the surface ends. However that comes about, clear the keys."""
        board = Board(self._gather_inputs(time.monotonic()), time.monotonic(), time.time())
        with contextlib.ExitStack() as ending:
            ending.enter_context(self._monitor)
            ending.callback(self._configs.close)
            ending.callback(self._lock.close)
            ending.callback(self._listener.close)
            ending.callback(self._surface.close)
            while not (self._stopping or self._surface.has_ended):
                # Events first: whatever happened before a press is then known when the press is judged.
                events = self._inbox.take()
                now = time.monotonic()
                inputs = self._gather_inputs(now)
                board.update(inputs, now, time.time())
                for event in events:
                    _log_event(event)
                    self._take_back_failed_press(event)
                    if action := board.handle(event):
                        self._start_action(action)
                    # A press changes who is next, which the very next press must know.
                    inputs = self._gather_inputs(now)
                    board.update(inputs, now, time.time())
                board.advance()
                pictures, changes_at = board.pictures()
                self._paint_and_show(pictures, inputs)
                self._notify(board)
                self._listen_if_of_use(inputs.devices)
                self._log_problems(board, inputs.report)
                on_report(self._monitor.report(now), inputs.config)
                self._inbox.wait(min(_LONGEST_WAIT, changes_at - time.monotonic()))

    def _stop(self) -> None:
        self._stopping = True
        self._inbox.wake()

    def _gather_inputs(self, now: float) -> Inputs:
        loaded = self._configs.loaded
        if loaded is not self._loaded:
            self._loaded = loaded
            self._painters = Painters(loaded.typeface or bundled())
            self._monitor.configure(loaded.config)
            self._surface.configure(loaded.config)
        devices = self._surface.devices
        report = self._monitor.report(now)
        return Inputs(
            config=loaded.config,
            config_error=loaded.error,
            metrics_for=self._painters,
            report=report.without_conversation() if any(each.is_stored for each in devices) else report,
            linked=self._listener.linked,
            devices=devices,
            is_locked=self._lock.is_locked,
        )

    def _start_action(self, action: Action) -> None:
        if isinstance(action, Focus | Run):
            if action.session:
                self._monitor.seen.note_press(action.session)
            actions.start_press(action, self._loaded.config, self._inbox.post)
        else:
            log.debug("%s", action)
            self._lock.if_still_unlocked(lambda: self._listener.send(action))

    def _take_back_failed_press(self, event: Event) -> None:
        if isinstance(event, ActionEnded) and event.action.session and event.outcome.reach is Reach.NOT_THERE:
            self._monitor.seen.note_miss(event.action.session)

    def _notify(self, board: Board) -> None:
        command = self._loaded.config.notify
        for notice in board.take_notifications():
            if command and self._notifies:
                actions.start_notification(notice, command)

    def _listen_if_of_use(self, devices: tuple[Device, ...]) -> None:
        """Listen to the agents while a view could open, also on another page of the app."""
        has_other_pages = self._surface.has_other_pages
        self._could_answer &= has_other_pages
        self._could_answer |= any(map(can_show_request, devices))
        self._could_act &= has_other_pages
        self._could_act |= any(map(can_show_menu, devices))
        self._listener.listen(can_answer=self._could_answer, can_act=self._could_act)

    def _paint_and_show(self, pictures: dict[str, Picture], inputs: Inputs) -> None:
        shown = pictures, inputs.devices, inputs.metrics_for
        if shown == self._shown:
            return  # most replies change no percentage that is in sight
        self._shown = shown
        images = self._render_cache.paint(inputs.devices, pictures, self._painters)
        self._surface.show(
            {
                device: Frame(images[device], picture.brightness, picture.has_pages, picture.view)
                for device, picture in pictures.items()
            }
        )

    def _log_problems(self, board: Board, report: Report) -> None:
        ours = (*self._configs.problems, *self._surface.problems, *self._listener.problems, *board.problems)
        self._problem_logger.tell((*ours, *report.problems, *report.why_empty))


def _log_event(event: Event) -> None:
    """Log an event. A press that did not get there is a warning, which says why."""
    if not isinstance(event, ActionEnded):
        log.debug("%s", event)
        return
    name = event.action.session.name if event.action.session else "A button"
    if obstacle := event.outcome.obstacle:
        log.warning("%s: %s.", name, obstacle.cause)
    log.debug("The press on %s ended %s.", name, event.outcome.reach)
