"""Checks that follow one another on one machine, where a failure should not hide the rest."""

import time


def soon(holds, seconds=90):
    """What the condition gives once it holds, or at the deadline."""
    deadline = time.monotonic() + seconds
    while not (found := holds()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found


class Tally:
    def __init__(self):
        self._start = time.monotonic()
        self._results = []

    def __call__(self, what, holds, evidence=""):
        self._results.append(bool(holds))
        print(f"{time.monotonic() - self._start:4.0f} s {'ok  ' if holds else 'FAIL'} {what}", flush=True)
        if not holds:
            print(evidence, flush=True)

    def has(self, what, text, *parts):
        self(what, all(part in text for part in parts), text)

    def report(self):
        print(f"{sum(self._results)} of {len(self._results)} checks passed", flush=True)
        return all(self._results)
