"""Names short enough for a key, no two of which read the same."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Protocol

from msgspec import Struct

from ringdeck.model.session import SessionKey

# No key holds more letters than this, so there is no need to measure longer text.
_MOST_LETTERS = 60


class Lettering(Protocol):
    def spell(self, text: str) -> str:
        """The text in glyphs that the font has."""

    def fits(self, name: str) -> bool:
        """Whether a spelled name fits on top of a key."""


class Naming(Struct, frozen=True):
    name: str
    branch: str | None = None
    host: str | None = None


def shorten(text: str, fits: Callable[[str], bool], *, keep_end: bool = True) -> str:
    """Cuts out the middle, since names tend to differ at their ends."""
    if len(text) <= _MOST_LETTERS and fits(text):
        return text
    for kept in range(min(len(text) - 1, _MOST_LETTERS), 0, -1):
        tail = kept // 2 if keep_end else 0
        if fits(short := f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"):
            return short
    return "…"


class Namer:
    def __init__(self, lettering: Lettering) -> None:
        self._lettering = lettering
        self._shorten = lru_cache(maxsize=2048)(self._shortened)
        self._numbers: dict[SessionKey, tuple[str, int]] = {}

    def _shortened(self, text: str, before: str = "", after: str = "") -> str:
        def fits(middle: str) -> bool:
            return self._lettering.fits(before + middle + after)

        return before + shorten(text, fits, keep_end=not before) + after

    def names(self, sessions: Mapping[SessionKey, Naming]) -> dict[SessionKey, str]:
        """Oldest session first. Keys of different hosts may share a name, since each shows its host."""
        spell = self._lettering.spell
        self._numbers = {one: kept for one, kept in self._numbers.items() if one in sessions}
        hosts: defaultdict[str | None, dict[SessionKey, Naming]] = defaultdict(dict)
        for one, naming in sessions.items():
            spelled = Naming(spell(naming.name).strip() or "?", naming.branch and spell(naming.branch))
            hosts[naming.host and self._shorten(spell(naming.host))][one] = spelled
        return {one: name for group in hosts.values() for one, name in self._distinct(group).items()}

    def _distinct(self, sessions: dict[SessionKey, Naming]) -> dict[SessionKey, str]:
        names = {one: self._shorten(naming.name) for one, naming in sessions.items()}
        for tell_apart in (self._by_ending, self._by_branch):
            for twins in _twins(names):
                proposed = tell_apart({one: sessions[one] for one in twins})
                taken = set(names.values())
                names |= {one: name for one, name in proposed.items() if name not in taken}
        for twins in _twins(names):
            self._number(twins, names)
        return names

    def _by_ending(self, twins: dict[SessionKey, Naming]) -> dict[SessionKey, str]:
        different = list({naming.name for naming in twins.values()})
        if len(different) == 1:
            return {}
        common = _common_start(min(different), max(different))
        # From the start of the word that differs, if that is close enough to leave room for the difference.
        word = re.search(r"[^\W_]{0,3}\Z", common)
        start = word.start() if word else len(common)
        return {one: self._shorten(naming.name[start:], "…") for one, naming in twins.items()}

    def _by_branch(self, twins: dict[SessionKey, Naming]) -> dict[SessionKey, str]:
        counts = Counter(naming.branch for naming in twins.values())
        names = {}
        for one, naming in twins.items():
            if naming.branch and counts[naming.branch] == 1:
                both = f"{naming.name}:{naming.branch}"
                names[one] = both if self._shorten(both) == both else self._shorten(naming.branch)
        return names

    def _number(self, twins: list[SessionKey], names: dict[SessionKey, str]) -> None:
        name, taken = names[twins[0]], set(names.values())
        used = {number for numbered, number in self._numbers.values() if numbered == name}
        unused = (number for number in itertools.count(1) if number not in used)
        for one in twins:
            numbered, number = self._numbers.get(one, ("", 0))
            number = number if numbered == name else next(unused)
            while (candidate := self._shorten(name, "", f" {number}")) in taken:
                number = next(unused)
            names[one], self._numbers[one] = candidate, (name, number)
            taken.add(candidate)


def _twins(names: dict[SessionKey, str]) -> list[list[SessionKey]]:
    groups: defaultdict[str, list[SessionKey]] = defaultdict(list)
    for one, name in names.items():
        groups[name].append(one)
    return [group for group in groups.values() if len(group) > 1]


def _common_start(first: str, last: str) -> str:
    differs = (at for at, (one, other) in enumerate(zip(first, last, strict=False)) if one != other)
    return first[: next(differs, len(first))]
