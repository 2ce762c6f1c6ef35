"""With more sessions than keys, the first page holds those that matter."""

from hypothesis import given
from hypothesis import strategies as st

from ringdeck.model.devices import Device
from ringdeck.model.session import State
from tests.harness.desk import WALL, Desk, deck
from tests.harness.values import session

STANDINGS = {State.IDLE: 0, State.WORKING: 1, State.WAITING: 2}


def sessions(letters):
    """A letter for each: idle, working, asking or failed. A later one has been so for longer."""
    states = {"i": State.IDLE, "w": State.WORKING, "a": State.WAITING, "f": State.ERROR}
    return [session(pid, state=states[letter], since=WALL - pid) for pid, letter in enumerate(letters, 1)]


def in_sight(desk):
    return [int(name[1:]) for name in desk.names if name != "."]


def test_the_longest_idle_gives_way_first_and_one_that_works_only_to_a_call():
    desk = Desk(*sessions("wiwiwiiii"))
    assert in_sight(desk) == [1, 3, 5, 2, 4]
    steps = {
        "wiwiwwiii": [1, 3, 5, 2, 6],
        "wiwiwwwwi": [1, 3, 5, 7, 6],
        "wiwiwwwwa": [1, 3, 5, 9, 6],
        "iiiiiiiii": [1, 3, 5, 9, 6],
    }
    for letters, expected in steps.items():
        desk.show(*sessions(letters))
        assert in_sight(desk) == expected


def test_a_seen_failure_gives_way_once_the_finger_has_left():
    desk = Desk(*sessions("fwwwwww"))
    desk.press(0)
    assert desk.names[0] == "s1"
    assert desk.after(1)[0].name == ("s6",)


def test_no_key_changes_under_a_finger_and_a_press_just_after_a_change_does_nothing():
    desk = Desk(*sessions("iiiiiii"))
    desk.after(5)
    desk.down(4)
    desk.show(*sessions("iiiiiia"))
    assert (desk.names[4], desk.up(4).session.pid) == ("s5", 5)
    assert desk.after(1)[4].name == ("s7",)
    desk.after(0.25)
    assert desk.press(4, hold=0.25) is None
    assert desk.press(4) is None, "the second half of a double tap"
    desk.after(0.5)
    assert desk.press(4).session.pid == 7


def test_next_and_the_strip_act_however_lately_they_have_changed():
    desk = Desk(*sessions("iiiiiiiii"), devices=[deck("plus")], toml='key = [{position = 8, show = "next"}]')
    desk.show(*sessions("iiiiiiiaa"))
    assert [desk.press(slot).session.pid for slot in (7, 8)] == [9, 8]


def test_keys_that_appear_one_by_one_as_in_the_plugin_get_those_that_matter_and_keep_them():
    def page_in():
        for count in range(5):
            desk.change(devices=(Device("A", deck("mk2").slots[:count]),))
        return in_sight(desk)

    desk = Desk(*sessions("iiiiiiiwa"), devices=[])
    first = page_in()
    assert {8, 9} < set(first)
    assert page_in() == first
    desk.show(*sessions("iiiiiiiii"))
    assert in_sight(desk) == first


def test_a_borrowed_key_is_kept_when_its_claimant_leaves():
    desk = Desk(*sessions("iiiiiw"))
    desk.change(devices=(Device("A", deck().slots[:4]),))
    assert in_sight(desk) == [1, 2, 6]
    desk.show(*(each for each in sessions("iiiiii") if each.pid != 3))
    assert in_sight(desk) == [1, 2, 6]


@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.integers(1, 10), st.sampled_from(list(STANDINGS)), min_size=5),
            st.sampled_from([6, 6, 6, 4, 3]),
            st.none() | st.integers(0, 2),
        ),
        max_size=8,
    )
)
def test_none_out_of_sight_matters_more_and_only_one_that_matters_more_takes_a_key(steps):
    desk, last_count = Desk(toml='key = [{name = "s1", position = 2}]'), 6
    for states, count, finger in steps:
        standing = {f"s{pid}": STANDINGS[state] for pid, state in states.items()}
        before = desk.names
        is_held = finger is not None and count == last_count and before[finger] in standing
        if is_held:
            desk.down(finger)
        desk.change(devices=(Device("A", deck().slots[:count]),))
        before = desk.names
        desk.show(*(session(pid, state=state, since=WALL - pid) for pid, state in states.items()))
        if is_held:
            assert desk.names[finger] in (before[finger], "."), "only the pager may come"
            desk.up(finger)
        desk.after(2)
        names, last_count = desk.names, count
        assert names[1] == ("s1" if 1 in states else ".")
        hidden = max((standing[name] for name in standing.keys() - {*names}), default=0)
        assert all(standing[name] >= hidden for name in names if name not in (".", "s1"))
        for old, new in zip(before, names, strict=True):
            if old in standing and new not in (old, "."):
                assert standing[new] > standing[old]
