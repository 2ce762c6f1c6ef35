import pytest

from tests.conformance.lab import Lab
from tests.conformance.other_labs import OtherLab
from tests.harness.scripts import Commander


@pytest.fixture
def lab(world):
    lab = Lab(world)
    yield lab
    lab.close()


@pytest.fixture
def others(world):
    lab = OtherLab(world)
    yield lab
    lab.close()


@pytest.fixture
def commander(world):
    commander = Commander()
    yield commander
    commander.close()
