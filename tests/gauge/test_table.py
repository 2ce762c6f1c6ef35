import pytest

from ringdeck import Window, resolve_window
from ringdeck.gauge.models import built_in_table, display_name
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.sizes import parse_size, short_size
from tests.harness.values import evidence

NATIVE_1M = "opus-5-6 opus-5-5 opus-5 opus-4-8 opus-4-7 sonnet-5-6 sonnet-5-5 sonnet-5"
NATIVE_1M += " fable-5-2 fable-5-1 fable-5 mythos-5 haiku-5-5"
# ids: the model's window, the denominator, the compaction point, and whether the marker must be on record
GROUPS = {
    NATIVE_1M: (1_000_000, 400_000, 367_000, False),
    "mythos-preview": (1_000_000, 1_000_000, 967_000, False),
    "opus-4-6 sonnet-4-6": (200_000, 200_000, 167_000, True),
    "sonnet-4-5": (200_000, 200_000, None, True),
    "haiku-4-5 opus-4-5 sonnet-4-0 sonnet-4-20250514 3-7-sonnet 3-5-haiku": (200_000, 200_000, None, False),
}
ROWS = {f"claude-{name}": row for names, row in GROUPS.items() for name in names.split()}


def test_every_row_is_pinned():
    assert sorted(row.id for row in built_in_table().models) == sorted(ROWS)


@pytest.mark.parametrize("model", [*ROWS, "opus", "sonnet", "haiku", "fable"])
def test_row(model):
    reading = resolve(evidence(1000, model))
    unrecorded = resolve(evidence(1000, model, history={"marker_recorded": False}))
    seen = (
        reading.model_window,
        reading.tokens_total,
        reading.compacts_at,
        unrecorded.window_source == "default",
    )
    assert seen == ROWS.get(model, GROUPS[NATIVE_1M])


@pytest.mark.parametrize(
    ("model", "tokens"),
    [
        ("us.anthropic.claude-opus-4-8-v1:0", 1_000_000),
        ("claude-opus-4-8@20260115", 1_000_000),
        ("anthropic/Claude-Fable-5", 1_000_000),
        ("claude-haiku-4-5-20251001", 200_000),
        ("claude-opus-4-6", 200_000),
        ("claude-opus-4-6[1m]", 1_000_000),
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0[1M]", 1_000_000),
        ("opus[1m]", 1_000_000),
    ],
)
def test_ids_match_as_whole_components(model, tokens):
    assert resolve_window(model) == Window(tokens, "model_table")


OTHER_MODELS = ["claude-sonnet-55", "claude-opus-5-9", "xclaude-opus-5", "claude-opus-5-fast", "my-opus"]


@pytest.mark.parametrize("model", [*OTHER_MODELS, "glm-5[1m]", "<synthetic>", "-", "", None])
def test_other_ids_get_the_default(model):
    assert resolve_window(model) == Window(200_000, "default")


def test_only_a_positive_size_overrides():
    assert resolve_window("opus", override="1.5m") == Window(1_500_000, "env_override")
    for rubbish in (0, -5, "lots", True):
        assert resolve_window("opus", override=rubbish) == Window(1_000_000, "model_table")


@pytest.mark.parametrize("written", [200000, "200000", "200k", " 200 K ", "0.2M", "200,000", "200_000"])
def test_sizes_as_people_write_them(written):
    assert parse_size(written) == 200_000


@pytest.mark.parametrize("written", ["200.000", "1,5m", "20,00", "k", "0k", "-1", "9" * 50, None])
def test_ambiguous_sizes_are_not_guessed(written):
    assert parse_size(written) is None


def test_short_forms():
    assert [short_size(n) for n in (950, 138_400, 999_499, 999_500, 1_050_000)] == [
        "950",
        "138k",
        "999k",
        "1M",
        "1.05M",
    ]
    models = ["claude-opus-5-6", "claude-3-7-sonnet", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "glm-5"]
    assert list(map(display_name, models)) == ["Opus 5.6", "Sonnet 3.7", "Haiku 4.5", "glm-5"]
