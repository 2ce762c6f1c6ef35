"""The real Claude Code's requests, answered on a virtual deck."""

import signal

import psutil
import pytest

from ringdeck.model.faces import Control
from tests.conformance.asking import comes_to_rest, give_consents, results
from tests.harness.hand import Hand
from tests.harness.world import until

pytestmark = pytest.mark.conformance
WAITER = ["/bin/sh", "-c", "read line"]
DIALOG = "Do you want to proceed?"


@pytest.fixture
def hand(lab):
    give_consents(lab, "answer")
    return Hand(lab.world.plug("mk2"))


def made(lab, folder="shop"):
    return {path.name for path in (lab.work / folder).iterdir()}


def test_each_session_gets_its_own_answer_and_back_changes_nothing(lab, hand):
    run = lab.world.start("run", "--debug")
    shop = lab.start(folder="shop")
    shop.say("@call:bash")
    hand.open(0, showing=Control.DENY)
    hand.press(Control.BACK)
    blog = lab.start_in_editor(folder="blog")
    blog.type("lab @call:bash")
    hand.open(1, showing=Control.DENY)
    hand.press(Control.ALLOW)
    until(lambda: made(lab, "blog"))

    shop.sees(DIALOG)
    hand.open(0, showing=Control.DENY)
    hand.press(Control.DENY)
    comes_to_rest(shop)
    assert made(lab, "shop") == set()

    shop.say("@call:question")
    hand.open(0, showing=Control.DENY)
    hand.mark("Blue")
    hand.press(Control.ANSWER)
    assert any('"Which colour?"="Blue"' in result for result in results(lab, 3))
    assert "Which colour" not in run.log


def test_a_view_closes_with_its_dialog_and_the_dialog_outlives_ringdeck(lab, hand):
    run = lab.world.start("run")
    claude = lab.start()
    claude.say("@call:bash")
    hand.open(showing=Control.DENY)
    claude.key("Escape")
    until(lambda: not hand.is_open, 15)  # sooner than it would by itself
    comes_to_rest(claude)

    claude.say("@call:bash")
    hand.open(showing=Control.DENY)
    run.stop(signal.SIGKILL)
    claude.sees(DIALOG)
    assert made(lab) == set()
    claude.key("Enter")
    until(lambda: made(lab))
    comes_to_rest(claude)

    def waiters():
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == WAITER]

    claude.say("@call:bash2")
    [waiter] = until(lambda: set(waiters()) & set(psutil.Process(claude.pid).children(recursive=True)))
    psutil.Process(claude.pid).kill()
    until(lambda: waiter not in waiters())
