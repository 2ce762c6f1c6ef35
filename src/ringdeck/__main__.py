"""The `ringdeck` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    # Claude Code runs this form after every reply, so it skips the parser and all that that imports.
    if arguments[:2] == ["statusline", "--"] and arguments[2:]:
        from ringdeck.cli.relay import relay

        return relay(arguments[2:])
    if arguments == ["answer", "hook"]:
        return int(__import__("importlib").import_module("ringdeck.cli.hook").main())
    if arguments[:2] == ["plugin", "run"]:
        return int(__import__("importlib").import_module("ringdeck.cli.plugin_run").main(arguments[2:]))
    from ringdeck.cli.main import dispatch

    return dispatch(arguments)


if __name__ == "__main__":
    sys.exit(main())
