"""Print a script that completes commands, options and paths in a shell.

examples:
  source <(contact-rig completion bash)
  contact-rig completion zsh > ~/.zfunc/_contact-rig
"""

import argparse
from pathlib import Path

import shtab

from contact_rig_cli.commands import COMMANDS, build_parser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``completion``."""
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(args: argparse.Namespace) -> int:
    """Print the script, which covers every command's options, and return 0."""
    parser = build_parser(loaded=COMMANDS)
    _mark_path_arguments(parser)
    print(shtab.complete(parser, args.shell))
    return 0


def _mark_path_arguments(parser: argparse.ArgumentParser) -> None:
    """Tell shtab to offer file names for each ``Path`` argument, in subcommands too."""
    for action in parser._actions:  # argparse has no public way to list a parser's arguments.
        if action.type is Path:
            action.complete = shtab.FILE  # type: ignore[attr-defined]
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                _mark_path_arguments(subparser)
