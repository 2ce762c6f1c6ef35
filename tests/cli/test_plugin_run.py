"""The installed plugin, started through its manifest with a bare environment, down to decoded pixels."""

import json
import signal
import socket
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import ImageStat

from ringdeck.base.processes import process_identity
from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.devices import Shape
from ringdeck.model.faces import Pager
from tests.harness.pixels import arc, is_black
from tests.harness.plugin_app import FOLDER_NAME, MK2, NEXT, PLUS, SESSION, USAGE, PluginApp, install_plugin
from tests.harness.records import reply
from tests.harness.world import RINGDECK, until

under_both_apps = pytest.mark.parametrize("kind", ["mac", "opendeck"])


def add_sessions(world, *percents):
    """Each is named for how full it is, and so can be told by its ring."""
    return [world.add(f"s{percent}", percent * 4000) for percent in percents]


def seat_sessions(world, app, *percents):
    """Only once every key is known, since a session keeps the first key that it gets."""
    app.wait_for(lambda: all(placed.image for placed in app.placed.values()))
    return add_sessions(world, *percents)


def ring_of(placed):
    """To the nearest 5%. None for any other face, and for no picture."""
    colour, percent = arc(placed.image) if placed.image else (None, 0)
    return round(percent / 5) * 5 if colour == "green" else None


def has_rings(app, keys, percents):
    def holds():
        return all(key.image for key in keys) and [ring_of(key) for key in keys] == percents

    try:
        return app.wait_for(holds)
    except AssertionError as error:
        raise AssertionError(f"{[ring_of(key) for key in keys]} is not {percents}: {error}") from None


def is_lit(placed):
    return placed.image is not None and not is_black(placed.image)


def shows_face(key, face):
    return key.image == Painter(Shape.KEY, (144, 144), bundled()).paint(face)


def is_alarm(placed):
    red, green, _ = ImageStat.Stat(placed.image).median if placed.image else (0, 0, 0)
    return red > 150 > 80 > green


def record_presses(world, more_config=""):
    """Returns a function that lists the folders of the sessions that were pressed."""
    calls = world.recorder("go")
    world.write(world.config, f'{more_config}\n[[key]]\ncwd = "~/work/*"\npress = ["go", "{{cwd}}"]')
    return lambda: [Path(folder).name for [folder] in calls()]


@pytest.fixture
def start(world):
    return lambda *decks, **options: PluginApp(install_plugin(world), world.home, decks or [MK2], **options)


@under_both_apps
def test_an_mk2_gets_sharp_rings_and_then_only_what_changes(world, start, kind):
    first, *_ = add_sessions(world, 20, 30, 40)
    with start(kind=kind) as app:
        keys = app.fill(MK2, 15)
        has_rings(app, keys, [20, 30, 40] + [None] * 12)
        assert {key.image.size for key in keys} == {(144, 144)}
        assert all(is_black(key.image) for key in keys[3:])
        app.wait_for(lambda: "agents --json" in world.claude_calls())

        before = len(app.messages)
        for percent in (50, 60):
            first.append(reply(percent * 4000))
            has_rings(app, keys[:1], [percent])
        assert set(app.messages[before:]) == {("setImage", keys[0].context)}
        assert app.quit() == 0


def test_a_press_goes_to_the_session_and_a_hold_shows_its_details(world, start):
    add_sessions(world, 20, 30)
    pressed = record_presses(world)
    with start() as app:
        keys = app.fill(MK2, 2)
        has_rings(app, keys, [20, 30])
        app.down(keys[0])
        has_rings(app, keys, [None, 30])
        assert is_lit(keys[0])
        app.up(keys[0])
        has_rings(app, keys, [20, 30])
        app.press(keys[1])
        assert app.wait_for(pressed) == ["s30"]


def test_a_plus_seats_sessions_on_keys_then_dials_and_a_push_or_a_tap_is_a_press(world, start):
    pressed = record_presses(world)
    with start(PLUS) as app:
        dials = [app.place(SESSION, PLUS, 0, column, "Encoder") for column in range(2)]
        key = app.place(SESSION, PLUS, 1, 3)
        *_, last = seat_sessions(world, app, 20, 30, 40)
        app.wait_for(lambda: ring_of(key) == 20 and all(map(is_lit, dials)))
        assert {dial.image.size for dial in dials} == {(200, 100)}
        app.press(dials[0])
        app.wait_for(pressed)
        app.tap(dials[1])
        app.wait_for(lambda: pressed() == ["s30", "s40"])
        before = dials[1].image
        last.append(reply(240_000))
        assert app.wait_for(lambda: dials[1].image != before)


def test_the_pager_and_a_dial_turn_the_page(world, start):
    with start(PLUS) as app:
        keys = app.fill(PLUS, 3)
        dial = app.place(NEXT, PLUS, 0, 0, "Encoder")
        seat_sessions(world, app, 10, 20, 30, 40, 50, 60)
        has_rings(app, keys, [10, 20, None])
        app.wait_for(lambda: shows_face(keys[2], Pager(4)))
        app.press(keys[2])
        has_rings(app, keys, [30, 40, None])
        app.rotate(dial, 2)
        has_rings(app, keys, [50, 60, None])
        app.rotate(dial, -1)
        has_rings(app, keys, [30, 40, None])


