"""The surface alone, on a real socket to the stand-in app."""

import itertools
import json
import logging
import random
import time

import pytest
from PIL import Image

from ringdeck.base.errors import UserError
from ringdeck.base.workers import Inbox
from ringdeck.model.devices import PageTurned, Pressed, Released, Role, Shape, SlotId, Tapped, ViewSent
from ringdeck.model.report import ProblemKind
from ringdeck.surfaces.plugin import sender, surface
from ringdeck.surfaces.plugin.app import is_plainly_elgato, open_connection
from ringdeck.surfaces.surface import Frame
from tests.harness.plugin_app import FOLDER_NAME, MK2, NEXT, PLUS, SESSION, USAGE, XL, Deck, Placed, PluginApp
from tests.harness.world import until

RED = Image.new("RGB", (144, 144), "red")
BLUE = Image.new("RGB", (144, 144), "blue")
BLACK = Image.new("RGB", (144, 144))


def slot_of(placed):
    shape = Shape.KEY if placed.controller == "Keypad" else Shape.PANEL
    return SlotId(placed.deck.id, shape, placed.row, placed.column)


class Rig:
    """Takes the loop's place."""

    def __init__(self, app):
        self.app = app
        self.inbox = Inbox()
        self.surface = surface.PluginSurface(
            self.inbox, open_connection(app.port, "registerPlugin", app.plugin_id), not app.is_opendeck
        )
        self._controls = []
        app.wait_for(lambda: app.is_registered)

    def slots(self):
        return [slot for device in self.surface.devices for slot in device.slots]

    def has_slots(self, *placed):
        return self.app.wait_for(lambda: [slot.id for slot in self.slots()] == list(map(slot_of, placed)))

    def controls(self, count=0):
        def has_enough():
            self._controls += self.inbox.take()
            return len(self._controls) >= count

        self.app.wait_for(has_enough)
        return self._controls

    def catch_up(self, key):
        """Waits until the surface has read all that the app has sent."""
        before = len(self.controls())
        self.app.down(key)
        self.controls(before + 1)

    def show(self, keys, images, view=None):
        self.surface.show(
            {keys[0].deck.id: Frame(dict(zip(map(slot_of, keys), images, strict=True)), view=view)}
        )

    def draws(self, keys, images):
        self.show(keys, images)
        self.app.wait_for(lambda: [key.image for key in keys] == images)


@pytest.fixture
def app(world, request):
    with PluginApp(None, world.home, kind=getattr(request, "param", "mac")) as app:
        yield app


@pytest.fixture
def rig(app):
    rig = Rig(app)
    yield rig
    rig.surface.close()


under_both_apps = pytest.mark.parametrize("app", ["mac", "opendeck"], indirect=True)


def test_sessions_are_counted_by_device_then_keys_in_reading_order_then_dials(app, rig):
    dial = app.place(SESSION, PLUS, 0, 0, "Encoder")
    usage = app.place(USAGE, PLUS, 0, 1, "Encoder")
    on_plus = app.place(SESSION, PLUS, 1, 3)
    lower = app.place(SESSION, MK2, 1, 0)
    upper = app.place(SESSION, MK2, 0, 4)
    next_key = app.place(NEXT, MK2, 0, 0)
    rig.has_slots(next_key, upper, lower, on_plus, dial, usage)
    assert [(slot.role, slot.position, slot.size) for slot in rig.slots()] == [
        (Role.NEXT, None, (144, 144)),
        (Role.SEAT, 1, (144, 144)),
        (Role.SEAT, 2, (144, 144)),
        (Role.SEAT, 3, (144, 144)),
        (Role.SEAT, 4, (200, 100)),
        (Role.USAGE, None, (200, 100)),
    ]


@under_both_apps
def test_what_has_no_picture_of_its_own_is_no_slot(app, rig):
    app.place(SESSION, MK2, 0, 0, in_multi_action=True)
    app.place(SESSION, MK2, 0, 1, "Infobar")
    app.place("dev.ringdeck.plugin.from-the-future", MK2, 0, 2)
    assert rig.has_slots(app.place(SESSION, MK2, 2, 2))


