"""What the scripts inside the agents share. Each enforces the consents in the file beside it."""

import json
import sys
from importlib import resources
from pathlib import Path

from ringdeck.base.files import write_or_explain
from ringdeck.install import record
from ringdeck.install.part import FilesPart, content_of
from ringdeck.link.wire import renew_messages

_SOURCES = resources.files("ringdeck.link") / "scripts"
# A script on Windows cannot open the named pipe, and starts this program instead.
RELAY = [sys.executable, "-I", "-m", "ringdeck.link.relay"] if sys.platform == "win32" else None


class ScriptPart(FilesPart):
    consent_names: tuple[str, ...] = ("answer", "control")  # those that its agent has a use for

    @property
    def consents_file(self) -> Path:
        return self.path / "consents.json"

    def _scripts(self, source: str, place: str, writes_to: Path) -> dict[Path, bytes]:
        """Return link.js and one agent's scripts. They name their folder, as its variables may differ."""
        folder = json.dumps(str(writes_to)).encode()
        files = {self.path / "link.js": (_SOURCES / "link.js").read_bytes()}
        for script in (_SOURCES / source).iterdir():
            files[self.path / place / script.name] = script.read_bytes().replace(b'"<folder>"', folder)
        return files

    def consents(self) -> dict[str, object]:
        """Return each consent by its name. As in the script, only `True` gives one."""
        try:
            consents = json.loads(content_of(self.consents_file))
        except (ValueError, RecursionError):
            return {}
        return consents if isinstance(consents, dict) and self._is_ours() else {}

    def set_consent(self, name: str, value: object) -> bool:
        """Save one consent, and return whether that changed anything."""
        before = self.consents()
        after = before | {name: value, "relay": RELAY}
        record.remove_drafts(self.consents_file)
        write_or_explain(self.consents_file, json.dumps(after).encode() + b"\n")
        renew_messages()
        return after != before

    def remove(self) -> bool:
        record.remove_drafts(self.consents_file)
        if self._is_ours():
            self.consents_file.unlink(missing_ok=True)
            renew_messages()
        return super().remove()
