"""Names, cut to fit a slot. They break between words, and keep the words that tell them apart."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from ringdeck.board.text.names import Name, twins_among
from ringdeck.model.faces import TextMetrics
from ringdeck.model.session import SessionKey

Lines = tuple[str, ...]

# No slot holds more than this, so there is no need to measure longer text.
_MOST_LETTERS = 60
_MOST_WORDS = 16
# `claude --worktree a/b` writes the slash as a plus.
_SEPARATORS = " -_/+:"
# Such as a ticket's.
_NUMBER = re.compile(r"\d{2,}")
# With the separators that follow it.
_WORD = re.compile(f"[{re.escape(_SEPARATORS)}]*[^{re.escape(_SEPARATORS)}]+[{re.escape(_SEPARATORS)}]*")


def shorten(text: str, fits: Callable[[str], bool]) -> str:
    """Cut out the middle of a text until it fits, since names tend to differ at their ends. Numbers stay."""
    if len(text) <= _MOST_LETTERS and fits(text):
        return text
    cuts = itertools.chain(_cuts_around_numbers(text), _cuts_of_middle(text))
    return next(filter(fits, cuts), "…")


def _cuts_of_middle(text: str) -> Iterator[str]:
    for kept in range(min(len(text) - 1, _MOST_LETTERS), 0, -1):
        tail = kept // 2
        yield f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"


def _cuts_around_numbers(text: str) -> Iterator[str]:
    """Yield ever shorter forms of a text that has a number, in each of which all its numbers are whole."""
    digits = {at for number in _NUMBER.finditer(text) for at in range(*number.span())}
    if not digits or len(digits) > _MOST_LETTERS:
        return
    others = sorted(set(range(len(text))) - digits, key=lambda at: abs(at - len(text) / 2))
    for count in range(max(1, len(text) - _MOST_LETTERS), len(others) + 1):
        dropped = set(others[:count])
        yield re.sub("…+", "…", "".join("…" if at in dropped else letter for at, letter in enumerate(text)))


class NameFitter:
    """Fits names to one size of slot. Each keeps its fit, unless another would read the same."""

    def __init__(self, metrics: TextMetrics) -> None:
        self._metrics = metrics
        self._names: Mapping[SessionKey, Name] = {}
        self._fitted: dict[SessionKey, Lines] = {}
        self._spelled: dict[Name, _SpelledName] = {}

    def fit(self, names: Mapping[SessionKey, Name]) -> dict[SessionKey, Lines]:
        """Fit every name, so that no two on one host come out the same."""
        if names is self._names:
            return self._fitted
        self._spelled = {
            name: self._spelled.get(name) or _SpelledName(name, self._metrics) for name in names.values()
        }
        spelled = {key: self._spelled[name] for key, name in names.items()}
        shared = Counter(word for each in spelled.values() for word in each.words)
        kept = {key: lines for key, lines in self._fitted.items() if names.get(key) == self._names[key]}
        fitted = {key: kept.get(key) or each.fit_from(0, shared) for key, each in spelled.items()}
        for twins in twins_among(fitted, " ".join):
            fitted |= {key: spelled[key].fit_from(0, shared) for key in twins}
        for twins in twins_among(fitted, " ".join):
            start = _first_difference([str(spelled[key].name) for key in twins])
            fitted |= {key: spelled[key].fit_from(start, shared) for key in twins}
        taken = set(map(" ".join, fitted.values()))
        for twins in twins_among(fitted, " ".join):
            variants = _numbered_variants(fitted[twins[0]], self._metrics)
            for key in twins:
                fitted[key] = next(lines for lines in variants if " ".join(lines) not in taken)
                taken.add(" ".join(fitted[key]))
        self._names = names
        self._fitted = fitted
        return fitted


class _SpelledName:
    """A name in the font's letters, with the fits that have been found for it."""

    def __init__(self, name: Name, metrics: TextMetrics) -> None:
        self.name = Name(metrics.spell(name.base).strip() or "?", metrics.spell(name.qualifier), name.number)
        self.words = frozenset(map(_rstrip_separators, _split_into_words(str(self.name))))
        self._metrics = metrics
        self._fits: dict[tuple[int, frozenset[str]], Lines] = {}

    def fit_from(self, start: int, shared: Counter[str]) -> Lines:
        """Fit the name from a letter on. It is measured again only if other words of it are now its own."""
        case = start, frozenset(word for word in self.words if shared[word] == 1)
        if case not in self._fits:
            name = Name(_without_start(str(self.name), start)) if start else self.name
            self._fits[case] = _fit_name(name, shared, self._metrics)
        return self._fits[case]


