"""The shell lines through which an agent runs ringdeck. Each word in them stays text."""

import re
import shlex
from enum import Enum
from pathlib import Path

_SH_WORD = r"""(?:'[^']*'|"'"|[^\s;'"()])+"""
_POWERSHELL_WORD = r"(?:'[^']*')+"
_POWERSHELL_QUOTE = "['\u2018-\u201b]"  # it takes curly quotes for straight ones
_BLANK = re.compile(r"<(\w+)>")


class Shell(Enum):
    SH = "sh"
    GIT_BASH = "Git Bash"
    POWERSHELL = "PowerShell"

    def quote(self, word: str | Path) -> str:
        """Quote one word so that it stays text. PowerShell runs a quoted program only with `&` in front."""
        text = word.as_posix() if isinstance(word, Path) else word
        if self is Shell.POWERSHELL:
            return "'" + re.sub(_POWERSHELL_QUOTE, r"\g<0>\g<0>", text) + "'"
        return shlex.quote(text)

    def fill_template(self, template: str, **words: str | Path) -> str:
        """Put a quoted word in place of each `<name>` in the template."""
        return _BLANK.sub(lambda blank: self.quote(words[blank[1]]), template)

    def match_template(self, template: str, line: str) -> dict[str, str] | None:
        """Return the words with which `fill_template` gives exactly this line, or None if there are none."""
        word = _POWERSHELL_WORD if self is Shell.POWERSHELL else _SH_WORD
        match = re.fullmatch(_BLANK.sub(lambda _: f"({word})", re.escape(template)), line)
        if match is None:
            return None
        words = dict(zip(_BLANK.findall(template), map(self._unquote, match.groups()), strict=True))
        return words if self.fill_template(template, **words) == line else None

    def _unquote(self, word: str) -> str:
        if self is Shell.POWERSHELL:
            return re.sub(rf"({_POWERSHELL_QUOTE})\1", r"\1", word[1:-1])
        try:
            return shlex.split(word)[0]
        except ValueError:
            return word  # `quote` never wrote it, as the caller will find


def runs_ringdeck(text: str, *commands: str) -> bool:
    """Return whether the text runs one of these ringdeck commands, also in a line that the user wrote."""
    return any(re.search(rf"ringdeck\S* {command}\b", " ".join(text.split())) for command in commands)