def test_a_burst_keeps_the_slots_as_they_were_but_moves_the_generation_at_once(app, rig, monkeypatch):
    first, second = app.fill(MK2, 2)
    rig.has_slots(first, second)
    monkeypatch.setattr(surface, "_QUIET", 1000)
    monkeypatch.setattr(surface, "_LONGEST_BURST", 1000)
    changes = [
        lambda: app.remove(second),
        lambda: app.show(second),
        lambda: app.show(second),
        lambda: app.place(NEXT, MK2, 2, 2),
        lambda: app.send({"event": "systemDidWakeUp"}),
        lambda: app.unplug(MK2),
        lambda: app.plug(MK2),
    ]
    for change in changes:
        [before] = rig.surface.devices
        change()
        rig.catch_up(first)
        [after] = rig.surface.devices
        assert after.slots == before.slots
        assert after.generation > before.generation


def test_a_change_on_one_device_leaves_the_generation_of_another(app, rig):
    [key] = app.fill(MK2, 1)
    rig.has_slots(key)
    [before] = rig.surface.devices
    rig.has_slots(key, *app.fill(PLUS, 1))
    assert rig.surface.devices[0] == before


def test_a_late_disappearing_leaves_the_action_that_has_taken_its_place(app, rig):
    [old] = app.fill(MK2, 1)
    new = app.place(NEXT, MK2, 0, 0)
    rig.has_slots(new)
    app.remove(old)
    app.press(old)
    rig.has_slots(new, app.place(SESSION, MK2, 0, 1))
    rig.draws([new], [RED])
    assert rig.slots()[0].role is Role.NEXT
    assert rig.controls() == []


def test_an_action_that_is_dragged_elsewhere_leaves_its_old_place(app, rig):
    [key] = app.fill(MK2, 1)
    rig.has_slots(key)
    assert rig.has_slots(app.show(Placed(SESSION, key.context, MK2, "Keypad", 2, 2)))


@under_both_apps
def test_a_picture_that_the_app_may_have_lost_is_sent_again(app, rig):
    [key] = app.fill(MK2, 1)
    rig.draws([key], [RED])
    for lose_it in (lambda: app.show(key), app.wake, lambda: app.plug(MK2)):
        lose_it()
        assert app.wait_for(lambda: key.image) == RED


def test_an_unplugged_deck_has_no_slots_until_it_returns(app, rig):
    keys = app.fill(MK2, 1) + app.fill(PLUS, 1)
    rig.has_slots(*keys)
    app.unplug(MK2)
    rig.has_slots(keys[1])
    app.plug(MK2)
    assert rig.has_slots(*keys)


def test_keys_dials_and_taps_are_stamped_when_they_come(app, rig):
    key = app.place(SESSION, PLUS, 1, 2)
    dial = app.place(SESSION, PLUS, 0, 3, "Encoder")
    began = time.monotonic()
    app.press(key)
    app.press(dial)
    app.tap(dial)
    app.tap(dial, hold=True)
    for ticks in (3, 0, -2):
        app.rotate(dial, ticks)
    controls = rig.controls(8)
    at = [control.at for control in controls]
    assert controls == [
        Pressed(slot_of(key), at[0]),
        Released(slot_of(key), at[1]),
        Pressed(slot_of(dial), at[2]),
        Released(slot_of(dial), at[3]),
        Tapped(slot_of(dial), at[4]),
        Tapped(slot_of(dial), at[5], held=True),
        PageTurned(PLUS.id, 1, at[6]),
        PageTurned(PLUS.id, -1, at[7]),
    ]
    assert sorted([began, *at, time.monotonic()])[1:-1] == at


def test_only_what_changed_is_sent(app, rig):
    keys = app.fill(MK2, 3)
    rig.has_slots(*keys)
    rig.draws(keys, [RED, RED, RED])
    rig.draws(keys, [RED, RED.copy(), BLUE])
    assert [len(key.arrivals) for key in keys] == [1, 1, 2]


def test_a_key_gets_at_most_ten_pictures_a_second_and_ends_on_the_newest(app, rig):
    keys = app.fill(MK2, 1)
    rig.has_slots(*keys)
    began = time.monotonic()
    for shade in range(100):
        rig.show(keys, [Image.new("RGB", (144, 144), (0, shade, 0))])
        time.sleep(0.003)
    rig.draws(keys, [RED])
    assert len(keys[0].arrivals) <= 1 + 10 * (time.monotonic() - began)


