"""`ringdeck service install` and `ringdeck service uninstall`."""

import logging
from argparse import Namespace

from ringdeck.base.errors import UsageError
from ringdeck.base.programs import find_program, own_path, refuse_private_app_data
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigFile
from ringdeck.install.service import install, service_for, uninstall

log = logging.getLogger(__name__)


def main(options: Namespace) -> None:
    if options.print and options.action != "install":
        raise UsageError("--print goes with `service install`")
    file = ConfigFile(options.config)
    service = service_for([str(own_path()), "run", *(["--config", str(file.path)] if file.is_named else [])])
    if options.print:
        print(service.content.decode(service.encoding, errors="replace"), end="")
    elif options.action == "install":
        refuse_private_app_data()
        file.load()  # a broken config would only have the service restart for ever
        if find_program("claude") is None:
            log.warning("`claude` is not on this shell's PATH, so the service will not find it either.")
        install(service)
        print(plain(f"Installed and started {service.path}. Its log: {service.log}"))
    elif (failures := uninstall(service)) is None:
        print("The service is not installed.")
    else:
        for failure in failures:
            log.warning("%s.", failure)
        print(plain(f"Removed {service.path}."))
