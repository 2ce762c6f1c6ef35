"""The polling loop: poll, arrange, draw, send, and wait on one queue."""

import contextlib
import logging
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable

from ringdeck.base.log import News
from ringdeck.board.actions import Failed
from ringdeck.board.board import Board
from ringdeck.board.events import Control
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.desktop import actions
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.typeface import typeface_for
from ringdeck.model.report import Report
from ringdeck.sources.monitor import POLL, Monitor
from ringdeck.surfaces.hid.outputs import Output

log = logging.getLogger(__name__)

# None asks the loop to stop.
Events = queue.SimpleQueue[Control | Failed | None]


class Loop:
    def __init__(self, file: ConfigFile, output: Output, events: Events) -> None:
        self._file, self._output, self._events = file, output, events
        self._config = file.load()
        self._typeface, self._model = typeface_for(self._config), output.model
        self._board = Board(self._config, self._model.key_count, self._lettering(), time.monotonic())
        self._monitor = Monitor(self._config)
        self._news = News()

    def run(self, on_report: Callable[[Report, Config], None] = lambda *_: None) -> None:
        """Until Ctrl-C or SIGTERM. However it ends, the keys are cleared."""
        _on_stop_signals(lambda *_: self._events.put(None))
        # The driver's reader dies of whatever it does not expect. The deck is then opened again.
        threading.excepthook = lambda failure: log.warning(
            f"A background thread failed: {failure.exc_value!r}"
        )
        with self._monitor:
            try:
                while True:
                    now = time.monotonic()
                    on_report(self.step(now), self._config)
                    if not self._wait(min(now + POLL, self._board.holds_until)):
                        return
            finally:
                self._output.close(self._typeface)

    def step(self, now: float) -> Report:
        if self._file.changed():
            self._reload(now)
        report = self._monitor.report(now)
        self._output.connect(now, self._config.deck)
        if self._output.model is not self._model:
            self._refit(now)
        self._board.update(report, now)
        self._output.show(self._board.picture(now), self._typeface, now)
        self._news.tell([*self._output.status, *report.problems, *self._board.problems, *report.why_empty])
        return report

    def _wait(self, until: float) -> bool:
        """Handles the next event, if one comes in time. False if it is the one to stop."""
        with contextlib.suppress(queue.Empty):
            event = self._events.get(timeout=max(0, until - time.monotonic()))
            if event is None:
                return False
            if isinstance(event, Failed):
                session = event.action.session
                log.warning(f"{session.name if session else 'A button'}: {event.cause}.")
                self._board.failed(event, time.monotonic())
            elif action := self._board.handle(event, time.monotonic()):
                actions.start(action, self._config, self._events.put)
        return True

    def _reload(self, now: float) -> None:
        try:
            config = self._file.load()
            self._typeface = typeface_for(config)
        except ConfigError as error:
            log.warning(f"Keeping the old config. {error}")
            self._board.config_is(broken=True, now=now)
            return
        log.warning(f"Applied {config.path or 'the default config'}.")
        self._config = config
        self._monitor.configure(config)
        self._board.config_is(broken=False, now=now)
        self._refit(now)

    def _refit(self, now: float) -> None:
        self._model = self._output.model
        self._board.configure(self._config, self._model.key_count, self._lettering(), now)

    def _lettering(self) -> KeyPainter:
        return KeyPainter(self._model.key_size, self._typeface)


def _on_stop_signals(stop: Callable[..., None]) -> None:
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    if sys.platform != "win32":
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, stop)
        # Ctrl-Z would leave rings that look live. A handler, unlike SIG_IGN, is not passed on to children.
        signal.signal(signal.SIGTSTP, lambda *_: None)
