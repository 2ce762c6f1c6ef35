"""CLAUDE_CONTEXT_WINDOW belongs to the process that set it, so commands about every session ignore ours."""

import logging
import os

log = logging.getLogger(__name__)


def mention_ignored_override() -> None:
    if "CLAUDE_CONTEXT_WINDOW" in os.environ:
        log.warning("Ignoring CLAUDE_CONTEXT_WINDOW here: it counts only in a session's own environment.")
