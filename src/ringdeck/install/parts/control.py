"""The mod, by which the deck compacts, stops and prompts. Claude Code loads it with no change of settings."""

import json
import sys
from importlib import resources
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.install.claude import ClaudePart, mod_blocker, why_useless_under_opendeck
from ringdeck.install.part import Blocker, FilesPart

_AUTHOR = "ringdeck control install"
_MANIFEST = {
    "name": "ringdeck",
    "author": {"name": _AUTHOR},
    "version": "1.0.0",
    "description": "Lets a key on your Stream Deck compact this session, stop its turn or send it a prompt",
}
_NOT_ON_WINDOWS = Blocker(
    "on Windows, ringdeck has no way to reach a mod that keeps other users out",
    "Compact, stop and prompt in the terminal.",
)


class ModPart(ClaudePart, FilesPart):
    name = "control"
    title = "The control mod"
    job = "compact, stop and prompt sessions from the deck"
    gives = "is a small script in Claude Code that lets you compact, stop and prompt a session from the deck."
    next_step = "Type /reload-plugins in each running Claude Code session. Then hold its key for a menu."
    mark = _AUTHOR.encode()

    @property
    def path(self) -> Path:
        return self.folder / "skills" / "ringdeck"

    def files(self) -> dict[Path, bytes]:
        script = resources.files("ringdeck.install") / "mod.js"
        return {
            self.path / ".claude-plugin/plugin.json": json.dumps(_MANIFEST, indent=2).encode() + b"\n",
            self.path / "hooks/register.js": script.read_bytes(),
            self.path / "hooks/hooks.json": b'{"modules": ["./register.js"]}\n',
        }

    def is_default(self) -> bool:
        return False

    def why_needless(self) -> str | None:
        return why_useless_under_opendeck(self.machine)

    def blocker(self) -> Blocker | None:
        return _NOT_ON_WINDOWS if sys.platform == "win32" else mod_blocker(self.folder)

    def write(self) -> bool:
        if self.blocker() is _NOT_ON_WINDOWS:
            raise UserError(f"{_NOT_ON_WINDOWS.cause}. Nothing was installed.")
        return super().write()
