import threading

import pytest

from ringdeck.base.sentry import Post
from tests.harness.world import until


@pytest.fixture
def post():
    alerted = threading.Event()
    post = Post(alerted.set)
    post.alerted = alerted
    yield post
    post.take_back()


def test_a_post_is_checked_until_it_has_news_or_raises(post):
    for last_answer in (lambda: True, lambda: 1 / 0):
        answers = [last_answer, lambda: False]
        post.alerted.clear()
        assert post.hand_over(lambda _, answers=answers: answers.pop()())
        assert post.alerted.wait(30)
        assert (answers, post.is_guarded) == ([], False)


def test_a_check_that_hangs_alerts_its_owner_and_holds_up_no_other(post):
    thaw, rounds, other = threading.Event(), [], Post(lambda: None)
    post.hand_over(lambda _: not thaw.wait())
    other.hand_over(rounds.append)
    assert post.alerted.wait(30)
    assert not post.hand_over(lambda _: False), "it would cost a second thread"
    until(lambda: len(rounds) >= 2)
    other.take_back()
    thaw.set()
    assert until(lambda: post.hand_over(lambda _: False))
    assert until(lambda: [thread.name for thread in threading.enumerate()].count("sentry") == 2)
