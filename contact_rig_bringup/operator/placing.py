"""Which episode a request is about."""

from collections.abc import Sequence

from contact_rig.episodes import Episode
from contact_rig.errors import choices
from contact_rig.marks import NO_EPISODE, Mark, MarkError
from contact_rig_bringup.operator.logbook import Logbook


def running(book: Logbook) -> Episode:
    """The open episode."""
    if book.open is None:
        raise MarkError("No episode is open. Start one first.")
    return book.open


def named(book: Logbook, mark: Mark) -> Episode:
    """The episode that the request names, or else the latest."""
    if book.latest is None:
        raise MarkError("There is no episode yet. Start one first.")
    if mark.episode == NO_EPISODE:
        return book.latest
    if mark.episode not in book.episodes:
        raise MarkError(f"There is no episode {mark.episode}. Valid: 0 to {book.latest.index}.")
    return book.episodes[mark.episode]


def during(book: Logbook, mark: Mark) -> Episode:
    """The episode that the request's time falls in. It may have ended since."""
    for episode in reversed(book.episodes.values()):
        if episode.start_ns <= mark.time_ns <= episode.end_ns:
            return episode
    raise MarkError(f"That time is before the start of episode {running(book).index}.")


def check_label(label: str, valid: Sequence[str], what: str) -> None:
    """Refuse a label that is not one of ``valid``."""
    if not label:
        raise MarkError(f"Name the {what}. Valid: {', '.join(valid)}.")
    if label not in valid:
        raise MarkError(f"There is no {what} '{label}'. {choices(label, valid)}")
