"""The command line's grammar. A command's failure is one message and an exit code, never a traceback."""

import errno
import gc
import importlib
import io
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import TYPE_CHECKING

from ringdeck.base.errors import UserError
from ringdeck.base.log import log_to_stderr
from ringdeck.cli.process import log_failure, run_in_child
from ringdeck.model.decks import DEFAULT_MODEL, MODELS

if TYPE_CHECKING:
    from ringdeck.install.part import Part

_INTERRUPTED = 130
# These end by themselves, and read folders that may be on a mount that hangs.
_RUN_IN_CHILD = ("config", "context", "doctor", "focus", "status")
# These start often or stay long, so they are spared the import of the parts.
_WITHOUT_PARTS = ("context", "focus", "preview", "run", "status", "statusline")
_PARTS_GROUP = "Install or uninstall one part"
_DESCRIPTION = """ringdeck gives each coding agent session a Stream Deck key, which shows how full its
context is and whether it needs you.

Start with `ringdeck setup`. With no deck at hand, try `ringdeck preview --demo`."""
# Each command with its job, in the order of the help.
_GROUPS = {
    "Set up": {
        "setup": "find your deck and agents, and install what they need",
        "doctor": "find out what is wrong, and how to mend it",
        "config": "write or check the config file",
        "uninstall": "remove all that ringdeck has installed",
    },
    "Use": {
        "run": "draw the keys on the deck until stopped",
        "status": "list every session",
        "focus": "go to a session's terminal",
        "preview": "draw the deck as a PNG",
    },
    _PARTS_GROUP: {},
    "For scripts and rare needs": {
        "context": "print how full one session's context is",
        "statusline": "feed ringdeck from a status line of your own",
        "calibrate": "ask Claude Code for its models' context windows, for no tokens",
        "completion": "print the shell code for tab completion",
    },
}


def _shared_options() -> ArgumentParser:
    shared = ArgumentParser(prog="ringdeck", add_help=False)
    shared.add_argument(
        "--config", metavar="FILE", default=SUPPRESS, help="use this config file, as RINGDECK_CONFIG does"
    )
    shared.add_argument("--debug", action="store_true", default=SUPPRESS, help="log each step")
    return shared


def parser(with_parts: bool = True) -> ArgumentParser:
    parts: list[type[Part]] = importlib.import_module("ringdeck.install.parts").PARTS if with_parts else []
    groups = _GROUPS | {_PARTS_GROUP: {kind.command: kind.job for kind in parts if kind.job}}
    jobs = {name: job for group in groups.values() for name, job in group.items()}
    shared = _shared_options()
    root = ArgumentParser(
        prog="ringdeck",
        parents=[shared],
        usage="%(prog)s [options] COMMAND ...",
        description="\n\n".join([_DESCRIPTION, *map(_describe_group, groups, groups.values())]),
        epilog="`ringdeck COMMAND --help` lists a command's options.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="store_true", help="print the version")
    commands = root.add_subparsers(dest="command", metavar="COMMAND", prog="ringdeck", help=SUPPRESS)

    def add_command(name: str) -> ArgumentParser:
        job = jobs[name]
        return commands.add_parser(name, help=job, description=job, parents=[shared], allow_abbrev=False)

    setup = add_command("setup")
    setup.add_argument("-y", "--yes", action="store_true", help="take the defaults, but never run sudo")
    names = list(dict.fromkeys(kind.command for kind in parts if not kind.root_commands))
    for flag, job in (("with", f"install this part: {', '.join(names)}"), ("without", "leave this part out")):
        setup.add_argument(
            f"--{flag}",
            dest=f"{flag}_parts",
            metavar="PART",
            type=_part_name,
            choices=names,
            action="extend",
            nargs="+",
            default=[],
            help=job,
        )
    setup.add_argument("--dry-run", action="store_true", help="show what the defaults would change")

    uninstall = add_command("uninstall")
    uninstall.add_argument("-y", "--yes", action="store_true", help="do not ask first")
    uninstall.add_argument("--purge", action="store_true", help="remove the config file too")

    run = add_command("run")
    run.add_argument(
        "--deck",
        metavar="SERIAL",
        action="append",
        default=[],
        help="take this deck, even while Elgato's app runs; may be repeated",
    )

    preview = add_command("preview")
    preview.add_argument(
        "-o", "--output", metavar="FILE", default="ringdeck.png", help="default: %(default)s"
    )
    preview.add_argument("--model", type=str.lower, choices=MODELS, default=DEFAULT_MODEL.name)
    preview.add_argument("--demo", action="store_true", help="show every state; needs no agent")
    preview.add_argument("--watch", action="store_true", help="keep the file current")

    status = add_command("status")
    status.add_argument("--json", action="store_true", help="print JSON instead of a table")
    status.add_argument("--watch", action="store_true", help="keep listing; JSON comes one line at a time")

    context = add_command("context")
    context.add_argument("transcript", nargs="?", metavar="TRANSCRIPT", help="default: the calling session's")
    context.add_argument("--json", action="store_true", help="print JSON instead of a line")

    statusline = add_command("statusline")
    statusline.usage = "%(prog)s [install | uninstall | -- COMMAND...]"
    statusline.add_argument(
        "action",
        nargs="?",
        choices=("install", "uninstall"),
        help="with neither: note the number in Claude Code's JSON on stdin, then print it or run COMMAND",
    )

    calibrate = add_command("calibrate")
    calibrate.add_argument("models", nargs="*", metavar="MODEL", help="default: the Claude models in use")

    focus = add_command("focus")
    focus.add_argument(
        "session",
        nargs="?",
        metavar="SESSION",
        help="a name, a part of one or of a branch, an id or a pid; default: the one that most needs you",
    )

    add_command("doctor").add_argument("--all", action="store_true", help="also list what is fine")
    add_command("config").add_argument("action", choices=("init", "check"))

    add_command("completion").add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))
    for kind in parts:
        if kind.job and kind.command not in commands.choices:
            command = add_command(kind.command)
            command.add_argument("action", choices=("install", "uninstall"))
            for name, details in kind.arguments.items():
                command.add_argument(name, **details)
    return root


def _part_name(typed: str) -> str:
    """Take a part's name in any letter case, and the extensions in the plural too."""
    return "extension" if typed.lower() == "extensions" else typed.lower()


def _describe_group(title: str, jobs: dict[str, str]) -> str:
    return "\n".join([f"{title}:", *(f"  {name:<12}{job}" for name, job in jobs.items())])


def dispatch(arguments: list[str]) -> int:
    """Parse the command line, run the command that it names, and return the exit code."""
    _prepare_output()
    words = _shared_options().parse_known_args(arguments)[1]
    root = parser(with_parts=not (words and words[0] in _WITHOUT_PARTS))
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
        return log_failure(error)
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
