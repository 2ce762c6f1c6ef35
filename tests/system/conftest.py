import shutil

import pytest

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/usr/local/bin"


@pytest.fixture
def needs(world):
    """Puts real programs on the world's PATH, one by one so that no real `claude` comes with them."""

    def link(*names):
        for name in names:
            found = shutil.which(name, path=SYSTEM_PATH)
            assert found, f"{name} is not installed; .ci/run lists the Debian packages"
            (world.bin / name).symlink_to(found)

    return link
