import pytest

from tests.harness.world import RINGDECK

pytestmark = pytest.mark.system


@pytest.mark.parametrize("folder", ["plain", "my tools/100% R&D %h", "it's $HOME"])
def test_systemd_accepts_the_unit(world, needs, folder):
    needs("systemd-analyze")
    program = world.home / folder / "ringdeck"
    program.parent.mkdir(parents=True)
    program.symlink_to(RINGDECK)
    printed = world.call(
        program, "service", "install", "--print", env={"PATH": f"{program.parent}:{world.bin}"}
    )
    unit = world.write(world.home / "ringdeck.service", printed.stdout)

    def verify(**env):
        return world.call(
            "systemd-analyze", "--user", "verify", unit, env={"XDG_RUNTIME_DIR": str(world.home), **env}
        )

    verdict = verify()
    assert (verdict.returncode, verdict.stderr) == (0, "")
    # Its dump shows the values as it understood them.
    assert f"Environment: PATH={program.parent}:" in verify(SYSTEMD_LOG_LEVEL="debug").stdout
    if "'" not in folder:
        program.unlink()
        assert f"{program} is not executable" in verify().stderr
