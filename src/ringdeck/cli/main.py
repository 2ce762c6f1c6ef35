"""This holds the command line's grammar, and shows a command's failure."""

import errno
import gc
import importlib
import io
import logging
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from ringdeck.base.errors import UserError, reason
from ringdeck.base.log import log_to_stderr
from ringdeck.cli.process import log_failure, run_in_child
from ringdeck.model.decks import DEFAULT_MODEL, MODELS

log = logging.getLogger(__name__)

_INTERRUPTED = 130
# These end by themselves, and read folders that may be on a mount that hangs.
_RUN_IN_CHILD = ("config", "context", "doctor", "focus", "status")


def parser() -> ArgumentParser:
    shared = ArgumentParser(add_help=False)
    shared.add_argument("--config", metavar="FILE", default=SUPPRESS, help="or set RINGDECK_CONFIG")
    shared.add_argument("--debug", action="store_true", default=SUPPRESS, help="log each step")
    root = ArgumentParser(
        prog="ringdeck",
        parents=[shared],
        description="Shows how full each coding agent's context is, on a Stream Deck.",
    )
    root.add_argument("--version", action="store_true", help="print the version")
    commands = root.add_subparsers(dest="command", metavar="COMMAND")

    def add_command(name: str, job: str) -> ArgumentParser:
        return commands.add_parser(name, help=job, description=job, parents=[shared], allow_abbrev=False)

    run = add_command("run", "draw the rings on the deck until stopped")
    run.add_argument(
        "--deck",
        metavar="SERIAL",
        action="append",
        default=[],
        help="take this deck, even while Elgato's app runs; may be repeated",
    )

    preview = add_command("preview", "draw the deck as a PNG")
    preview.add_argument(
        "-o", "--output", metavar="FILE", default="ringdeck.png", help="default: %(default)s"
    )
    preview.add_argument("--model", type=str.lower, choices=MODELS, default=DEFAULT_MODEL.name)
    preview.add_argument("--demo", action="store_true", help="show every state; needs no agent")
    preview.add_argument("--watch", action="store_true", help="keep the file current")

    status = add_command("status", "list every session")
    status.add_argument("--json", action="store_true", help="print JSON instead of a table")
    status.add_argument("--watch", action="store_true", help="keep listing; JSON comes one line at a time")

    context = add_command("context", "print one session's gauge, for hooks and scripts")
    context.add_argument("transcript", nargs="?", metavar="TRANSCRIPT", help="default: the calling session's")
    context.add_argument("--json", action="store_true", help="print JSON instead of a line")

    statusline = add_command("statusline", "get Claude Code's own number from its status line")
    statusline.usage = "%(prog)s [install | uninstall | -- COMMAND...]"
    statusline.add_argument(
        "action",
        nargs="?",
        choices=("install", "uninstall"),
        help="with neither: save the payload on stdin, then run COMMAND on it or print a gauge",
    )

    calibrate = add_command("calibrate", "ask Claude Code for the windows of models, spending no tokens")
    calibrate.add_argument("models", nargs="*", metavar="MODEL", help="default: the Claude models in use")

    focus = add_command("focus", "go to a session's terminal")
    focus.add_argument(
        "session",
        nargs="?",
        metavar="SESSION",
        help="a name, a part of one or of a branch, an id or a pid; default: the one that most needs you",
    )

    plugin = add_command("plugin", "put ringdeck's keys into Elgato's app or OpenDeck")
    plugin.add_argument("action", choices=("install", "uninstall"))
    plugin.add_argument("--into", metavar="DIR", help="default: the app's plugin folder")

    answer = add_command("answer", "answer permission prompts from the deck")
    answer.add_argument("action", choices=("install", "uninstall"))

    extension = add_command("extension", "give the sessions of Pi or OpenCode keys")
    extension.add_argument("action", choices=("install", "uninstall"))
    extension.add_argument("agent", type=str.lower, choices=("pi", "opencode"))

    control = add_command("control", "compact, stop and prompt sessions from the deck")
    control.add_argument("action", choices=("install", "uninstall"))

    add_command("doctor", "check each link from the agents to the deck")
    add_command("config", "write or check the config file").add_argument("action", choices=("init", "check"))

    service = add_command("service", "start `ringdeck run` at login")
    service.add_argument("action", choices=("install", "uninstall"))
    service.add_argument("--print", action="store_true", help="show the service file and change nothing")

    add_command("completion", "print the shell code for tab completion").add_argument(
        "shell", choices=("bash", "zsh", "fish", "powershell")
    )
    return root


def dispatch(arguments: list[str]) -> int:
    """Parse the command line, run the command that it names, and return the exit code."""
    _prepare_output()
    root = parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(root)
    # What follows `statusline --` is the user's own command, and not ours to parse.
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    if "statusline" not in arguments[:cut]:
        cut = len(arguments)
    options = root.parse_args(arguments[:cut], Namespace(config=None, debug=False, watch=False, action=None))
    options.user_command = arguments[cut + 1 :]
    if options.version:
        from importlib.metadata import version

        print(f"ringdeck {version('ringdeck')}")
        return 0
    if options.command is None:
        root.print_help(sys.stderr)
        return 2
    log_to_stderr(options.debug)
    try:
        if options.command in _RUN_IN_CHILD and not options.watch:
            return run_in_child(lambda: _run_command(options))
        return _run_command(options)
    except KeyboardInterrupt:
        return 0 if options.watch else _INTERRUPTED


def _run_command(options: Namespace) -> int:
    """Import and run the command's module, and turn its failure into a message and an exit code."""
    name = "install" if options.action in ("install", "uninstall") else options.command
    module = importlib.import_module(f"ringdeck.cli.{name}")
    gc.freeze()  # what is imported stays, so no collection need look at it
    gc.enable()
    try:
        try:
            code: int | None = module.main(options)
        finally:
            sys.stdout.flush()
    except UserError as failure:
        return log_failure(failure)
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # rich's answer to it is to exit with 1
            return 0
        raise
    except OSError as error:
        if _is_closed_pipe(error):
            # Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        log.error("%s", f"{error.filename}: {reason(error)}" if error.filename else reason(error))
        return 1
    return code or 0


def _prepare_output() -> None:
    """Make output safe for any text, and on Windows make pipes UTF-8 with LF, as our readers expect."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if sys.platform == "win32" and not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="replace")


def _is_closed_pipe(error: OSError) -> bool:
    as_windows_says_it = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or as_windows_says_it
