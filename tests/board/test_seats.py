from hypothesis import given
from hypothesis import strategies as st

from ringdeck.board.seats import Seats


def seat(seats, everyone, keys=4, **pins):
    seats.assign({who: pins.get(who) for who in everyone}, keys, set(pins.values()))
    return [
        "".join(page.get(key, "+" if key == seats.pager else ".") for key in range(keys))
        for page in seats.pages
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


@given(
    st.lists(st.sets(st.integers(0, 24)), max_size=10),
    st.sampled_from([6, 8, 15]),
    st.sets(st.integers(0, 16), max_size=4),
)
def test_everyone_has_one_key_and_survivors_keep_theirs(steps, keys, pinned):
    seats = Seats()
    for everyone in steps:
        before = seats.pages[0]
        seats.assign({who: who % 17 if who % 17 in pinned else None for who in everyone}, keys, pinned)
        places = {(key, who) for page in seats.pages for key, who in page.items()}
        assert sorted(who for _, who in places) == sorted(everyone)
        assert all(0 <= key < keys and key != seats.pager for key, _ in places)
        assert all(
            seats.pages[0].get(key) == who
            for key, who in before.items()
            if who in everyone and key != seats.pager
        )
