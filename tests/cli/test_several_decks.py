"""`ringdeck run` with more than one deck, down to the pixels."""

from tests.harness.pixels import has_arc, is_black
from tests.harness.records import reply
from tests.harness.world import until


def add_sessions(world, count):
    """The ring of the nth is at 5n percent."""
    return [world.add(f"s{number}", number * 20_000) for number in range(1, count + 1)]


def holds(deck, numbers):
    """Whether its first keys show those sessions."""
    return all(has_arc(deck, key, "green", 5 * number) for key, number in enumerate(numbers))


def shows_somewhere(deck, number):
    return any(has_arc(deck, key, "green", 5 * number) for key in list(deck.keys))


def test_two_models_are_one_board_and_either_may_be_unplugged(world):
    add_sessions(world, 8)
    world.write(world.config, 'deck = "all"\n[[key]]\nname = "s8"\nposition = 9')
    mini = world.plug("mini", "A")
    large = world.plug("xl", "B")
    run = world.start("run")

    def is_as_at_first():
        return holds(mini, range(1, 7)) and holds(large, [7]) and has_arc(large, 2, "green", 40)

    until(is_as_at_first)

    mini.unplug()
    until(lambda: all(shows_somewhere(large, number) for number in range(1, 7)))
    assert holds(large, [7])
    assert has_arc(large, 2, "green", 40)
    mini.plug()
    until(lambda: is_as_at_first() and not shows_somewhere(large, 1))

    large.unplug()
    # Six keys cannot hold eight sessions, so the last becomes the pager.
    until(lambda: not has_arc(mini, 5, "green", 30))
    assert holds(mini, range(1, 6))
    large.plug()
    until(is_as_at_first)

    assert run.stop() == 0
    assert mini.faults == large.faults == []


def test_the_flags_give_the_order_whichever_deck_comes_first(world):
    add_sessions(world, 1)
    world.write(world.config, 'deck = "OTHER"\n[[key]]\nname = "s1"\nposition = 7')
    second = world.plug("neo", "A")
    world.start("run", "--deck", "b", "--deck", "a")
    until(lambda: has_arc(second, 6, "green", 5))
    first = world.plug("mini", "B")
    assert until(lambda: first.keys and has_arc(second, 0, "green", 5) and is_black(second.keys[6]))


def test_a_stalled_deck_costs_only_itself_and_catches_up(world):
    on_stuck, on_other = add_sessions(world, 2)
    world.write(world.config, 'deck = "all"\n[[key]]\nname = "s2"\nposition = 7')
    stuck = world.plug("mini", "A")
    other = world.plug("mk2", "B")
    run = world.start("run")
    until(lambda: holds(stuck, [1]) and holds(other, [2]))

    stuck.stall()
    on_stuck.append(reply(200_000))
    until(lambda: "Stream Deck Mini A does not take its pictures" in run.log)
    on_other.append(reply(240_000))
    until(lambda: has_arc(other, 0, "green", 60))
    assert holds(stuck, [1])
    stuck.resume()
    until(lambda: has_arc(stuck, 0, "green", 50))

    stuck.stall()
    assert run.stop() == 0
    assert until(lambda: is_black(other.keys[0]))


def test_a_run_waits_for_its_deck_while_another_run_has_the_other(world):
    add_sessions(world, 1)
    own = world.plug("mk2", "A")
    run = world.start("run")
    until(lambda: holds(own, [1]))
    other = world.plug("mini", "B")
    world.start("run")
    until(lambda: holds(other, [1]))
    own.unplug()
    until(lambda: "in use by another" in run.log)
    own.plug()
    assert until(lambda: holds(own, [1]))


def test_a_deck_that_the_config_gives_up_is_free_for_another_run(world):
    add_sessions(world, 1)
    deck = world.plug("mk2", "A")
    world.start("run")
    until(lambda: holds(deck, [1]))
    world.write(world.config, 'deck = "B"')
    until(lambda: is_black(deck.keys[0]))
    world.start("run", "--deck", "A")
    assert until(lambda: holds(deck, [1]))
