import pytest

from ringdeck.base.channel import is_anyone_listening
from ringdeck.sources.answers.listener import RequestListener
from tests.harness.world import until


@pytest.fixture
def listener():
    listener = RequestListener(lambda: None)
    listener.listen(True)
    until(is_anyone_listening)
    yield listener
    listener.close()
    until(lambda: not is_anyone_listening())


@pytest.fixture
def session(world):
    return world.add("shop")
