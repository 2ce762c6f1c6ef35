"""This compares and words model ids and Claude Code's versions."""

import re

MARKER = "[1m]"
SENTINELS = ("<synthetic>", "-", "")

# All that a provider may add after an id: a date, a revision, a Vertex version.
_SUFFIX = r"(?:-\d{8})?(?:-v\d+(?::\d+)?)?(?:@.*)?"
_CLAUDE_ID = re.compile(rf"(?:.*[^a-z0-9])?(claude-[a-z0-9.-]+?){_SUFFIX}")
_ONLY_SUFFIX = re.compile(_SUFFIX)


def is_marked(model: str) -> bool:
    """Say whether a model id ends in the `[1m]` marker."""
    return model.lower().endswith(MARKER)


def unmarked(model: str) -> str:
    """Return a model id in lower case, without its `[1m]` marker."""
    return model.strip().lower().removesuffix(MARKER)


def matches_id(model: str, known_id: str) -> bool:
    """Say whether `model` is `known_id` as a whole: `claude-opus-5-9` is not `claude-opus-5`."""
    before, found, after = unmarked(model).rpartition(known_id)
    return bool(found) and not before[-1:].isalnum() and bool(_ONLY_SUFFIX.fullmatch(after))


def claude_id(model: str) -> str | None:
    """Return a Claude model's id without its provider's wrapping, or None for another vendor's model."""
    match = None if hides_its_model(model) else _CLAUDE_ID.fullmatch(unmarked(model))
    return match[1] if match else None


def hides_its_model(model: str) -> bool:
    """Say whether an id is a Bedrock application inference profile, which does not name its model."""
    return ":application-inference-profile/" in model


def same_model(model: str, other: str) -> bool:
    """Say whether two ids name one model, whatever their markers and their providers' wrapping."""
    return (claude_id(model) or unmarked(model)) == (claude_id(other) or unmarked(other))


def display_name(model: str) -> str:
    """Return a model's name as Claude Code writes it: `Opus 5.6` for `claude-opus-5-6`."""
    words = (claude_id(model) or "").split("-")[1:]
    numbers = [word for word in words if word.isdigit()]
    family = " ".join(word.title() for word in words if not word.isdigit())
    return f"{family} {'.'.join(numbers).removesuffix('.0')}".strip() or model


def release(version: str | None) -> tuple[int, ...]:
    """Return a version as numbers to compare. An unknown one is older than any other."""
    match = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version or "")
    return tuple(map(int, match.groups())) if match else ()
