"""ringdeck deletes or overwrites only what it can tell that it made, and names whatever it leaves."""

import pytest

from tests.harness.homes import contents_of


@pytest.mark.parametrize("named", ["dotfiles", "dotfiles/pyproject.toml", "dotfiles/notes"])
def test_a_purge_refuses_what_is_no_config_of_ringdecks(world, named):
    world.write(world.home / "dotfiles/pyproject.toml", "[project]")
    world.write(world.home / "dotfiles/notes", "buy milk")
    world.ringdeck("statusline", "install")
    before = contents_of(world.home)
    said = world.ringdeck("uninstall", "--yes", "--purge", "--config", named, code=2).stderr
    assert (str(world.home / named) in said, contents_of(world.home)) == (True, before)
