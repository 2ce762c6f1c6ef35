"""`ringdeck answer install` and `uninstall`."""

from argparse import Namespace

from ringdeck.cli.installing import install_everywhere, uninstall_everywhere
from ringdeck.install.hook import install, uninstall


def main(options: Namespace) -> int:
    if options.action == "uninstall":
        return uninstall_everywhere(uninstall, options)
    exit_code = install_everywhere("the hook", install, options)
    if exit_code == 0:
        print("When a key says `allow?` or `question`, hold it to read the request and answer it.")
    return exit_code
