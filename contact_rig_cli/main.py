"""Parse the command line, run one command, and turn errors into an exit status."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword

from contact_rig import __version__
from contact_rig.errors import exit_status_of
from contact_rig_cli.commands import COMMANDS


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="contact-rig",
        description="Record force, touch, joints and cameras at full rate, aligned in time.",
        epilog="Exit status: 0 done, 1 a check or a run failed, 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"contact-rig {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name == chosen:
            module = import_module(f"contact_rig_cli.commands.{name}{'_' * iskeyword(name)}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``contact-rig``, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names may hold what the locale cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    args = _parser(words[0] if words else None).parse_args(words)
    try:
        return exit_status_of(lambda: args.run(args))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # As in "contact-rig events BAG | head".
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
