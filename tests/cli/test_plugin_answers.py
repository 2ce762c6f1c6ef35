"""The answer view through the plugin: there under Elgato's app, and never under OpenDeck."""

import time
from contextlib import closing

import pytest

from ringdeck.link.wire import ask_who_is_linked
from tests.harness.pixels import arc
from tests.harness.plugin_app import MK2, PluginApp, install_plugin
from tests.harness.scripts import Script, is_anyone_listening, start_waiting
from tests.harness.world import until

_TOO_SOON = 0.4  # for this long after its last picture, a view takes no press


@pytest.fixture
def session(world):
    return world.add("api", 100_000)


@pytest.fixture
def script(session):
    with closing(Script(session.pid, session.id)) as script:
        yield script


def has_ring(key):
    return key.image is not None and arc(key.image) == ("green", 25)


def place_keys(app):
    keys = app.fill(MK2, 6)
    app.wait_for(lambda: has_ring(keys[0]) and all(key.image for key in keys))
    return keys


def open_the_view(app, session, script, keys):
    """Returns the keys Deny and Allow."""
    app.wait_for(ask_who_is_linked)
    calm = keys[0].image
    empty = keys[-1].image
    script.ask()
    start_waiting(session)
    app.wait_for(lambda: keys[0].image != calm)

    def opens():  # until the request has come, a hold shows details
        app.down(keys[0])
        app.wait_for(lambda: not has_ring(keys[0]))
        app.up(keys[0])
        app.wait_for(lambda: has_ring(keys[0]) or keys[-1].image != empty)
        return keys[-1].image != empty

    app.wait_for(opens)
    return keys[-2], keys[-1]


def press_until_answered(app, key, script):
    def has_answered():
        time.sleep(_TOO_SOON)
        if not script.commands:
            app.press(key)
        return script.commands

    app.wait_for(has_answered)
    return "allow" if script.command()["allows"] else "deny"


@pytest.mark.parametrize(("kind", "answer"), [("mac", "allow"), ("windows", "deny")])
def test_under_elgatos_app_a_hold_opens_the_view_and_a_press_answers(world, session, script, kind, answer):
    with PluginApp(install_plugin(world, "--debug"), world.home, kind=kind) as app:
        deny, allow = open_the_view(app, session, script, place_keys(app))
        assert press_until_answered(app, allow if answer == "allow" else deny, script) == answer
        assert app.quit() == 0
    assert "touch made" not in app.output + (world.state / "plugin.log").read_text("utf-8")


def test_a_key_that_leaves_and_is_back_at_once_closes_the_view(world, session, script):
    with PluginApp(install_plugin(world), world.home) as app:
        keys = place_keys(app)
        _, allow = open_the_view(app, session, script, keys)
        time.sleep(2 * _TOO_SOON)  # so that only the closing stands between the press and an answer
        app.remove(keys[1])
        app.show(keys[1])
        app.press(allow)
        app.wait_for(lambda: has_ring(keys[0]))
        assert app.quit() == 0
        assert not script.commands


def test_a_request_is_held_while_the_user_is_on_another_page(world, session, script):
    with PluginApp(install_plugin(world), world.home) as app:
        keys = place_keys(app)
        _, allow = open_the_view(app, session, script, keys)
        for key in keys:
            app.remove(key)
        time.sleep(1.5)
        assert ask_who_is_linked()
        for key in keys:
            app.show(key)
        app.wait_for(lambda: app.hold_and_press(keys[0], allow) or script.commands)
        assert script.command()["allows"]


def test_three_keys_of_the_plugin_make_a_menu(world, script):
    script.say(acts=["compact"])
    with PluginApp(install_plugin(world), world.home) as app:
        keys = app.fill(MK2, 3)
        app.wait_for(lambda: has_ring(keys[0]) and ask_who_is_linked())
        assert until(lambda: app.hold_and_press(*keys) or script.commands)[0]["kind"] == "compact"


def test_a_view_that_a_stalled_app_has_not_read_takes_no_press(world, session, script):
    with PluginApp(install_plugin(world), world.home) as app:
        keys = place_keys(app)
        _, allow = open_the_view(app, session, script, keys)
        app.wait_for(lambda: time.sleep(_TOO_SOON) or app.press(keys[-3]) or has_ring(keys[0]))
        app.is_reading.clear()
        time.sleep(2 * _TOO_SOON)
        app.down(keys[0])
        time.sleep(5 * _TOO_SOON)  # in which the view opens, and goes into the socket's buffer
        app.up(keys[0])
        app.press(allow)
        time.sleep(_TOO_SOON)
        assert not script.commands
        app.is_reading.set()
        assert press_until_answered(app, allow, script) == "allow"


def test_under_opendeck_nothing_listens_and_a_hold_opens_no_view(world, session, script):
    with PluginApp(install_plugin(world), world.home, kind="opendeck") as app:
        keys = place_keys(app)
        calm = keys[0].image
        script.ask()
        start_waiting(session)
        assert not is_anyone_listening()
        app.wait_for(lambda: keys[0].image != calm)
        app.down(keys[0])
        app.wait_for(lambda: not has_ring(keys[0]))
        app.up(keys[0])
        app.wait_for(lambda: has_ring(keys[0]))
        assert [len(key.arrivals) for key in keys[1:]] == [1] * 5
