"""The answer view through the plugin: there under Elgato's app, and never under OpenDeck."""

import os
import socket
import sys
import time
from contextlib import closing

import pytest

from ringdeck.base import channel
from ringdeck.base.channel import is_anyone_listening
from ringdeck.sources.mods import http
from ringdeck.sources.mods.listener import ask_who_is_connected
from tests.harness.hooks import ask
from tests.harness.pixels import arc
from tests.harness.plugin_app import MK2, PluginApp, install_plugin
from tests.harness.world import until
from tests.packaging import hold_and_press

_TOO_SOON = 0.4  # for this long after its last picture, a view takes no press


def has_ring(key):
    return key.image is not None and arc(key.image) == ("green", 25)


def seat_a_session(world, app):
    session = world.add("api", 100_000)
    keys = app.fill(MK2, 6)
    app.wait_for(lambda: has_ring(keys[0]) and all(key.image for key in keys))
    return session, keys


def open_the_view(app, session, keys):
    """Returns the hook, and the keys Deny and Allow."""
    app.wait_for(is_anyone_listening)
    calm = keys[0].image
    empty = keys[-1].image
    hook = ask(session)
    app.wait_for(lambda: keys[0].image != calm)

    def opens():  # until the hook's request has come, a hold shows details
        app.down(keys[0])
        app.wait_for(lambda: not has_ring(keys[0]))
        app.up(keys[0])
        app.wait_for(lambda: has_ring(keys[0]) or keys[-1].image != empty)
        return keys[-1].image != empty

    app.wait_for(opens)
    return hook, keys[-2], keys[-1]


def press_until_answered(app, key, hook):
    def has_answered():
        time.sleep(_TOO_SOON)
        if hook.process.poll() is None:
            app.press(key)
        return hook.process.poll() is not None

    app.wait_for(has_answered)
    return hook.decision()["behavior"]


@pytest.mark.parametrize(("kind", "answer"), [("mac", "allow"), ("windows", "deny")])
def test_under_elgatos_app_a_hold_opens_the_view_and_a_press_answers(world, kind, answer):
    with PluginApp(install_plugin(world, "--debug"), world.home, kind=kind) as app:
        hook, deny, allow = open_the_view(app, *seat_a_session(world, app))
        assert press_until_answered(app, allow if answer == "allow" else deny, hook) == answer
        assert app.quit() == 0
    assert "touch made" not in app.output + (world.state / "plugin.log").read_text("utf-8")


def test_a_key_that_leaves_and_is_back_at_once_closes_the_view(world):
    with PluginApp(install_plugin(world), world.home) as app:
        session, keys = seat_a_session(world, app)
        hook, _, allow = open_the_view(app, session, keys)
        time.sleep(2 * _TOO_SOON)  # so that only the closing stands between the press and an answer
        app.remove(keys[1])
        app.show(keys[1])
        app.press(allow)
        app.wait_for(lambda: has_ring(keys[0]))
        assert app.quit() == 0
        assert hook.decision() is None


def test_a_request_is_held_while_the_user_is_on_another_page(world):
    with PluginApp(install_plugin(world), world.home) as app:
        session, keys = seat_a_session(world, app)
        hook, _, allow = open_the_view(app, session, keys)
        for key in keys:
            app.remove(key)
        time.sleep(1.5)
        assert hook.process.poll() is None
        for key in keys:
            app.show(key)
        app.wait_for(lambda: hold_and_press(app, keys[0], allow) or hook.process.poll() is not None)
        assert hook.decision() == {"behavior": "allow"}


@pytest.mark.skipif(sys.platform == "win32", reason="the mod is not installed on Windows")
def test_three_keys_of_the_plugin_make_a_menu(world):
    def post(path, body=None):
        with closing(channel.connect(channel.ACTS)) as connection:
            return http.post(connection, path, body)

    session = world.add("api", 100_000, pid=os.getpid())  # so that this test can speak for its mod
    with PluginApp(install_plugin(world), world.home) as app, closing(socket.socket(socket.AF_UNIX)) as mod:
        keys = app.fill(MK2, 3)
        app.wait_for(lambda: has_ring(keys[0]) and ask_who_is_connected() is not None)
        mod.connect(channel.address(channel.ACTS))
        mod.sendall(b"POST /wait HTTP/1.1\r\nhost: a\r\ncontent-length: 4\r\n\r\nnull")
        app.wait_for(ask_who_is_connected)
        claim = {"session": session.id}
        act = until(lambda: hold_and_press(app, keys[0], keys[1]) or post("/claim", claim))
        assert act["kind"] == "compact"


def test_a_view_that_a_stalled_app_has_not_read_takes_no_press(world):
    with PluginApp(install_plugin(world), world.home) as app:
        session, keys = seat_a_session(world, app)
        hook, _, allow = open_the_view(app, session, keys)
        app.wait_for(lambda: time.sleep(_TOO_SOON) or app.press(keys[-3]) or has_ring(keys[0]))
        app.is_reading.clear()
        time.sleep(2 * _TOO_SOON)
        app.down(keys[0])
        time.sleep(5 * _TOO_SOON)  # in which the view opens, and goes into the socket's buffer
        app.up(keys[0])
        app.press(allow)
        time.sleep(_TOO_SOON)
        assert hook.process.poll() is None
        app.is_reading.set()
        assert press_until_answered(app, allow, hook) == "allow"


def test_under_opendeck_nothing_listens_and_a_hold_opens_no_view(world):
    with PluginApp(install_plugin(world), world.home, kind="opendeck") as app:
        session, keys = seat_a_session(world, app)
        calm = keys[0].image
        assert ask(session).decision() is None
        assert not is_anyone_listening()
        assert ask_who_is_connected() is None
        app.wait_for(lambda: keys[0].image != calm)
        app.down(keys[0])
        app.wait_for(lambda: not has_ring(keys[0]))
        app.up(keys[0])
        app.wait_for(lambda: has_ring(keys[0]))
        assert [len(key.arrivals) for key in keys[1:]] == [1] * 5
