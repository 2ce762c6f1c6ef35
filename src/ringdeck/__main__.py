"""This is the `ringdeck` command. The forms that other programs run skip the parser and its imports."""

import sys


def main() -> int:
    match sys.argv[1:]:
        case ["statusline", "save"]:
            from ringdeck.cli.relay import save_in_background

            return save_in_background()
        case ["statusline", "--", *command] if command:
            from ringdeck.cli.relay import relay

            return relay(command)
        case ["answer", "hook"]:
            from ringdeck.cli import hook

            return hook.main()
        case ["plugin", "run", *arguments]:
            from ringdeck.cli import plugin_run

            return plugin_run.main(arguments)
        case arguments:
            from ringdeck.cli.main import dispatch

            return dispatch(arguments)


if __name__ == "__main__":
    sys.exit(main())
