"""The errors that a user can act on, and phrases that their messages share.

Commands print these errors without a traceback. A message names the cause and, where there is
one, the cure. Any other exception that reaches a command is a bug.
"""

import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches


class ContactRigError(Exception):
    """The base of every error that is raised on purpose.

    Attributes:
        exit_status: The status that a command exits with. 2 means bad input.
    """

    exit_status = 2


class ConfigError(ContactRigError):
    """A file that a person wrote is not valid."""


class BagError(ContactRigError):
    """A bag or a session cannot be read or written."""


class ChannelError(ContactRigError):
    """A channel's topic is absent, or its messages do not fit its kind."""


class SetupError(ContactRigError):
    """Software that the command needs is not installed or not built."""


class RunError(ContactRigError):
    """The input was good, but a live run did not complete."""

    exit_status = 1


class NotKnownYet(Exception):
    """A message cannot be decoded until something else arrives, such as its joints' names.

    The text says what is awaited. This is not a ``ContactRigError``, because waiting may cure it.
    """


def choices(given: str, valid: Iterable[str]) -> str:
    """Return the sentences that end an error message about an unknown name.

    Args:
        given: The name that the user wrote.
        valid: The names that would have been accepted.

    Returns:
        Text such as ``The nearest is 'wrench'. Valid: wrench, joints.``
    """
    names = list(valid)
    if not names:
        return "There are none."
    nearest = get_close_matches(given.lower(), names, n=1, cutoff=0.0)[0]
    return f"The nearest is '{nearest}'. Valid: {', '.join(names)}."


def too_new(source: object, found: object, known: int, what: str = "format") -> str:
    """Return the error message for a file that a later release wrote.

    Args:
        source: The file's path or name.
        found: The version that the file states.
        known: The highest version that this release reads.
        what: The file's own word for its version.
    """
    return (
        f"{source} has {what} {found}, and this release reads up to {known}. Upgrade contact_rig."
    )


def exit_status_of(program: Callable[[], int | None]) -> int:
    """Run a command or a node, and return the status that its process should exit with.

    That is what ``program`` returns, with None counting as 0. If it raises a ``ContactRigError``,
    the message is printed to stderr and the status is the error's.
    """
    try:
        return program() or 0
    except ContactRigError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        return error.exit_status
