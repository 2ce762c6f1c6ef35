import pytest

from tests.conformance.lab import Lab


@pytest.fixture
def lab(world):
    lab = Lab(world)
    yield lab
    lab.close()
