import itertools

import pytest

from ringdeck.sources.polling.pace import Pace

MILLISECONDS = 20_000


def served(every):
    """When each turn comes, with a notification `every` so many milliseconds."""
    pace = Pace()
    waiting = 0
    turns = []
    for moment in range(MILLISECONDS):
        waiting += moment % every == 0
        if waiting and pace.take_turn(moment / 1000, waiting):
            turns.append(moment)
            waiting = 0
    return turns


@pytest.mark.parametrize("every", [60, 1000])
def test_a_trickle_of_notifications_is_served_at_once(every):
    assert served(every) == list(range(0, MILLISECONDS, every))


@pytest.mark.parametrize("every", [1, 7, 25])
def test_a_flood_is_served_at_once_at_first_and_then_as_often_as_the_fast_poll(every):
    turns = served(every)
    assert turns[:10] == list(range(0, 10 * every, every))
    gaps = [later - earlier for earlier, later in itertools.pairwise(turns) if earlier > MILLISECONDS / 2]
    assert 199 <= min(gaps) <= max(gaps) <= 201
