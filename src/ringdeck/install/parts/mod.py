"""The mod: ringdeck's script inside Claude Code, which loads it with no change to its settings."""

import json
from pathlib import Path

from ringdeck.base.files import make_folder, state_folder
from ringdeck.install import record
from ringdeck.install.claude import ClaudePart, why_mod_cannot_load
from ringdeck.install.part import Blocker, content_of
from ringdeck.install.script import ScriptPart
from ringdeck.state.snapshots import snapshot_folder

_AUTHOR = "ringdeck mod install"
_AUTHOR_IN_0_3 = b"ringdeck control install"
_MANIFEST = {
    "name": "ringdeck",
    "author": {"name": _AUTHOR},
    "version": "2.0.0",
    "description": "Tells your Stream Deck this session's numbers, and with your consent takes its commands",
}
GIVEN_IN_0_3 = "given in 0.3"  # a consent that gives nothing until the user renews it


class ModPart(ClaudePart, ScriptPart):
    name = "mod"
    title = "The mod"
    place = "skills/ringdeck"
    job = "get Claude Code's own numbers from inside it"
    gives = (
        "is a small script in Claude Code that tells ringdeck each session's exact numbers, and your plan's "
        "usage. It changes no setting, and saves nothing of a conversation."
    )
    lack = "a few numbers can be outdated"
    first_step = "Restart your running sessions, so that they load what is new."
    after_removal = "Its consents went with it."
    mark = _AUTHOR.encode()

    @property
    def _manifest(self) -> Path:
        return self.path / ".claude-plugin/plugin.json"

    def files(self) -> dict[Path, bytes]:
        files = {self._manifest: json.dumps(_MANIFEST, indent=2).encode() + b"\n"}
        files |= self._scripts("mod", place="hooks", writes_to=state_folder())
        files[self.path / "hooks/hooks.json"] = b'{"modules": ["./register.js"]}\n'
        return files

    def blocker(self) -> Blocker | None:
        return why_mod_cannot_load(self.folder, self.machine)

    def consents(self) -> dict[str, object]:
        implied = {"control": GIVEN_IN_0_3} if self._is_of_0_3() else {}
        return implied | super().consents()

    def write(self) -> bool:
        make_folder(state_folder())  # which the mod never makes
        if self._is_of_0_3():
            self.set_consent("control", self.consents()["control"])  # before the sign of it is written over
        return super().write()

    def remove(self) -> bool:
        if not super().remove():
            return False
        # A session that loses its mod does not clear up after it.
        for snapshot in snapshot_folder().glob("mod.*.json"):
            snapshot.unlink(missing_ok=True)
        record.remove_if_empty(self.folder / "plugins/data/ringdeck-skills-dir")
        return True

    def _is_ours(self) -> bool:
        return super()._is_ours() or self._is_of_0_3()

    def _is_of_0_3(self) -> bool:
        """Say whether it is the mod of release 0.3, whose presence was the consent to control."""
        return _AUTHOR_IN_0_3 in content_of(self._manifest)
