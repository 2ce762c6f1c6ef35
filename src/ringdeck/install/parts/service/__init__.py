"""The service, which starts `ringdeck run` at login and after a crash, in this system's own way."""

import sys

if sys.platform == "darwin":
    from ringdeck.install.parts.service.launchd import LaunchdAgent as ServicePart
elif sys.platform == "win32":
    from ringdeck.install.parts.service.logon_task import LogonTask as ServicePart
else:
    from ringdeck.install.parts.service.systemd import SystemdUnit as ServicePart

__all__ = ["ServicePart"]