def test_a_view_is_reported_once_and_only_when_all_of_it_is_sent(app, rig, monkeypatch):
    resting, fresh, marker = keys = app.fill(MK2, 3)
    rig.has_slots(*keys)
    monkeypatch.setattr(sender, "_GAP", 1000)
    rig.draws([resting], [RED])
    rig.show([resting, fresh], [BLUE, BLUE], view=7)
    app.wait_for(lambda: fresh.image)  # another key's rest does not hold this one up
    rig.show(keys, [BLUE, BLUE, BLUE], view=7)
    app.wait_for(lambda: marker.image)
    assert (resting.image, rig.controls()) == (RED, [])

    monkeypatch.setattr(sender, "_GAP", 0)
    for view, image in ((7, BLUE), (7, RED), (8, BLACK)):
        rig.show(keys, [BLUE, BLUE, image], view=view)
        app.wait_for(lambda image=image: resting.image == BLUE and marker.image == image)
        rig.controls(view - 6)
    assert [(type(sent), sent.device, sent.view) for sent in rig.controls()] == [
        (ViewSent, MK2.id, 7),
        (ViewSent, MK2.id, 8),
    ]


def test_a_view_is_reported_only_once_its_dials_have_it_too(app, rig, monkeypatch):
    key, dial = app.place(SESSION, PLUS, 0, 0), app.place(SESSION, PLUS, 0, 0, "Encoder")
    rig.has_slots(key, dial)
    monkeypatch.setattr(sender, "_GAP", 1000)
    rig.draws([dial], [Image.new("RGB", (200, 100), "red")])
    rig.show([key, dial], [BLUE, Image.new("RGB", (200, 100), "blue")], view=7)
    app.wait_for(lambda: key.image)
    assert rig.controls() == []
    monkeypatch.setattr(sender, "_GAP", 0)
    rig.show([key, dial], [BLUE, Image.new("RGB", (200, 100), "blue")], view=7)
    assert [sent.view for sent in rig.controls(1)] == [7]


def test_a_view_with_a_key_that_has_gone_is_never_reported(app, rig):
    kept, gone = keys = app.fill(MK2, 2)
    app.remove(gone)
    rig.has_slots(kept)
    rig.show(keys, [RED, RED], view=1)
    app.wait_for(lambda: kept.image)
    rig.draws([kept], [BLUE])
    assert rig.controls() == []


def test_bad_messages_are_logged_without_their_content_and_survived(app, rig, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("ringdeck"), "handlers", [])
    appear = {"event": "willAppear", "action": SESSION, "context": "secret", "device": MK2.id}
    bad = [
        "secret",
        "[]",
        '{"secret":' + "[" * 100_000,
        b"\x00secret",
        {"event": ["secret"]},
        {"event": "keyDown"},
        appear | {"payload": "secret"},
        appear | {"payload": {"coordinates": {"row": -1, "column": 0}}},
        appear | {"payload": {"coordinates": {"row": 0, "column": 0}, "settings": "secret" * 500_000}},
    ]
    for message in bad:
        app.send(message)
    app.send(b'{"event": "\xff secret"}', text=True)
    app.send({"event": "somethingNew", "context": 5, "payload": "secret"})
    rig.has_slots(app.place(SESSION, MK2, 2, 2))
    lines = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert len(lines) == len(bad) + 1
    assert "secret" not in "".join(lines)
    assert sum("the limit is 1 MB" in line for line in lines) == 1


def test_an_app_that_stops_reading_holds_up_neither_showing_nor_closing(app, rig, monkeypatch):
    monkeypatch.setattr(surface, "_STALLED_AFTER", 1)
    keys = app.fill(XL, 32)
    rig.has_slots(*keys)
    app.is_reading.clear()
    noise = random.Random(0).randbytes
    pictures = itertools.cycle([Image.frombytes("RGB", (400, 400), noise(480_000)) for _ in range(3)])

    def has_stalled():
        rig.show(keys, [next(pictures)] * len(keys))
        return rig.surface.problems

    [problem] = app.wait_for(has_stalled)
    assert problem.kind is ProblemKind.DECK_STALLED
    rig.surface.close()
    assert not any(key.image for key in keys)


def test_closing_blanks_keys_and_panels(app, rig):
    placed = [app.place(SESSION, PLUS, 0, 0), app.place(NEXT, PLUS, 0, 0, "Encoder")]
    rig.has_slots(*placed)
    rig.draws(placed, [RED, RED.resize((200, 100))])
    rig.surface.close()
    assert app.wait_for(lambda: [each.image for each in placed] == [BLACK, BLACK.resize((200, 100))])


@pytest.mark.parametrize("crash", [False, True])
def test_it_ends_and_rings_when_the_socket_closes(app, rig, crash):
    assert not rig.surface.has_ended
    app.hang_up(crash)
    assert rig.inbox.wait(60)
    assert rig.surface.has_ended


