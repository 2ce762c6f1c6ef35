"""The `ringdeck` command. The forms that other programs run skip the parser and its imports."""

import gc
import os
import sys


def main() -> int:
    # A standard stream that the caller has closed would give its number to the next file that is opened.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    match sys.argv[1:]:
        case ["statusline", "save"]:
            from ringdeck.cli.relay import save_in_background

            return save_in_background()
        case ["statusline", "--", *command] if command:
            gc.disable()  # collecting garbage would be a good part of this short life
            from ringdeck.cli.relay import relay

            return relay(command)
        case ["answer", "hook"]:
            return 0  # Claude Code runs this until `setup` has removed 0.3's hook
        case ["plugin", "run", *arguments]:
            from ringdeck.cli import plugin_run

            return plugin_run.main(arguments)
        case arguments:
            gc.disable()  # until the command is imported: imports make many objects, and little garbage
            from ringdeck.cli.main import dispatch

            return dispatch(arguments)


if __name__ == "__main__":
    sys.exit(main())
