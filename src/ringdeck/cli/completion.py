"""`ringdeck completion` prints the shell code for tab completion."""

from argparse import Namespace

from argcomplete.shell_integration import shellcode


def main(options: Namespace) -> None:
    print(shellcode(["ringdeck"], shell=options.shell))
