"""Parse the command line, run one command, and turn errors into an exit status."""

import io
import os
import sys
from collections.abc import Sequence

from contact_rig.errors import exit_status_of
from contact_rig_cli.commands import build_parser

# The shell's convention for a program that Ctrl-C ended: 128 plus the number of SIGINT.
_INTERRUPTED_STATUS = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``contact-rig``.

    Args:
        argv: The words after the program's name, or None for those of this process.

    Returns:
        The exit status: 0 when done, 1 if a check or a run failed, 2 for bad input, and 130
        after Ctrl-C.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # File and channel names may hold characters that the locale cannot show.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    args = build_parser(loaded=words[:1]).parse_args(words)
    try:
        return exit_status_of(lambda: args.run(args))
    except KeyboardInterrupt:
        return _INTERRUPTED_STATUS
    except BrokenPipeError:
        # The reader has gone, as in "contact-rig events BAG | head". Python flushes standard
        # output on exit, which would fail again unless it leads somewhere else.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
