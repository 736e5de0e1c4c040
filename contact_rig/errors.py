"""Errors that a user can act on. Commands print them without a traceback."""

import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches


class ContactRigError(Exception):
    """Base of every error raised on purpose. Its text names the cause."""

    exit_status = 2


class ConfigError(ContactRigError):
    """A file that a person wrote is not valid."""


class BagError(ContactRigError):
    """A bag or a session cannot be read or written."""


class ChannelError(ContactRigError):
    """A channel's topic is absent, or its messages do not fit its kind."""


class NotKnownYet(Exception):
    """A channel needs something that its topics may still deliver. The text says what."""


class SetupError(ContactRigError):
    """Software that the command needs is not installed or not built."""


class RunError(ContactRigError):
    """The input was good, but a live run did not complete."""

    exit_status = 1


def choices(given: str, valid: Iterable[str]) -> str:
    """The tail of an error message: the nearest valid name, then all of them."""
    names = list(valid)
    if not names:
        return "There are none."
    nearest = get_close_matches(given.lower(), names, n=1, cutoff=0.0)[0]
    return f"The nearest is '{nearest}'. Valid: {', '.join(names)}."


def too_new(source: object, found: object, known: int, what: str = "format") -> str:
    """The message for a file that a later release has written."""
    return (
        f"{source} has {what} {found}, and this release reads up to {known}. Upgrade contact_rig."
    )


def exit_status_of(program: Callable[[], int | None]) -> int:
    """Run a command or a node. An error of ours is printed, and becomes its exit status."""
    try:
        return program() or 0
    except ContactRigError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        return error.exit_status
