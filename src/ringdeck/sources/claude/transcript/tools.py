"""What a tool call asks for, in a few words that can hold no secret."""

import re
from urllib.parse import urlsplit

from msgspec import Raw, Struct

from ringdeck.base.decode import decode

_LONGEST_WORDS = 60
_LONGEST_COMMAND = 10_000
# With these, the second word is one of the program's own commands. With others it could be anything.
_WITH_SUBCOMMANDS = (
    *("git", "gh", "npm", "pnpm", "pip", "uv", "poetry", "cargo", "go", "dotnet"),
    *("docker", "podman", "kubectl", "helm", "terraform", "systemctl", "apt", "brew"),
)
# A command that begins in any other way gets no words, since a part of a value could pass for its program.
# No repeat is possessive, since before 3.11.5 Python can resume after one at the wrong letter.
_COMMAND_START = re.compile(
    r"""
    (?: [A-Za-z_]\w*= (?: [\w./:@%+,=~*-] | \$\w | '[^']*' | "(?:[^"`\\$]|\$\w)*" )* [ \t]+ )*
    (?: [\w.~+-]*/ )* (?P<program> [\w.+-]{1,30} )
    (?: [ \t]+ (?P<subcommand> [a-z][a-z-]{0,19} ) )?
    (?= [\s;&|] | \Z )
    """,
    re.VERBOSE | re.ASCII,
)
# An escaped letter, quoted text in which nothing runs, or a redirection such as 2>&1.
_INERT = re.compile(r"""\\.|'[^']*'|"(?:[^"`\\$]|\\.|\$(?!\())*"|[<>]&|&>""", re.DOTALL)
_ANOTHER_COMMAND = re.compile(r"[;&|\n`(]")


class _ToolInput(Struct):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    url: str = ""


def words_for_call(tool: str, arguments: Raw) -> str | None:
    """Return what a call asks for, such as `git push` or `Edit invoice.py`, or None if that is unclear."""
    if tool.startswith("mcp__"):
        return tool.split("__", 2)[-1][:_LONGEST_WORDS] or None
    try:
        given = decode(bytes(arguments), _ToolInput)
        host = urlsplit(given.url).hostname
    except ValueError:
        return None
    if tool in ("Bash", "PowerShell"):
        return words_for_command(given.command)
    if tool == "WebFetch":
        return host[-_LONGEST_WORDS:] if host else None
    file_name = re.split(r"[/\\]", given.file_path or given.notebook_path)[-1]
    return f"{tool} {file_name}".strip()[:_LONGEST_WORDS] or None


def words_for_command(command: str) -> str | None:
    """Return a shell command's program, its subcommand if it has a known kind, and `…` if more follows."""
    command = command.strip().rstrip(";&")
    start = _COMMAND_START.match(command[:_LONGEST_COMMAND])
    if start is None:
        return None
    words = start["program"]
    if start["subcommand"] and words in _WITH_SUBCOMMANDS:
        words += f" {start['subcommand']}"
    if len(command) > _LONGEST_COMMAND or _ANOTHER_COMMAND.search(_INERT.sub("", command)):
        words += "…"
    return words
