"""This cuts names to fit a slot: it breaks between words, and keeps the words that tell names apart."""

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
    """Cut out the middle of a text until it fits, since names tend to differ at their ends."""
    if len(text) <= _MOST_LETTERS and fits(text):
        return text
    for kept in range(min(len(text) - 1, _MOST_LETTERS), 0, -1):
        tail = kept // 2
        if fits(short := f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"):
            return short
    return "…"


def fit_names(names: Mapping[SessionKey, Name], metrics: TextMetrics) -> dict[SessionKey, Lines]:
    """Fit every name to a slot, so that no two on one host come out the same."""
    spelled = {
        key: Name(metrics.spell(name.base).strip() or "?", metrics.spell(name.qualifier), name.number)
        for key, name in names.items()
    }
    shared = Counter(
        word
        for name in spelled.values()
        for word in set(map(_strip_separators, _split_into_words(str(name))))
    )
    fitted = {key: _fit_name(name, shared, metrics) for key, name in spelled.items()}
    for twins in twins_among(fitted, " ".join):
        start = _first_difference([str(spelled[key]) for key in twins])
        if start:
            fitted |= {
                key: _fit_name(Name("…" + str(spelled[key])[start:]), shared, metrics) for key in twins
            }
    for twins in twins_among(fitted, " ".join):
        taken = set(map(" ".join, fitted.values()))
        unused = (
            lines for lines in _numbered_variants(fitted[twins[0]], metrics) if " ".join(lines) not in taken
        )
        fitted |= dict(zip(twins, unused, strict=False))
    return fitted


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
        shorten(_strip_separators(half), lambda line: metrics.fits(line, len(halves))) for half in halves
    )


def _split_into_words(text: str) -> list[str]:
    words = _WORD.findall(text) or [text]
    return words if len(words) <= _MOST_WORDS else [*words[: _MOST_WORDS - 4], "…" + words[-4], *words[-3:]]


def _strip_separators(word: str) -> str:
    return word.rstrip(_SEPARATORS) or word


def _abridgements(words: list[str], shared: Counter[str]) -> Iterator[list[str]]:
    """Yield ever fewer words, down to two. Those that other names share go first, then the middle."""
    last = len(words) - 1

    def keeping_rank(at: int) -> tuple[int, float]:
        owners = shared[_strip_separators(words[at])]
        return -owners, at if owners > 1 else abs(at - last / 2)

    dispensable = sorted(range(len(words)), key=keeping_rank)
    for count in range(max(1, last)):
        yield _replace_with_ellipses(words, set(dispensable[:count]))


def _replace_with_ellipses(words: list[str], dropped: set[int]) -> list[str]:
    kept: list[str] = []
    for at, word in enumerate(words):
        if at not in dropped:
            kept.append("…" + word if 0 in dropped and not kept else word)
        elif kept:
            kept[-1] = _strip_separators(kept[-1]).removesuffix("…") + "…"
    return kept


def _wrap_words(words: list[str], metrics: TextMetrics) -> Lines | None:
    """Put the words on one line, else on two even ones. Return None if they do not fit."""
    if metrics.fits(text := "".join(words)):
        return (text,)
    if metrics.name_lines == 1:
        return None
    pairs = ((_strip_separators("".join(words[:at])), "".join(words[at:])) for at in range(1, len(words)))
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
