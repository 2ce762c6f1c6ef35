"""What the commands that show every session have in common."""

import os

from ringdeck.base.text import say


def mention_ignored_override() -> None:
    if "CLAUDE_CONTEXT_WINDOW" in os.environ:
        say("Ignoring CLAUDE_CONTEXT_WINDOW here: it counts only in a session's own environment.")
