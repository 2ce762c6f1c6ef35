import contextlib
import json
import os
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.base.files import MB
from ringdeck.base.watched import stamp_of
from ringdeck.gauge.evidence import History, WindowCommand
from ringdeck.sources.claude.transcript import reader as transcript
from ringdeck.sources.claude.transcript.history import advance_history
from ringdeck.sources.claude.transcript.reader import Transcript
from ringdeck.sources.claude.transcript.records import record_of
from tests.harness.records import (
    HAIKU,
    OPUS,
    SONNET,
    api_error,
    attachment,
    command_on,
    command_output,
    compaction,
    lines,
    prompt,
    record,
    reply,
    usage,
)


class File:
    def __init__(self, path):
        self.path = path
        self.reader = Transcript()
        path.write_bytes(b"")

    def append(self, *records):
        with self.path.open("ab") as file:
            file.write(lines(*records))
        return self.read()

    def read(self):
        self.reader.refresh(self.path, stamp_of(self.path.stat()))
        return self.reader.history


@pytest.fixture
def file(tmp_path):
    return File(tmp_path / "t.jsonl")


def iterations(*kinds):
    rounds = [{"type": kind, **usage(tokens)} for kind, tokens in kinds]
    return reply(0, counts={**usage(999_000), "iterations": rounds})


