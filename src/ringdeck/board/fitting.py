"""Names cut to fit a slot: broken between words, keeping the words that tell them apart."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from ringdeck.board.faces import TextMetrics
from ringdeck.board.names import Name, twins_among
from ringdeck.model.session import SessionKey

Lines = tuple[str, ...]

# No slot holds more than this, so there is no need to measure longer text.
_MOST_LETTERS = 60
_MOST_WORDS = 16
# `claude --worktree a/b` writes the slash as a plus.
_SEPARATORS = " -_/+:"
# With the separators that follow it.
_WORD = re.compile(f"[{re.escape(_SEPARATORS)}]*[^{re.escape(_SEPARATORS)}]+[{re.escape(_SEPARATORS)}]*")


def shorten(text: str, fits: Callable[[str], bool]) -> str:
    """Cuts out the middle, since names tend to differ at their ends."""
    if len(text) <= _MOST_LETTERS and fits(text):
        return text
    for kept in range(min(len(text) - 1, _MOST_LETTERS), 0, -1):
        tail = kept // 2
        if fits(short := f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"):
            return short
    return "…"


def fit_names(names: Mapping[SessionKey, Name], metrics: TextMetrics) -> dict[SessionKey, Lines]:
    """No two on one host come out the same."""
    spelled = {
        key: Name(metrics.spell(name.base).strip() or "?", metrics.spell(name.qualifier), name.number)
        for key, name in names.items()
    }
    shared = Counter(word for name in spelled.values() for word in set(map(_bare, _words(str(name)))))
    fitted = {key: _fit(name, shared, metrics) for key, name in spelled.items()}
    for twins in twins_among(fitted, " ".join):
        start = _first_difference([str(spelled[key]) for key in twins])
        if start:
            fitted |= {key: _fit(Name("…" + str(spelled[key])[start:]), shared, metrics) for key in twins}
    for twins in twins_among(fitted, " ".join):
        taken = set(map(" ".join, fitted.values()))
        unused = (lines for lines in _numbered(fitted[twins[0]], metrics) if " ".join(lines) not in taken)
        fitted |= dict(zip(twins, unused, strict=False))
    return fitted


def _fit(name: Name, shared: Counter[str], metrics: TextMetrics) -> Lines:
    if name.qualifier and metrics.name_lines > 1:
        stacked = name.base, name.qualifier
        if all(metrics.fits(line, of_lines=2) for line in stacked):
            return stacked
    words = _words(str(name))
    for text in _abridgements(words, shared):
        if lines := _whole(text, metrics):
            return lines
    # Even two words are too long, so cut into them.
    halves = text if metrics.name_lines > 1 else ["".join(text)]
    return tuple(shorten(_bare(half), lambda line: metrics.fits(line, len(halves))) for half in halves)


def _words(text: str) -> list[str]:
    words = _WORD.findall(text) or [text]
    return words if len(words) <= _MOST_WORDS else [*words[: _MOST_WORDS - 4], "…" + words[-4], *words[-3:]]


def _bare(word: str) -> str:
    return word.rstrip(_SEPARATORS) or word


def _abridgements(words: list[str], shared: Counter[str]) -> Iterator[list[str]]:
    """Ever shorter, down to two words. Those that most other names have go first, then the middle ones."""
    last = len(words) - 1

    def worth(at: int) -> tuple[int, float]:
        owners = shared[_bare(words[at])]
        return -owners, at if owners > 1 else abs(at - last / 2)

    dispensable = sorted(range(len(words)), key=worth)
    for count in range(max(1, last)):
        yield _without(words, set(dispensable[:count]))


def _without(words: list[str], dropped: set[int]) -> list[str]:
    kept: list[str] = []
    for at, word in enumerate(words):
        if at not in dropped:
            kept.append("…" + word if dropped >= {0} and not kept else word)
        elif kept:
            kept[-1] = _bare(kept[-1]).removesuffix("…") + "…"
    return kept


def _whole(words: list[str], metrics: TextMetrics) -> Lines | None:
    """On one line, else on two that are as even as they can be."""
    if metrics.fits(text := "".join(words)):
        return (text,)
    breaks = range(1, len(words)) if metrics.name_lines > 1 else ()
    pairs = ((_bare("".join(words[:at])), "".join(words[at:])) for at in breaks)
    fitting = (pair for pair in pairs if all(metrics.fits(line, of_lines=2) for line in pair))
    return min(fitting, key=lambda pair: max(map(len, pair)), default=None)


def _first_difference(texts: list[str]) -> int:
    """A few letters early, if the word starts there. 0 if they do not differ."""
    columns = enumerate(itertools.zip_longest(*texts))
    differs_at = next((at for at, letters in columns if len(set(letters)) > 1), 0)
    word = re.search(r"(?<=[\W_])[^\W_]{0,3}\Z", texts[0][:differs_at])
    return word.start() if word else differs_at


def _numbered(lines: Lines, metrics: TextMetrics) -> Iterator[Lines]:
    def with_number(number: int) -> Lines:
        last = shorten(lines[-1], lambda line: metrics.fits(f"{line} {number}", len(lines)))
        return (*lines[:-1], f"{last} {number}")

    return map(with_number, itertools.count(1))
