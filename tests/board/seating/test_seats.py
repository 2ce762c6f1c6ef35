from hypothesis import given
from hypothesis import strategies as st

from ringdeck.board.seating.seats import Seats


def seat(seats, everyone, keys=(0, 1, 2, 3), **pins):
    wanted = {who: pins.get(who) if pins.get(who) in keys else None for who in everyone}
    seats.assign(wanted, list(keys), set(pins.values()))
    return [
        "".join(page.get(key, "+" if key == seats.pager else ".") for key in keys) for page in seats.pages
    ]


def test_keys_stay_put_as_others_come_and_go():
    seats = Seats()
    assert seat(seats, "abc") == ["abc."]
    assert seat(seats, "ac") == ["a.c."]
    assert seat(seats, "acde") == ["adce"]


def test_the_last_free_key_pages_and_a_freed_key_goes_to_one_out_of_sight():
    seats = Seats()
    assert seat(seats, "abcd") == ["abcd"]
    assert seat(seats, "abcdef") == ["abc+", "def+"]
    assert seat(seats, "acdef") == ["adc+", ".ef+"]
    assert seat(seats, "acdf") == ["adcf"]


def test_pinned_keys_are_on_every_page():
    assert seat(Seats(), "abcde", e=3) == ["ab+e", "cd+e"]


def test_a_second_match_or_a_position_beyond_the_deck_takes_a_free_key():
    seats = Seats()
    assert seat(seats, "abc", a=2, b=2, c=9) == ["bca."]
    assert seat(seats, "bc", a=2, b=2, c=9) == ["bc.."]


def test_with_one_free_key_the_later_pages_borrow_the_pinned_ones():
    assert seat(Seats(), "abcde", a=0, b=1, c=2) == ["abc+", "de.+"]


def test_a_pin_moves_two_sessions_and_taking_it_out_moves_none():
    seats = Seats()
    seat(seats, "abc")
    assert seat(seats, "abc", c=0) == ["cba."]
    assert seat(seats, "abc") == ["cba."]


def test_the_pager_takes_an_empty_key_rather_than_a_survivors():
    seats = Seats()
    seat(seats, "abcdef", range(6))
    seat(seats, "acdef", range(6))
    assert seat(seats, "acdef", range(4)) == ["a+cd", "e+f."]
    assert seat(seats, "acdef", range(6)) == ["a.cdef"]


def test_a_successor_takes_the_place_and_not_the_first_free_key():
    seats = Seats()
    seat(seats, "abc")
    seat(seats, "bc")
    seats.hand_over("c", "j")
    assert seat(seats, "bj") == [".bj."]


@given(
    st.lists(st.sets(st.integers(0, 24)), max_size=10),
    st.integers(0, 15),
    st.sets(st.integers(0, 16), max_size=4),
)
def test_everyone_has_one_key_and_survivors_keep_theirs(steps, count, pinned):
    seats, keys = Seats(), list(range(count))
    for everyone in steps:
        before = seats.pages[0]
        wanted = {who: who % 17 if who % 17 in pinned & set(keys) else None for who in everyone}
        seats.assign(wanted, keys, pinned)
        places = {(key, who) for page in seats.pages for key, who in page.items()}
        # A lone key is nobody's own.
        assert sorted(who for _, who in places) == (sorted(everyone) if count > 1 else [])
        assert all(key in keys and key != seats.pager for key, _ in places)
        survivors = {key: who for key, who in before.items() if who in everyone and key != seats.pager}
        assert survivors.items() <= seats.pages[0].items()


@given(
    st.lists(st.sets(st.sampled_from("abcdefghijkl")), min_size=1, max_size=4),
    st.lists(st.sets(st.integers(0, 11)), max_size=8),
    st.booleans(),
)
def test_whatever_slots_come_and_go_everyone_is_back_on_their_key_when_the_first_ones_are(
    history, detours, pin
):
    """As when the user pages about in Elgato's app. A pin follows the count, across the others' keys."""
    seats, home = Seats(), list(range(8))

    def assign(everyone, keys):
        seat(seats, sorted(everyone), keys, **({"a": keys[0]} if pin and keys else {}))

    for everyone in history:
        assign(everyone, home)
    before = seats.pages[0]
    for keys in detours:
        assign(history[-1], sorted(keys))
        assign(history[-1], sorted(keys))  # as at any report in between
    assign(history[-1], home)
    assert seats.pages[0] == before
