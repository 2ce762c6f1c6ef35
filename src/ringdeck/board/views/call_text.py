"""The text that stands for a tool call. Calls that would do different things never get the same."""

import difflib
import re
from collections.abc import Iterator

from ringdeck.board.text.typesetting import Paragraph
from ringdeck.model.faces import LineKind
from ringdeck.model.requests import Edit, FieldKind, ToolCall

_MOST_LINES_COMPARED = 400  # the time that it takes grows with their square
_LONGEST_CONTEXT = 50


def text_of(call: ToolCall, cwd: str | None) -> Iterator[Paragraph]:
    """Yield what decides the damage, the call's input, and the agent's warning, which may be long."""
    if call.overwrites:
        yield LineKind.ALERT, "overwrites"
    if call.folder and call.folder != cwd:
        yield LineKind.ALERT, "runs in"
        yield LineKind.VALUE, _relative_path(call.folder, cwd)
    for field in call.fields:
        value = _relative_path(field.value, cwd) if field.kind is FieldKind.PATH else field.value
        yield LineKind.FIELD, field.name
        yield LineKind.JSON if field.kind is FieldKind.JSON else LineKind.VALUE, value
    if call.edit:
        yield from _changes(call.edit)
    if call.warning:
        yield LineKind.WARNING, call.warning


def _relative_path(path: str, cwd: str | None) -> str:
    """Shorten a path inside the session's folder, unless it could then be taken for one outside."""
    folder = (cwd or "").rstrip("/\\")
    separator = "/" if folder.startswith("/") else "\\"
    if not folder or not path.startswith(folder + separator):
        return path
    inside = path[len(folder) + 1 :]
    leads_outside = ".." in re.split(r"[/\\]", inside) or re.match(r"[/\\~]|.:|\Z", inside)
    return path if leads_outside else inside


def _lines_of(text: str) -> list[tuple[str, bool, bool]]:
    """Return each line, and whether it is the first and the last.

    Those two may be only parts of the file's lines, so one that is no longer first or last has changed.
    """
    lines = text.split("\n")
    return [(line, at == 0, at == len(lines) - 1) for at, line in enumerate(lines)]


def _changes(edit: Edit) -> Iterator[Paragraph]:
    """Yield each line that goes or comes. Of those that stay, only a line number lets any be left out."""
    old, new = (_lines_of(edit.before + text + edit.after) for text in (edit.old, edit.new))
    if len(old) + len(new) > _MOST_LINES_COMPARED:
        hunks = [[("replace", 0, len(old), 0, len(new))]]
    else:
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
        hunks = list(matcher.get_grouped_opcodes(1 if edit.line else len(old)))
    for hunk in hunks:
        if edit.line:
            yield LineKind.NOTE, f"line {edit.line + hunk[0][1]}"
        for step, old_start, old_end, new_start, new_end in hunk:
            for line, _, _ in old[old_start:old_end]:
                if step == "equal" and edit.line and len(line) > _LONGEST_CONTEXT:
                    line = line[:_LONGEST_CONTEXT] + "…"
                yield LineKind.UNCHANGED if step == "equal" else LineKind.REMOVED, line
            if step != "equal":
                yield from ((LineKind.ADDED, line) for line, _, _ in new[new_start:new_end])
