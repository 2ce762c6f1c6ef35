"""Why `doctor` says that a session is without the mod."""

from tests.harness.snapshots import save_as_the_mod


def test_each_session_without_the_installed_mod_is_named_with_its_cause(world):
    def warnings():
        lines = world.ringdeck("doctor").stdout.splitlines()
        named = (
            line.removeprefix("warn the mod is not loaded in ") for line in lines if "not loaded" in line
        )
        return {line.split()[0]: line.partition("): ")[2] for line in named}

    save_as_the_mod(world.add("loaded"), None)
    world.add("early")
    world.add("old", version="2.1.332")
    world.add("safe", flags=["claude", "--safe-mode"])
    settings = world.write(world.add("locked").cwd / ".claude/settings.json", {"disableAllHooks": True})
    assert warnings() == {}
    world.ringdeck("mod", "install")
    assert warnings() == {
        "early": "it may have started before the mod was there",
        "old": "it runs Claude Code 2.1.332",
        "safe": "it was started with --safe-mode",
        "locked": f"`disableAllHooks` is set in {settings}",
    }