def test_an_app_that_has_gone_is_a_plain_failure(world):
    with PluginApp(None, world.home) as app:
        pass
    with pytest.raises(UserError, match=f"cannot connect to the app on port {app.port}"):
        open_connection(app.port, "registerPlugin", app.plugin_id)


@pytest.mark.parametrize(
    ("platform", "ratio", "plugin_id", "expected"),
    [
        ("mac", 2, "5A1F", True),
        ("windows", 1.25, "5A1F", True),
        ("linux", 2, "5A1F", False),
        ("mac", 0, "5A1F", False),
        ("mac", None, "5A1F", False),
        ("windows", 1, FOLDER_NAME, False),
        ("windows", 1, "renamed.sdplugin", False),
    ],
)
def test_only_every_sign_together_is_elgatos_app(platform, ratio, plugin_id, expected):
    info = json.dumps({"application": {"platform": platform}, "devicePixelRatio": ratio})
    assert is_plainly_elgato(plugin_id, info) is expected
    assert not is_plainly_elgato(plugin_id, info[:-1])


@pytest.mark.parametrize("answers", [True, False])
def test_after_a_wake_it_ends_if_elgatos_app_ignores_it(app, rig, monkeypatch, answers):
    monkeypatch.setattr(sender, "ANSWER_TIMEOUT", 1)
    keys = app.fill(MK2, 2)
    rig.draws(keys, [RED, RED])
    app.answers = answers
    app.wake()
    app.wait_for(lambda: "getSettings" in dict(app.messages))
    if answers:
        time.sleep(1.3)
    else:
        app.wait_for(lambda: rig.surface.has_ended)
    assert (rig.surface.has_ended, rig.controls()) == (not answers, [])


@pytest.mark.parametrize("app", ["opendeck"], indirect=True)
def test_opendeck_is_not_checked_after_a_wake_since_it_restarts_nothing(app, rig):
    keys = app.fill(MK2, 1)
    rig.draws(keys, [RED])
    app.wake()
    rig.draws(keys, [RED])
    rig.draws(keys, [BLUE])
    assert "getSettings" not in dict(app.messages)


@pytest.mark.parametrize("device_type", [4, 5, 8])
def test_a_device_with_no_display_seats_nobody_and_cannot_answer_but_has_next(app, rig, device_type):
    pedal = Deck("A-PEDAL", device_type, 1, 3, "Pedal")
    app.place(SESSION, pedal, 0, 0)
    next_pedal = app.place(NEXT, pedal, 0, 1)
    app.plug(pedal)
    app.plug(XL)
    seat = app.place(SESSION, XL, 0, 0)
    rig.has_slots(next_pedal, seat)
    assert [(device.may_answer, device.slots[0].position) for device in rig.surface.devices] == [
        (False, None),
        (True, 1),
    ]


@pytest.mark.parametrize("device_type", [11, None], ids=["virtual", "untold"])
def test_a_deck_that_may_be_a_desktop_window_has_keys_but_cannot_answer(app, rig, device_type):
    virtual = Deck("A-VIRTUAL", device_type, 3, 5, "Virtual Stream Deck")
    app.plug(virtual)
    app.plug(XL)
    rig.has_slots(app.place(SESSION, virtual, 0, 0), app.place(SESSION, XL, 0, 0))
    assert [device.may_answer for device in rig.surface.devices] == [False, True]


@pytest.mark.parametrize(("crash", "why"), [(False, "going away"), (True, "no close frame")])
def test_the_log_says_why_the_connection_closed(app, rig, caplog, crash, why):
    caplog.set_level("INFO", "ringdeck")
    app.hang_up(crash)
    until(lambda: rig.surface.has_ended)
    assert why in caplog.text


@pytest.mark.parametrize("app", ["opendeck"], indirect=True)
@pytest.mark.parametrize(("device_type", "side"), [(0, 72), (1, 80), (2, 96), (7, 120)])
def test_opendecks_scaling_by_the_nearest_pixel_gives_back_the_key_as_drawn(app, rig, device_type, side):
    deck = Deck("sd-A1", device_type, 2, 3, "Stream Deck")
    app.plug(deck)
    [key] = app.fill(deck, 1)
    assert rig.has_slots(key)
    assert rig.slots()[0].size == (side, side)
    drawn = Image.frombytes("RGB", (side, side), random.Random(0).randbytes(side * side * 3))
    rig.show([key], [drawn])
    assert app.wait_for(lambda: key.image).size == (144, 144)
    assert key.image.resize((side, side), Image.Resampling.NEAREST) == drawn
