"""Model ids and Claude Code versions."""

import re

MARKER = "[1m]"
SENTINELS = ("<synthetic>", "-", "")

# All that a provider may add after an id: a date, a revision, a Vertex version.
_SUFFIX = r"(?:-\d{8})?(?:-v\d+(?::\d+)?)?(?:@.*)?"
_CLAUDE_ID = re.compile(rf"(?:.*[^a-z0-9])?(claude-[a-z0-9.-]+?){_SUFFIX}")
_ONLY_SUFFIX = re.compile(_SUFFIX)


def is_marked(model: str) -> bool:
    return model.lower().endswith(MARKER)


def unmarked(model: str) -> str:
    return model.strip().lower().removesuffix(MARKER)


def matches_id(model: str, known_id: str) -> bool:
    """Whether `model` is `known_id` as a whole component: `claude-opus-5-9` is not `claude-opus-5`."""
    before, found, after = unmarked(model).rpartition(known_id)
    return bool(found) and not before[-1:].isalnum() and bool(_ONLY_SUFFIX.fullmatch(after))


def claude_id(model: str) -> str | None:
    """`claude-opus-4-8` for `us.anthropic.claude-opus-4-8-v1:0`; None for another vendor's model."""
    match = None if hides_its_model(model) else _CLAUDE_ID.fullmatch(unmarked(model))
    return match[1] if match else None


def hides_its_model(model: str) -> bool:
    """A Bedrock application inference profile stands for a model that its ARN does not name."""
    return ":application-inference-profile/" in model


def same_model(model: str, other: str) -> bool:
    """Whatever their markers and their providers' wrapping."""
    return (claude_id(model) or unmarked(model)) == (claude_id(other) or unmarked(other))


def display_name(model: str) -> str:
    """`Opus 5.6` for `claude-opus-5-6`, as Claude Code writes it."""
    words = (claude_id(model) or "").split("-")[1:]
    numbers = [word for word in words if word.isdigit()]
    family = " ".join(word.title() for word in words if not word.isdigit())
    return f"{family} {'.'.join(numbers).removesuffix('.0')}".strip() or model


def release(version: str | None) -> tuple[int, ...]:
    """A version to compare. An unknown one is older than any other."""
    match = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version or "")
    return tuple(map(int, match.groups())) if match else ()
