from ringdeck.install.claude import STOPS_HOOKS, blocker_among, outranking_status_line
from ringdeck.sources.claude import folders


def drop_in(world, name, settings):
    return world.write(folders.MANAGED_SETTINGS.with_name("managed-settings.d") / name, settings)


def test_managed_files_come_lowest_priority_first(world):
    late, early, _, _ = (drop_in(world, name, {}) for name in ("20.json", "10.json", ".5.json", "a.txt"))
    assert folders.managed_files() == [folders.MANAGED_SETTINGS, early, late]


def test_the_nearest_file_decides_whether_hooks_are_off(world):
    assert blocker_among(STOPS_HOOKS, world.claude_dir) is None
    users = world.write(world.claude_dir / "settings.json", {"disableAllHooks": True})
    assert blocker_among(STOPS_HOOKS, world.claude_dir).cause == f"`disableAllHooks` is set in {users}"
    world.write(world.home / "shop/.claude/settings.json", {"disableAllHooks": False})
    assert blocker_among(STOPS_HOOKS, world.claude_dir, world.home / "shop") is None
    local = world.write(world.home / "shop/.claude/settings.local.json", {"disableAllHooks": True})
    assert blocker_among(STOPS_HOOKS, world.claude_dir, world.home / "shop").cause.endswith(str(local))


def test_only_an_administrator_can_allow_managed_hooks_only(world):
    world.write(world.claude_dir / "settings.json", {"allowManagedHooksOnly": True})
    assert blocker_among(STOPS_HOOKS, world.claude_dir) is None
    managed = drop_in(world, "10.json", {"allowManagedHooksOnly": True})
    blocker = blocker_among(STOPS_HOOKS, world.claude_dir)
    assert blocker.cause == f"`allowManagedHooksOnly` is set in {managed}"
    assert "administrator" in blocker.fix
    drop_in(world, "20.json", {"allowManagedHooksOnly": False})
    assert blocker_among(STOPS_HOOKS, world.claude_dir) is None


def test_the_users_line_does_not_outrank_itself_in_the_home_folder(world):
    world.write(world.claude_dir / "settings.json", {"statusLine": {}})
    assert outranking_status_line(world.claude_dir, world.home) is None
