"""One wake-up a second for all of an idle process: waking a thread costs as much as thirty `stat` calls.

Whoever has nothing to do but poll leaves a `Post` with the sentry, and sleeps. Two threads walk the posts
by turns, so when one hangs at a post the other notices, with no wake-up spent on looking.
"""

import threading
import time
from collections.abc import Callable

ROUND_EVERY = 0.99
_GUARDS = 2

HasNews = Callable[[float], bool]


class Post:
    """`alert` is called, and the post is left, when its check finds news, raises or hangs."""

    def __init__(self, alert: Callable[[], None]) -> None:
        self.alert = alert

    @property
    def is_guarded(self) -> bool:
        return self in _sentry.checks

    def hand_over(self, has_news: HasNews) -> bool:
        """False while an earlier check still hangs. The owner then goes on polling by itself."""
        if self in _sentry.stuck:
            return False
        _sentry.guard(self, has_news)
        return True

    def take_back(self) -> None:
        _sentry.checks.pop(self, None)


class _Sentry:
    def __init__(self) -> None:
        self.checks: dict[Post, HasNews] = {}
        self.stuck: set[Post] = set()  # each has cost one thread
        self._under_way: set[Post] = set()
        self._lock = threading.Lock()  # never held during a check
        self._last_turn: float | None = None

    def guard(self, post: Post, has_news: HasNews) -> None:
        with self._lock:
            self.checks[post] = has_news
            if self._last_turn is None:
                self._last_turn = time.monotonic()
                for _ in range(_GUARDS):
                    self._add_guard()

    def _add_guard(self) -> None:
        threading.Thread(target=self._walk, name="sentry", daemon=True).start()

    def _walk(self) -> None:
        while True:
            time.sleep(self._until_my_turn())
            self._relieve_the_stuck()
            if not all(self._visit(post, has_news) for post, has_news in list(self.checks.items())):
                return

    def _until_my_turn(self) -> float:
        now = time.monotonic()
        with self._lock:
            self._last_turn = max(self._last_turn or now, now) + ROUND_EVERY
            return self._last_turn - now

    def _relieve_the_stuck(self) -> None:
        """Whatever is still under way began in the round before."""
        with self._lock:
            hanging = self._under_way - self.stuck
            self.stuck |= hanging
        for post in hanging:
            self._alert(post)
            self._add_guard()

    def _visit(self, post: Post, has_news: HasNews) -> bool:
        """False if it took so long that another thread has taken this one's place."""
        if post in self._under_way:
            return True
        self._under_way.add(post)
        try:
            is_calm = not has_news(time.monotonic())
        except Exception:  # noqa: BLE001 (the owner meets the same error, and knows what to make of it)
            is_calm = False
        with self._lock:
            self._under_way.discard(post)
            was_replaced = post in self.stuck
            self.stuck.discard(post)
        if not is_calm:
            self._alert(post)
        return not was_replaced

    def _alert(self, post: Post) -> None:
        post.take_back()
        post.alert()


_sentry = _Sentry()