OLD = reply(300_000, at=10)
BOUNDARY = compaction(at=20)
SHAPES = {
    "an API error": ([api_error()], 68_000),
    "an interrupt": ([reply(0, "<synthetic>")], 68_000),
    "sentinel models": ([reply(5, "-"), reply(5, "")], 68_000),
    "a gateway's zeros": ([reply(0)], 68_000),
    "a sidechain": ([reply(9_000, isSidechain=True)], 68_000),
    "usage in a tool result": ([prompt(toolUseResult=reply(9_000))], 68_000),
    "usage in a progress record": (
        [record("progress", data=reply(9_000), message=reply(9)["message"])],
        68_000,
    ),
    "usage in text": ([prompt(json.dumps(reply(9_000)))], 68_000),
    "summed iterations": ([iterations(("message", 150_000), ("message", 151_000))], 151_000),
    "a fallback iteration": ([iterations(("message", 132_000), ("fallback_message", 120_000))], 120_000),
    "an advisor's iteration": ([iterations(("message", 150_000), ("advisor_message", 7))], 150_000),
    "iterations that end in a compaction": ([iterations(("message", 5), ("compaction", 6))], None),
    "a compaction": ([compaction()], None),
    "a repeat after a compaction": ([OLD, compaction(at=20), OLD], None),
    "repeats after the next reply": ([OLD, BOUNDARY, reply(30, at=30), OLD, BOUNDARY], 30),
    "null counts": ([reply(0, counts={"input_tokens": 7, "cache_read_input_tokens": None})], 7),
    "mistyped counts": (
        [reply(0, counts={"input_tokens": "many"}), reply(0, counts={"input_tokens": -1})],
        68_000,
    ),
    "counts as a gateway may type them": (
        [reply(0, counts={"input_tokens": 7.0, "cache_read_input_tokens": "2"})],
        9,
    ),
    "half a line": ([lines(reply(9_000))[:-30]], 68_000),
    "no last line end": ([lines(reply(9_000))[:-1]], 9_000),
    "crash debris": ([b"\0" * 99 + b"\n", b'{"type":"assistant\xff\xfe\n'], 68_000),
    "a record straight after NUL bytes": ([b'{"ty\0\0\0', reply(9_000)], 9_000),
    "U+2028": ([json.dumps(reply(9_000, text="a\u2028b"), ensure_ascii=False).encode() + b"\n"], 9_000),
    "half an emoji": ([reply(9_000, text="\ud83d and \\ud83d and 😀")], 9_000),
    "CRLF": ([lines(reply(9_000))[:-1] + b"\r\n"], 9_000),
    "an image": ([prompt("x" * 3 * MB)], 68_000),
    "a long reply": ([reply(9_000, text="x" * 3 * MB)], 9_000),
    "deep nesting": ([b'{"type":"assistant","a":' + b"[" * 100_000 + b"\n"], 68_000),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_that_have_fooled_other_gauges(file, shape):
    after, tokens = SHAPES[shape]
    file.append(reply(68_000, at=1))
    assert file.append(*after).tokens == tokens
    file.reader = Transcript()
    assert file.read().tokens == tokens


@pytest.mark.parametrize(
    ("records", "model", "recorded"),
    [
        ([reply(5, f"{SONNET}[1m]")], f"{SONNET}[1m]", True),
        ([attachment(f"{SONNET}[1m]"), reply(5, SONNET)], SONNET, True),
        ([attachment(f"{SONNET}[1m]"), reply(5, SONNET, requested=False)], f"{SONNET}[1m]", True),
        ([attachment(HAIKU), reply(5, SONNET, requested=False)], SONNET, False),
        (
            [attachment(SONNET), command_output("Set model to x"), reply(5, SONNET, requested=False)],
            SONNET,
            False,
        ),
        ([reply(5, SONNET, requested=False, text=f"{SONNET}[1m]")], SONNET, False),
        ([reply(5, "glm-5", requestedModel=OPUS)], OPUS, True),
    ],
)
def test_where_the_marker_is_found(file, records, model, recorded):
    history = file.append(*records)
    assert (history.model, history.marker_recorded) == (model, recorded)


def test_a_model_change_is_pending_until_the_next_reply(file):
    assert file.append(reply(5), prompt("say <local-command-stdout>Set model to x")).model_set_at is None
    assert file.append(command_output("Set model to \x1b[1mHaiku 4.5\x1b[22m", at=7)).model_set_at == 7
    assert file.append(api_error()).model_set_at == 7
    assert file.append(reply(6, HAIKU)).model_set_at is None


@pytest.mark.parametrize(
    ("said", "window"),
    [
        ("Opus 5.6 set to 155.5k tokens", 155_500),
        ("Opus 5.6 (1M context) set to auto (400k tokens)", "auto"),
        ("Opus 5.6 set to 2m tokens (capped to model limit of 1m)", 2_000_000),
        ("Opus 5.6 set to 600k tokens, but a higher-priority override is active (300k tokens)", None),
    ],
)
def test_a_sessions_own_autocompact(file, said, window):
    history = file.append(command_output(f"Auto-compact window for {said}", at=7))
    assert history.window_command == (window and WindowCommand("Opus 5.6", window, 7))


def test_half_a_line_counts_once_complete(file):
    line = lines(reply(9_000))
    assert file.append(b"\xef\xbb\xbf", reply(5), line[:200]).tokens == 5
    assert file.append(line[200:]).tokens == 9_000


@pytest.mark.parametrize("padding", [0, 1000], ids=["same size", "larger"])
def test_a_file_rewritten_in_place_is_read_afresh(file, padding):
    file.append(reply(70_000, at=1), prompt("x" * 100, at=2))
    file.path.write_bytes(lines(reply(80_000, at=1), prompt("x" * (100 + padding), at=2)))
    os.utime(file.path, (1, 1))
    assert file.read().tokens == 80_000


def test_the_first_reading_skips_the_bulk_and_later_ones_read_only_what_is_new(file, monkeypatch):
    decoded = []
    monkeypatch.setattr(transcript, "record_of", lambda line: decoded.append(len(line)) or record_of(line))
    assert file.append(lines(prompt("x" * 10_000)) * 800, reply(5)).tokens == 5
    assert sum(decoded) < 2 * 1.03 * MB  # back to the turn's prompt, and forwards again
    decoded.clear()
    file.read()
    assert file.append(new := lines(reply(6))).tokens == 6
    assert sum(decoded) == len(new)


KINDS = [
    lambda at: reply(1000 + at, at=at),
    lambda at: reply(2000 + at, f"{SONNET}[1m]", requested=False, at=at),
    lambda at: reply(3000, at=0),
    lambda at: api_error(at=at),
    lambda at: command_on(HAIKU, at=at),
    lambda at: compaction(at=at),
    lambda at: attachment(f"{SONNET}[1m]", at=at),
    lambda at: command_output("Set model to x", at=at),
    lambda at: prompt("x" * 70_000, at=at),
    lambda at: b"\0\0rubbish\n",
    lambda at: b"\n",
]


def plain_reading(content):
    facts = []
    for line in content.split(b"\n"):
        with contextlib.suppress(ValueError):
            facts.append(record_of(line))
    return reduce(advance_history, filter(None, facts), History())


@given(st.lists(st.sampled_from(KINDS), max_size=12), st.lists(st.floats(0, 1), max_size=6))
def test_any_split_of_the_appends_equals_a_plain_reading(tmp_path, kinds, cuts):
    content = lines(*(kind(at) for at, kind in enumerate(kinds, 1)))
    file = File(tmp_path / "t.jsonl")
    start = 0
    for end in [*sorted(int(cut * len(content)) for cut in cuts), len(content)]:
        assert file.append(content[start:end]) == plain_reading(content[:end])
        start = end
