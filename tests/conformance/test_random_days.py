"""Seeded random steps in the real Claude Code, with all three routes judged after each.

RANDOM_DAYS=1-10 asks for those seeds; `-s` shows the counts.
"""

import os
import random
import time
from collections import Counter

import pytest

from tests.conformance.judge import GREY, MATCH, WRONG, Judge
from tests.harness.records import HAIKU, OPUS, SONNET
from tests.harness.world import until

pytestmark = pytest.mark.conformance
_FIRST, _, _LAST = os.environ.get("RANDOM_DAYS", "1").partition("-")
SEEDS = range(int(_FIRST), int(_LAST or _FIRST) + 1)
STEPS = 20
MODELS = [OPUS, "claude-sonnet-5-6", f"{SONNET}[1m]", SONNET, HAIKU]
FALLBACK = "claude-opus-4-6"
FITS_ANY_MODEL = 160_000
STEADY_FOR = 0.5
INPUT_LINE = "\n\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}"


class Day:
    """Each step returns once Claude Code has done it, or False if it cannot be done now."""

    def __init__(self, lab, seed):
        self.lab = lab
        self.random = random.Random(seed)
        self.folder = "shop"
        self.last_step = None
        (lab.work / "other").mkdir()
        lab.add_command("cheap", HAIKU)
        self.claude = lab.start("--fallback-model", FALLBACK)

    @property
    def tokens(self):
        return self.claude.shown()[1]

    @property
    def model(self):
        return self.claude.payloads()[-1]["model"]["id"]

    def step(self):
        """Does one, and returns its name."""
        steps = [self.turn] * 4 + [self.rewind] * 5 + [self.restart, self.skill] * 2
        steps += [self.large_turn, self.error, self.permission, self.escape, self.fallback, self.clear]
        steps += [self.compact, self.set_model, self.autocompact, self.branch, self.cd]
        while (step := self.random.choice(steps))() is False:
            continue
        self.last_step = step
        until(lambda: self.claude.entry()["status"] == "idle", 60)
        return step.__name__

    def _send(self, text):
        self.claude.tmux("send-keys", "-l", text)
        until(lambda: text in self.claude.screen().rpartition(INPUT_LINE)[2], 60)
        time.sleep(0.3)  # an Enter that comes with the text counts as part of a paste
        self.claude.key("Enter")

    def _reply(self, prompt="lab", more="", most=FITS_ANY_MODEL, then=None):
        tokens = self.random.randrange(20_000, most)
        self._send(f"{prompt} @use={tokens} {more}".strip())
        if then:
            then()
        until(lambda: self.tokens == tokens, 60)

    def _command(self, text, output):
        """Waits for one more line with that output in the transcripts."""

        def count():
            transcripts = self.lab.world.claude_dir.glob("projects/*/*.jsonl")
            return sum(path.read_bytes().count(output.encode()) for path in transcripts)

        before = count()
        self._send(text)
        until(lambda: count() > before or "Switch model" in self.claude.screen(), 60)
        if count() == before:
            self.claude.sees("Switch model")
            self.claude.key("Enter")
            until(lambda: count() > before, 60)

    def _new_session(self, command):
        before = self.claude.shown()[0]
        self._send(command)
        until(lambda: self.claude.shown()[0] != before, 60)

    def turn(self):
        self._reply()

    def large_turn(self):
        if self.model in (SONNET, HAIKU, FALLBACK):
            return False
        return self._reply(most=390_000)

    def skill(self):
        self._reply("/cheap")

    def fallback(self):
        if self.model == FALLBACK:
            return False
        self.lab.api.overloaded = {self.model.removesuffix("[1m]")}
        self._reply()
        return self.lab.api.overloaded.clear()

    def permission(self):
        def allow():
            self.claude.sees("Do you want to proceed")
            self.claude.key("Enter")

        self._reply(more="@tool", then=allow)

    def error(self):
        self._command("lab @fail=429", '"isApiErrorMessage":true')

    def escape(self):
        before = self.lab.api.completions
        self._send("lab @slow=20")
        until(lambda: self.lab.api.completions > before and self.claude.is_busy(), 60)
        self.claude.sees("lab @slow=20")
        self.claude.key("Escape")
        until(lambda: not self.claude.is_busy(), 60)
        time.sleep(0.3)  # the prompt comes back into the input
        self.claude.key("C-u")

    def clear(self):
        return bool(self.tokens) and self._new_session("/clear")  # an empty session keeps its id

    def branch(self):
        return bool(self.tokens) and self._new_session("/branch")

    def compact(self):
        if self.last_step != self.turn:
            return False
        self._send("/compact")
        until(lambda: self.tokens is None, 60)
        return None

    def set_model(self):
        fitting = MODELS if (self.tokens or 0) < FITS_ANY_MODEL else MODELS[:3]
        model = self.random.choice([model for model in fitting if model != self.model])
        self._command(f"/model {model}", "<local-command-stdout>Set model to")
        until(lambda: self.model == model, 60)

    def autocompact(self):
        window = self.random.choice(["auto", "450k", "600k", "1m"])
        self._command(f"/autocompact {window}", "<local-command-stdout>Auto-compact window")

    def cd(self):
        self.folder = "other" if self.folder == "shop" else "shop"
        self._send(f"/cd ../{self.folder}")
        until(lambda: self.claude.entry()["cwd"].endswith(self.folder), 60)

    def rewind(self):
        """Goes back to any point that the menu lists, the start included."""
        if self.last_step not in (self.turn, self.large_turn, self.skill, self.fallback, self.permission):
            return False
        self._send("/rewind")
        self.claude.sees("(current)")
        for _ in range(self.random.choice([1, 1, 2, 3, STEPS])):
            self.claude.key("Up")
        before = self.tokens
        self.claude.key("Enter")
        # After a /clear, the first point is the session before it, which needs no second key.
        until(lambda: self.tokens != before or "Restore conversation" in self.claude.screen(), 60)
        if self.tokens == before:
            self.claude.sees("Restore conversation")
            self.claude.key("Enter")
        until(lambda: self.tokens != before, 60)
        self.claude.key("C-u")
        return None

    def restart(self):
        if not self.tokens or self.tokens > FITS_ANY_MODEL:
            return False
        session_id = self.claude.shown()[0]
        self.claude.end()
        flags = "--resume", session_id, "--fallback-model", FALLBACK
        self.claude = self.lab.start(*flags, model=self.random.choice([None, *MODELS]), folder=self.folder)
        return None