@under_both_apps
def test_two_devices_are_one_board_and_unplugging_one_leaves_the_other(world, start, kind):
    with start(MK2, PLUS, kind=kind) as app:
        on_plus = app.fill(PLUS, 3)
        on_mk2 = app.fill(MK2, 1)
        seat_sessions(world, app, 20, 30, 40)
        has_rings(app, on_mk2 + on_plus, [20, 30, 40, None])
        app.unplug(MK2)
        has_rings(app, on_plus, [30, 40, 20])


def test_with_no_key_nothing_is_sent_and_one_key_shows_the_fullest(world, start):
    add_sessions(world, 20, 60, 40)
    with start() as app:
        app.wait_for(world.claude_calls)
        assert [event for event, _ in app.messages] == ["registerPlugin"]
        only = app.place(SESSION, MK2, 1, 1)
        has_rings(app, [only], [60])
        second = app.place(SESSION, MK2, 1, 2)
        app.wait_for(lambda: ring_of(only) and is_lit(second) and not ring_of(second))
        app.remove(second)
        has_rings(app, [only], [60])
        app.remove(only)
        assert app.quit() == 0


@under_both_apps
def test_sessions_keep_their_keys_through_pages_profiles_edits_and_sleep(world, start, kind):
    first, *_ = add_sessions(world, 10, 20, 30)
    with start(kind=kind) as app:
        keys = [app.place(SESSION, MK2, 1, column) for column in range(4)]
        has_rings(app, keys, [10, 20, 30, None])
        first.end()  # with a gap, seating afresh would show
        seating = [None, 20, 30, None]
        has_rings(app, keys, seating)

        for key in keys:
            app.remove(key)
        elsewhere = [app.place(SESSION, MK2, 2, column) for column in range(2)]
        app.wait_for(lambda: {ring_of(key) for key in elsewhere} == {20, 30})
        for key in elsewhere:
            app.remove(key)
        for key in keys:
            app.show(key)
        has_rings(app, keys, seating)

        for key in keys:
            app.remove(key)
        keys = [app.place(SESSION, MK2, 1, column) for column in range(4)]  # another profile's
        has_rings(app, keys, seating)

        earlier = app.place(SESSION, MK2, 0, 0)
        has_rings(app, [earlier, *keys], [None, *seating])
        app.remove(earlier)
        app.remove(keys.pop(0))
        app.wake()
        has_rings(app, keys, seating[1:])


def test_a_pin_follows_the_count_of_session_keys(world, start):
    add_sessions(world, 20)
    world.write(world.config, '[[key]]\ncwd = "~/work/s20"\nposition = 2')
    with start() as app:
        app.place(USAGE, MK2, 0, 1)
        keys = [app.place(SESSION, MK2, 1, column) for column in (0, 2, 4)]
        has_rings(app, keys, [None, 20, None])
        has_rings(app, [app.place(SESSION, MK2, 0, 0), *keys], [None, 20, None, None])


def test_a_broken_config_shows_on_the_keys_and_a_saved_one_applies(world, start):
    add_sessions(world, 20)
    world.write(world.config, "brightness = loud")
    with start() as app:
        keys = app.fill(MK2, 4)
        app.wait_for(lambda: any(map(is_alarm, keys)))
        world.write(world.config, '[[key]]\ncwd = "~/work/s20"\nposition = 3')
        has_rings(app, keys, [None, None, 20, None])
        app.wait_for(lambda: not any(map(is_alarm, keys)))
        world.write(world.home / "draft", "[[key]").replace(world.config)
        app.wait_for(lambda: any(map(is_alarm, keys)))
        assert ring_of(keys[2]) == 20


def test_next_shows_who_waits_on_a_key_and_a_dial_and_goes_there(world, start):
    _, second = add_sessions(world, 60, 30)
    pressed = record_presses(world)
    with start(PLUS) as app:
        key = app.place(NEXT, PLUS, 0, 0)
        dial = app.place(NEXT, PLUS, 0, 0, "Encoder")
        app.wait_for(lambda: is_lit(key) and is_lit(dial))
        assert ring_of(key) is None
        with_nobody = dial.image
        second.register(status="waiting", waitingFor="permission prompt")
        app.wait_for(lambda: ring_of(key) == 30 and dial.image != with_nobody)
        app.press(key)
        app.wait_for(pressed)
        app.tap(dial)
        assert app.wait_for(lambda: pressed() == ["s30", "s30"])


def test_usage_is_grey_until_the_status_line_tells_of_the_plan(world, start):
    def has_colour(placed):
        return placed.image.convert("HSV").getchannel("S").getextrema()[1] > 128

    [session] = add_sessions(world, 20)
    with start(PLUS) as app:
        both = [app.place(USAGE, PLUS, 0, 0), app.place(USAGE, PLUS, 0, 0, "Encoder")]
        app.wait_for(lambda: all(map(is_lit, both)))
        assert not any(map(has_colour, both))
        window = {"used_percentage": 95, "resets_at": int(time.time()) + 3600}
        payload = json.loads(session.payload(80_000, 20)) | {"rate_limits": {"five_hour": window}}
        world.ringdeck("statusline", input=json.dumps(payload))
        assert app.wait_for(lambda: all(map(has_colour, both)))


