import itertools
from types import SimpleNamespace

from ringdeck.cli import status
from ringdeck.config.values import Config
from ringdeck.sources.monitor import Monitor


class QuietTime:
    """A clock, and a bell that never rings. Waiting takes no real time."""

    def __init__(self):
        self.now = 1000.0

    def monotonic(self):
        return self.now

    def wait(self, seconds):
        self.now += seconds


def test_watch_gives_a_sign_of_life_every_five_seconds(world, monkeypatch):
    world.add("api")
    quiet = QuietTime()
    monkeypatch.setattr(status, "time", quiet)
    configs = SimpleNamespace(loaded=SimpleNamespace(config=Config()), problems=())
    with Monitor(configs.loaded.config) as monitor:
        printed_at = [
            quiet.now for _ in itertools.islice(status._reports_to_print(monitor, configs, quiet), 4)
        ]
    assert printed_at == [1000, 1005, 1010, 1015]
