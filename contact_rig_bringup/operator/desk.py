"""Where requests become marks: timed, checked, written to the disk, and only then announced."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.marks import Mark, MarkError
from contact_rig.units import SECOND, from_s
from contact_rig_bringup.operator.logbook import Logbook
from contact_rig_bringup.operator.rules import decide
from contact_rig_bringup.operator.status import describe, omissions
from contact_rig_data.labels import MarkFile

# A time outside these limits is a slip of the hand, or comes from another clock.
_AHEAD_S, _BEHIND_S = 1, 600


class Desk:
    """``publish(topic, data)`` is given each serialised message."""

    def __init__(self, book: Logbook, publish: Callable[[str, bytes], None]) -> None:
        self.book, self._publish = book, publish
        self._file: MarkFile | None = None

    def open(self, folder: Path) -> None:
        """Keep the marks in a session folder, and resume from those that it holds.

        They are published again, since a crash may have kept the last from the bag.
        """
        self._file = MarkFile(folder)
        self.book.add(self._file.found)
        for mark in self._file.found:
            self._publish(topics.MARKS.name, mark.encode())

    def submit(self, request: Mark, now_ns: int, ago_s: float = 0.0) -> list[Mark]:
        """Accept a request, or raise ``ContactRigError`` and change nothing."""
        marks = decide(self.book, replace(request, time_ns=_time(request, now_ns, ago_s)))
        if self._file is not None:
            self._file.append(marks)
        self.book.add(marks)
        for mark in marks:
            self._publish(topics.MARKS.name, mark.encode())
            for data in self._episode_marks(mark):
                self._publish(topics.EPISODES.name, data)
        return marks

    def receipt(self, marks: list[Mark]) -> str:
        """What to tell the operator about marks that were just accepted."""
        episode = self.book.episodes[marks[0].episode] if marks[0].kind == "end" else None
        lacks = omissions(self.book, episode) if episode and not episode.discarded else ()
        return ". ".join(filter(None, (describe(marks), " ".join(lacks))))

    def close(self) -> None:
        """Close the label file."""
        if self._file is not None:
            self._file.close()

    def _episode_marks(self, mark: Mark) -> Iterator[bytes]:
        """The latest episode's end is said again when its outcome is corrected."""
        episode = self.book.latest
        if episode is None or episode.index != mark.episode:
            return
        if mark.kind == "start":
            yield encode_episode_mark("start", episode.index, episode.start_ns, episode.instruction)
        elif mark.kind in ("end", "outcome") and episode.complete:
            values = episode.index, episode.end_ns, episode.instruction, episode.outcome
            yield encode_episode_mark("end", *values)


def _time(request: Mark, now_ns: int, ago_s: float) -> int:
    if not 0 <= ago_s <= _BEHIND_S:
        raise MarkError(f"A mark can be from 0 to {_BEHIND_S} s ago, not {ago_s:g} s.")
    time_ns = request.time_ns or now_ns - from_s(ago_s)
    ahead_s = (time_ns - now_ns) / SECOND
    if time_ns < 0 or not -_BEHIND_S <= ahead_s <= _AHEAD_S:
        raise MarkError(
            f"The mark's time is {ahead_s:+.1f} s from now. Stamp it on the rig's clock, or "
            "leave the stamp at zero."
        )
    return time_ns
