import pytest

from ringdeck.link import channel
from tests.harness.scripts import Commander
from tests.harness.world import until


@pytest.fixture
def commander():
    commander = Commander()
    until(channel.is_anyone_listening)
    yield commander
    commander.close()
    until(lambda: not channel.is_anyone_listening())


@pytest.fixture(autouse=True)
def _no_long_waits(monkeypatch):
    monkeypatch.setattr("ringdeck.link.server._TRY_AGAIN_AFTER", 0.3)
    monkeypatch.setattr("ringdeck.link.server._TAKE_OVER_AFTER", 0.05)