def steady_verdicts(judge, claude, allowed):
    """The three routes' verdicts, once they are as allowed and nothing has moved for a moment."""
    deadline = time.monotonic() + 30
    last = since = None
    while True:
        verdicts = [judge.verdict(watch, claude) for watch in judge.watches]
        now = time.monotonic()
        if (verdicts, claude.shown()) != last:
            last = verdicts, claude.shown()
            since = now
        are_right = verdicts[:2] == [MATCH, MATCH] and verdicts[2] in allowed
        if now > deadline or (are_right and now - since > STEADY_FOR):
            return verdicts
        time.sleep(0.05)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_day(lab, seed):
    judge = Judge(lab)
    day = Day(lab, seed)
    steps = []
    counts = Counter()
    for _ in range(STEPS):
        try:
            steps.append(day.step())
        except AssertionError:
            pytest.fail(f"Claude Code did not do the step after {steps}:\n{day.claude.screen()}")
        allowed = (MATCH, GREY, WRONG) if steps[-1] == "rewind" else (MATCH, GREY)
        mod, status_line, files = steady_verdicts(judge, day.claude, allowed)
        seen = f"{steps}\n{day.claude.shown()}\n{[watch.status for watch in judge.watches]}"
        assert (mod, status_line) == (MATCH, MATCH), seen
        assert files in allowed, seen
        note = judge.files_only.shows(pid=day.claude.pid)["note"]
        counts[
            files if files == MATCH else f"{files} after {steps[-1]} ({(note or '').partition(':')[0]})"
        ] += 1
    print(f"\nseed {seed}: the mod and the status line match {STEPS} times; the files: {dict(counts)}")
    assert counts[MATCH] >= STEPS // 2, "grey is for what the files cannot tell"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_day_in_an_editor(lab, seed):
    judge = Judge(lab)
    chance = random.Random(seed)
    editor = lab.start_in_editor()

    def turn():
        editor.say(f"@use={chance.randrange(20_000, FITS_ANY_MODEL)}")

    others = {
        "error": lambda: editor.say("@fail=429"),
        "clear": lambda: editor.run("/clear"),
        "compact": lambda: editor.run("/compact"),
        "set_model": lambda: editor.ask("set_model", model=chance.choice(MODELS)),
        "autocompact": lambda: editor.run(f"/autocompact {chance.choice(['auto', '450k', '1m'])}"),
    }
    for step in chance.choices([*others, *["turn"] * len(others)], k=STEPS):
        others.get(step, turn)()
        session_id, tokens, pct = editor.shown()
        judge.with_mod.shows(session_id=session_id, tokens_used=tokens, pct_used=pct, window_source="agent")
