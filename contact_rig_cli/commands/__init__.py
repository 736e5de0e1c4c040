"""The list of commands, and the parser that is built from it.

Each command is the module of its name in this package, and has three parts:

- Its docstring, which is its ``--help`` text and must give an example.
- ``add_arguments(parser)``, which adds its arguments.
- ``run(args)``, which does the work and returns the exit status.

To add a command, write its module and give it a line in ``COMMANDS``. Only the chosen command is
imported, so that none waits for another's libraries to load.
"""

import argparse
from collections.abc import Container
from importlib import import_module
from keyword import iskeyword

from contact_rig import __version__

# Each command's name and its line in "contact-rig --help".
COMMANDS = {
    "demo": "record a few episodes from the simulated rig, and score the proposed events",
    "record": "record a session from a live rig, or from a replayed bag",
    "preflight": "check the live rig before recording",
    "monitor": "watch the live rig in a window",
    "session": "run the live session from a window",
    "mark": "start or end an episode, or mark what happens in it",
    "replay": "play a bag into the live graph",
    "simulate": "write a simulated session, faster than real time",
    "init": "draft a rig file from a bag or the live graph",
    "inspect": "list a bag's channels with their measured rates and gaps",
    "events": "propose contact events from a bag",
    "score": "score proposed events against a truth file",
    "calibrate": "measure the channels' latencies, or a wrench sensor's payload",
    "check": "check a session's alignment and integrity",
    "drift": "bound the sensors' drift in a session, and their wear across sessions",
    "recover": "write a whole, indexed copy of a bag that was cut short",
    "import": "turn CSV logs and videos into a session",
    "review": "review events and labels with every stream on one timeline",
    "agreement": "measure how well sets of labels agree",
    "labels": "import or export labels as CSV or Label Studio tasks",
    "hands": "import, export, derive and score hand and object data",
    "export": "convert bags into a LeRobot, HDF5 or RLDS dataset",
    "coverage": "show what a campaign holds, and plan what to collect next",
    "audit": "judge a campaign against an acceptance checklist",
    "split": "assign episodes to train, validation and test splits",
    "consent": "list or withdraw operators' consent",
    "completion": "print a shell's completion script",
}


def build_parser(loaded: Container[str]) -> argparse.ArgumentParser:
    """Build the parser of the whole command line.

    Args:
        loaded: The commands to import. The others are listed in the help, but have no arguments
            and cannot run.

    Returns:
        A parser whose result has the chosen command's ``run`` function as ``args.run``.
    """
    parser = argparse.ArgumentParser(
        prog="contact-rig",
        description="Record force, touch, joints and cameras at full rate, aligned in time.",
        epilog="Start with 'contact-rig demo'. 'contact-rig COMMAND --help' gives an example. "
        "Exit status: 0 done, 1 a check or a run failed, 2 bad input.",
    )
    parser.add_argument("--version", action="version", version=f"contact-rig {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if name in loaded:
            module_name = f"{name}_" if iskeyword(name) else name  # "import" is in import_.py.
            module = import_module(f"{__name__}.{module_name}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser
