import pytest

from tests.harness.scripts import Commander, is_anyone_listening
from tests.harness.world import until


@pytest.fixture
def commander():
    commander = Commander()
    until(is_anyone_listening)
    yield commander
    commander.close()
    until(lambda: not is_anyone_listening())


@pytest.fixture(autouse=True)
def _no_long_waits(monkeypatch):
    monkeypatch.setattr("ringdeck.link.server._TRY_AGAIN_AFTER", 0.3)