def test_it_finds_ssh_its_agent_and_a_named_config_in_awkward_folders(world):
    add_sessions(world, 20)
    awkward = world.home / "it's Zoë 李 & $HOME"
    agent = world.write(awkward / "agent", "")
    config = world.write(awkward / "mine.toml", '[[remote]]\nhost = "devbox"')
    world.program("ssh", f'printf %s "$SSH_AUTH_SOCK" > {world.home}/agent-seen\nexit 255')
    world.ringdeck(
        "plugin", "install", "--into", awkward, "--config", config, env={"SSH_AUTH_SOCK": str(agent)}
    )
    seen = world.home / "agent-seen"
    with PluginApp(awkward / FOLDER_NAME, world.home) as app:
        app.wait_for(lambda: seen.exists() and seen.read_text("utf-8") == str(agent))
        keys = app.fill(MK2, 3)
        assert app.wait_for(lambda: 20 in map(ring_of, keys))


def test_it_connects_to_loopback_whatever_the_proxy_variables_say(world, start):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        with start(env=dict.fromkeys(("http_proxy", "https_proxy", "ws_proxy", "all_proxy"), address)):
            proxy.setblocking(False)
            with pytest.raises(BlockingIOError):
                proxy.accept()


def test_installing_again_leaves_the_running_plugin_running(world, start):
    [session] = add_sessions(world, 20)
    with start() as app:
        keys = app.fill(MK2, 1)
        has_rings(app, keys, [20])
        folder = install_plugin(world)
        session.append(reply(160_000))
        has_rings(app, keys, [40])
    with PluginApp(folder, world.home) as app:
        has_rings(app, app.fill(MK2, 1), [40])


def test_it_runs_on_without_its_launch_settings(world):
    folder = install_plugin(world)
    world.write(folder / "launch.json", "{")
    with PluginApp(folder, world.home) as app:
        [key] = app.fill(MK2, 1)
        assert app.wait_for(lambda: is_lit(key) and "`ringdeck plugin install` again" in app.output)


@pytest.mark.skipif(sys.platform == "win32", reason="there the app kills a plugin, and sends no signal")
def test_sigterm_blanks_the_keys(world, start):
    add_sessions(world, 20, 30)
    with start(PLUS, kind="opendeck") as app:
        both = [*app.fill(PLUS, 1), app.place(SESSION, PLUS, 0, 0, "Encoder")]
        app.wait_for(lambda: all(map(is_lit, both)))
        app.process.send_signal(signal.SIGTERM)
        assert app.process.wait(60) == 0
        assert app.wait_for(lambda: all(is_black(placed.image) for placed in both))


def test_neither_it_nor_its_ssh_outlives_an_app_that_crashes(world, start):
    world.write(world.config, '[[remote]]\nhost = "devbox"')
    world.program("ssh", f"echo > {world.home}/connected\nsleep 600")
    with start() as app:
        app.wait_for((world.home / "connected").exists)
        children = psutil.Process(app.process.pid).children(recursive=True)
        assert app.quit(crash=True) == 0
        assert app.wait_for(lambda: not any(process_identity(child.pid) for child in children))


def test_it_imports_no_hid(world):
    imports = world.call(RINGDECK, "plugin", "run", "--check", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert {"ringdeck.loop", "websockets"} <= modules
    assert not modules & {"hid", "hidraw", "StreamDeck", "ringdeck.surfaces.hid"}


def test_the_windows_entry_point_needs_no_console_and_finds_its_settings(world):
    add_sessions(world, 20)
    as_the_exe = (
        "import sys; del sys.argv[0]; sys.stdout = sys.stderr = None\n"
        "from ringdeck.cli.plugin_run import from_windows_launcher; sys.exit(from_windows_launcher())"
    )
    with PluginApp(
        install_plugin(world), world.home, kind="windows", runner=[sys.executable, "-c", as_the_exe]
    ) as app:
        has_rings(app, app.fill(MK2, 1), [20])
        app.wait_for(world.claude_calls)
        assert app.quit() == 0


def test_one_that_waits_takes_an_idle_ones_key_notifies_and_is_seen_by_a_press_on_next(world):
    notices = world.recorder("tell")
    record_presses(world, 'notify = ["tell", "{name}", "{why}"]')
    with PluginApp(install_plugin(world), world.home) as app:
        *keys, _ = app.fill(MK2, 3)
        next_key = app.place(NEXT, MK2, 2, 4)
        *_, last = seat_sessions(world, app, 10, 20, 30, 40)
        has_rings(app, keys, [10, 20])
        last.register(status="waiting", statusUpdatedAt=time.time() * 1000)
        has_rings(app, [*keys, next_key], [40, 20, 40])
        assert until(notices) == [["s40", "waiting"]]
        app.press(next_key)
        until(lambda: world.status()["sessions"][-1]["seen"])
