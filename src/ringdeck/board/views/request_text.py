"""The text that stands for a request: all of its input, but for what changes nothing."""

import difflib
import re
from collections.abc import Iterator

from ringdeck.model.faces import LineKind
from ringdeck.model.requests import Json, Request

# Texts that are best read together, each with its kind.
Block = list[tuple[LineKind, str]]

# Other tools may mean anything by a path.
_PATH_FIELDS = {
    **dict.fromkeys(("Read", "Write", "Edit"), "file_path"),
    **dict.fromkeys(("Glob", "Grep"), "path"),
    "NotebookEdit": "notebook_path",
}
_MOST_LINES_COMPARED = 300  # the time that it takes grows with their square


def blocks_of(request: Request, cwd: str | None) -> Iterator[Block]:
    """Yield a request's question, or else its tool and then its input."""
    if request.question:
        yield [(LineKind.PROSE, request.question.text)]
        return
    yield [(LineKind.HEADING, request.tool)]
    fields = dict(request.fields)
    left_out = set()
    changes: Iterator[Block] = iter(())
    if request.tool == "Bash":
        left_out = {"description"}  # only the model's claim about the command
    elif request.tool == "Edit" and _is_text(fields.get("old_string")) and _is_text(fields.get("new_string")):
        left_out = {"old_string", "new_string"}
        changes = _changed_lines(fields["old_string"], fields["new_string"])
        if fields.get("replace_all") == "false" and not _is_text(fields["replace_all"]):
            left_out.add("replace_all")
    for name, value in request.fields:
        if name == _PATH_FIELDS.get(request.tool) and _is_text(value):
            value = _relative_path(value, cwd)
        if name not in left_out:
            yield [(LineKind.FIELD, name), (LineKind.VALUE, value)]
    yield from changes


def _is_text(value: str | None) -> bool:
    return value is not None and not isinstance(value, Json)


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


def _changed_lines(old: str, new: str) -> Iterator[Block]:
    """Yield each line that goes or comes, and between them how many stay."""
    before, after = _lines_of(old), _lines_of(new)
    for _ in range(2):  # from the end, and then from the start
        while before and after and before[-1] == after[-1]:
            before.pop()
            after.pop()
        before.reverse()
        after.reverse()
    steps: list[tuple[str, int, int, int, int]] = [("replace", 0, len(before), 0, len(after))]
    if len(before) + len(after) <= _MOST_LINES_COMPARED:
        steps = list(difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes())
    for step, old_start, old_end, new_start, new_end in steps:
        if step == "equal":
            yield [(LineKind.UNCHANGED, f"{old_end - old_start} same")]
        else:
            yield from ([(LineKind.REMOVED, line)] for line, _, _ in before[old_start:old_end])
            yield from ([(LineKind.ADDED, line)] for line, _, _ in after[new_start:new_end])
