import pytest

from tests.harness.terminals import fake_xdotool, posix_only


@pytest.fixture
def pressed(world):
    """The pids that a rule's `press` has been run for."""
    calls = world.recorder("raise")
    rules = '[[key]]\nname = "api"\nlabel = "Backend"\n[[key]]\nname = "*"\npress = ["raise", "{pid}"]'
    world.write(world.config, rules)
    return lambda: [int(pid) for [pid] in calls()]


@posix_only
def test_it_focuses_the_terminal_and_says_nothing(world):
    raised = fake_xdotool(world)
    world.add("api", env={"WINDOWID": "8"})
    world.add("web", env={"WINDOWID": "9"})
    done = world.ringdeck("focus", "web")
    assert (raised(), done.stdout, done.stderr) == ([9], "", "")


@posix_only
def test_near_exits_0_and_says_why_and_not_there_exits_1(world):
    world.add("api", env={"__CFBundleIdentifier": "org.alacritty"})
    world.program("open", "")
    done = world.ringdeck("focus", "api")
    assert (done.stdout, "Pick the tab of api: its app offers no way" in done.stderr) == ("", True)
    world.program("open", "exit 3")
    assert (
        "Cannot focus api: `open -b org.alacritty` exited with 3"
        in world.ringdeck("focus", "api", code=1).stderr
    )


def test_a_session_goes_by_its_name_label_id_or_pid(world, pressed):
    api = world.add("api", id="face0000-1")
    world.add("web", id="beef0000-2")
    words = ("api", "backend", api.id, "FACE", str(api.pid))
    for word in words:
        world.ringdeck("focus", word)
    assert pressed() == [api.pid] * len(words)


def test_a_name_outranks_the_start_of_an_id_and_may_start_with_a_dash(world, pressed):
    world.add("api", id="face0000-1")
    face = world.add("face", id="beef0000-2")
    dashed = world.add("-x")
    world.ringdeck("focus", "face")
    world.ringdeck("focus", "--", "-x")
    like_a_command = world.add("statusline")
    world.ringdeck("focus", "--", "statusline")
    assert pressed() == [face.pid, dashed.pid, like_a_command.pid]


def test_a_part_of_a_name_or_a_branch_will_do_if_it_fits_one_session(world, pressed):
    world.write(world.home / "work/web/.git/HEAD", "ref: refs/heads/fix/PAY-1432\n")
    web = world.add("web", id="db000000-1")
    hooks = world.add("refund-webhooks-db", id="aa000000-2")
    for word in ("REFUND", "1432", "web"):
        world.ringdeck("focus", word)
    for word in ("we", "db"):
        world.ringdeck("focus", word, code=2)
    assert pressed() == [hooks.pid, web.pid, web.pid]


def test_with_no_word_it_goes_to_who_most_needs_you(world, pressed):
    world.add("idle", 100_000)
    assert "No session needs you" in world.ringdeck("focus", code=1).stderr
    red = world.add("red", 360_000)
    waiting = world.add("asks", 10_000, status="waiting", waitingFor="permission prompt")
    for _ in range(3):
        world.ringdeck("focus")
    assert pressed() == [waiting.pid, red.pid, waiting.pid]


@pytest.mark.parametrize("word", ["nobody", ""])
def test_it_exits_1_if_none_fits(world, pressed, word):
    world.add("api")
    assert f'No session has the name, id or pid "{word}"' in world.ringdeck("focus", word, code=1).stderr
    assert pressed() == []


def test_it_exits_1_with_the_cause_if_it_cannot(world):
    world.add("api")
    world.write(world.config, '[[key]]\nname = "api"\npress = ["cdoe"]')
    assert "Cannot focus api: cannot start cdoe" in world.ringdeck("focus", "api", code=1).stderr


def test_it_exits_2_with_the_candidates_if_several_fit(world, pressed):
    twins = [world.add("one/shop"), world.add("two/shop")]
    other = world.add("web")
    said = world.ringdeck("focus", "shop", code=2).stderr
    assert [session.id[:8] in said for session in (*twins, other)] == [True, True, False]
    assert pressed() == []


def test_a_twin_goes_by_the_name_that_status_gives_it(world, pressed):
    world.add("one/shop")
    second = world.add("two/shop")
    assert "shop 2" in world.ringdeck("status").stdout
    world.ringdeck("focus", "shop 2")
    assert pressed() == [second.pid]


def test_a_labels_placeholders_are_filled_in(world):
    calls = world.recorder("raise")
    world.add("api")
    world.write(world.config, '[[key]]\nname = "api"\nlabel = "My {folder}"\npress = ["raise"]')
    world.ringdeck("focus", "my api")
    assert calls() == [[]]
