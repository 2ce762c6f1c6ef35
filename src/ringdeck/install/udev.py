"""On Linux, a udev rule lets the user open a deck. It needs root, so its commands are shown first."""

import os
import subprocess

from ringdeck.base.errors import UserError
from ringdeck.install import Blocker, InstallState, PartStatus
from ringdeck.surfaces.hid import access


class UdevRulePart:
    """This adds the rule with `sudo`, which may ask for a password on the user's terminal."""

    def __init__(self) -> None:
        self.path = access.UDEV_RULE_PATH
        self.install_commands = access.udev_commands()
        self.uninstall_command = f"sudo rm {self.path}"

    def blocker(self) -> Blocker | None:
        return None

    def status(self) -> PartStatus:
        # Any content counts, since a machine with no local login needs another rule.
        return PartStatus(InstallState.CURRENT if os.path.exists(self.path) else InstallState.ABSENT)

    def install(self) -> bool:
        code = subprocess.call(
            ["/bin/sh", "-c", " && ".join(self.install_commands)], stdout=subprocess.DEVNULL
        )
        if code:
            raise UserError(f"its commands exited with {code}. Run them yourself, as root.")
        return True

    def uninstall(self) -> bool:
        """Leave the rule, which other users and programs may have come to rely on."""
        return False
