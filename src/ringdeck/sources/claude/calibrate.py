"""A model's windows, from the installed Claude Code's `/context`, which spends no tokens."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.base.programs import output_of
from ringdeck.gauge.limits import MARKED_WINDOW
from ringdeck.gauge.models import MARKER, Row, built_in_table, claude_id, is_marked, unmarked
from ringdeck.gauge.sizes import parse_size
from ringdeck.sources.claude.sessions.agents import find_claude
from ringdeck.sources.claude.settings.files import VARIABLES

# The oldest release on which `-p /context` was seen to send no completion request.
_CONTEXT_SINCE = "2.1.240"
_TIMEOUT = 60.0
_SETTINGS_NAME = "no-switches.json"
# Undoes the user's own switches, also those in a settings file's `env`.
_NO_SWITCHES = json.dumps({"autoCompactEnabled": True, "env": dict.fromkeys(VARIABLES, "0")})


class ContextAnswer(Struct, frozen=True):
    """What Claude Code's `/context` says of a model."""

    model: str
    window: int
    compacts: bool
    compaction_off: bool
    assumed: bool


def parse_context(output: str) -> ContextAnswer:
    """Read the model and its window from the output of `/context`."""
    model = re.search(r"^\*\*Model:\*\* *(\S+)", output, re.MULTILINE)
    tokens = re.search(r"^\*\*Tokens:\*\* *\S+ */ *(\S+) *\(", output, re.MULTILINE)
    if not (model and tokens and (window := parse_size(tokens[1]))):
        raise UserError("Claude Code's answer to /context is not in a form that ringdeck knows")
    return ContextAnswer(
        model[1],
        window,
        compacts="| Autocompact buffer |" in output,
        compaction_off="| Compact buffer |" in output,
        assumed="doesn't recognize the model" in output,
    )


def is_claude_model(model: str) -> bool:
    return not model.startswith("-") and bool(claude_id(model) or unmarked(model) in built_in_table().aliases)


def measure(model: str, progress: Callable[[str], None]) -> Row:
    """Ask Claude Code for a model's windows, and return them as a row of the model table."""
    program, version = find_claude(_CONTEXT_SINCE)
    model = model[: -len(MARKER)] if is_marked(model) else model

    def ask_context(what: str, autocompact: str) -> ContextAnswer:
        progress(f"{model}: asking Claude Code {version} for {what}…")
        command = [program, "-p", "/context", "--no-session-persistence", "--safe-mode", "--model", model]
        command += ["--autocompact", autocompact, "--settings", _SETTINGS_NAME]
        environment = {name: value for name, value in os.environ.items() if name not in VARIABLES}
        # An empty folder has no project settings.
        with tempfile.TemporaryDirectory(prefix="ringdeck-", ignore_cleanup_errors=True) as empty:
            # In a file, since npm's claude.cmd would hand the quotes of JSON to cmd.
            Path(empty, _SETTINGS_NAME).write_text(_NO_SWITCHES, "utf-8")
            return parse_context(output_of(command, _TIMEOUT, environment, empty))

    whole = ask_context("its window", "1m")
    default = ask_context("its auto-compact window", "auto")
    # Claude Code resolves aliases and retired ids, so the answer names the model that was measured.
    measured = claude_id(whole.model)
    if measured is None or is_marked(whole.model) or default.window > whole.window:
        raise UserError(f"Claude Code's answers about {model} do not fit together")
    known = built_in_table().row_for(whole.model)
    auto_window: int | Literal["whole"] = "whole" if default.window == whole.window else default.window
    return Row(
        id=known.id if known else measured,
        window=whole.window,
        auto_window=None if default.compaction_off else auto_window,
        compacts=default.compacts,
        has_1m=known.has_1m if known else whole.window < MARKED_WINDOW,
        assumed=default.assumed,
        verified_on=version,
    )