def _without_start(text: str, start: int) -> str:
    """Return a text from a letter on, and before it only the numbers."""
    numbers = [number for number in _NUMBER.finditer(text) if number.start() < start]
    if numbers and numbers[-1].end() > start:
        start = numbers.pop().start()
    return "…".join(number[0] for number in numbers) + "…" + text[start:]


def _fit_name(name: Name, shared: Counter[str], metrics: TextMetrics) -> Lines:
    if name.qualifier and metrics.name_lines > 1:
        stacked = name.base, name.qualifier
        if all(metrics.fits(line, of_lines=2) for line in stacked):
            return stacked
    abridgements = list(_abridgements(_split_into_words(str(name)), shared))
    for words in abridgements:
        if lines := _wrap_words(words, metrics):
            return lines
    # Even two words are too long, so cut into them.
    halves = abridgements[-1] if metrics.name_lines > 1 else ["".join(abridgements[-1])]
    return tuple(
        shorten(_rstrip_separators(half), lambda line: metrics.fits(line, len(halves))) for half in halves
    )


def _split_into_words(text: str) -> list[str]:
    words = _WORD.findall(text) or [text]
    return words if len(words) <= _MOST_WORDS else [*words[: _MOST_WORDS - 4], "…" + words[-4], *words[-3:]]


def _rstrip_separators(word: str) -> str:
    return word.rstrip(_SEPARATORS) or word


def _abridgements(words: list[str], shared: Counter[str]) -> Iterator[list[str]]:
    """Yield ever fewer words, down to two. Shared ones go first, then the middle, and numbers last."""
    last = len(words) - 1

    def keeping_rank(at: int) -> tuple[bool, int, float]:
        owners = shared[_rstrip_separators(words[at])]
        return bool(_NUMBER.search(words[at])), -owners, at if owners > 1 else abs(at - last / 2)

    dispensable = sorted(range(len(words)), key=keeping_rank)
    for count in range(max(1, last)):
        yield _replace_with_ellipses(words, set(dispensable[:count]))


def _replace_with_ellipses(words: list[str], dropped: set[int]) -> list[str]:
    kept: list[str] = []
    for at, word in enumerate(words):
        if at not in dropped:
            kept.append("…" + word if 0 in dropped and not kept else word)
        elif kept:
            kept[-1] = _rstrip_separators(kept[-1]).removesuffix("…") + "…"
    return kept


def _wrap_words(words: list[str], metrics: TextMetrics) -> Lines | None:
    """Put the words on one line, else on two even ones. Return None if they do not fit."""
    if metrics.fits(text := "".join(words)):
        return (text,)
    if metrics.name_lines == 1:
        return None
    pairs = ((_rstrip_separators("".join(words[:at])), "".join(words[at:])) for at in range(1, len(words)))
    fitting = (pair for pair in pairs if all(metrics.fits(line, of_lines=2) for line in pair))
    return min(fitting, key=lambda pair: max(map(len, pair)), default=None)


def _first_difference(texts: list[str]) -> int:
    """Return where texts begin to differ, or the start of that word if it is near. 0 means nowhere."""
    columns = enumerate(itertools.zip_longest(*texts))
    differs_at = next((at for at, letters in columns if len(set(letters)) > 1), 0)
    word = re.search(r"(?<=[\W_])[^\W_]{0,3}\Z", texts[0][:differs_at])
    return word.start() if word else differs_at


def _numbered_variants(lines: Lines, metrics: TextMetrics) -> Iterator[Lines]:
    def with_number(number: int) -> Lines:
        last = shorten(lines[-1], lambda line: metrics.fits(f"{line} {number}", len(lines)))
        return (*lines[:-1], f"{last} {number}")

    return map(with_number, itertools.count(1))
