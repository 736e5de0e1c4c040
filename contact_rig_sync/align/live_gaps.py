"""A channel's gaps as a live frame may know them: from the samples received by its due time."""

from collections.abc import Iterator

from contact_rig_sync.validity.channel_gaps import ChannelGaps, ColumnTimeline
from contact_rig_sync.validity.gaps import LongInterval


class LiveGaps(ChannelGaps):
    """No answer depends on how far beyond the given receive time samples have been pushed.

    ``reach_ns`` is always the latest time on the frame's own clock. It tells an interval around
    the frame from the leap to a wild stamp.
    """

    def settled_at(self, time_ns: int, reach_ns: int, arrival_ns: int) -> int | None:
        """When it was known if ``time_ns`` is in a gap; None if that is still open.

        ``arrival_ns`` is when the first sample past ``time_ns`` was received.
        """
        settled_ns = arrival_ns
        for timeline, _ in self.timelines:
            for interval in _around(timeline, time_ns, reach_ns, arrival_ns):
                if not interval.is_covered(time_ns):
                    if interval.settled_ns is None:
                        return None
                    settled_ns = max(settled_ns, interval.settled_ns)
        return settled_ns

    def holes_at(self, time_ns: int, reach_ns: int, due_ns: int) -> dict[str, LongInterval]:
        """By column, the interval around ``time_ns`` that is a gap or may yet be one."""
        holes: dict[str, LongInterval] = {}
        for timeline, columns in self.timelines:
            for interval in _around(timeline, time_ns, reach_ns, due_ns):
                if interval.is_gap or not interval.is_settled_by(due_ns):
                    holes |= dict.fromkeys(columns, interval)
        return holes

    def standing_by(self, due_ns: int) -> dict[str, int]:
        """By column, how long a sample stands without the next. ``due_ns`` must never go back."""
        turns = int(self._shared_ns <= due_ns)
        standing_ns: dict[str, int] = {}
        for timeline, columns in self.timelines:
            stands_ns, _ = timeline.standing(timeline.finder.rhythm_by(due_ns), 0, turns)
            standing_ns |= dict.fromkeys(columns, stands_ns)
        return standing_ns

    def forget(self, receive_ns: int) -> None:
        """Drop what was settled before a receive time, which no later frame is due before."""
        for timeline, _ in self.timelines:
            timeline.finder.rhythm_by(receive_ns)
            while timeline.intervals and timeline.intervals[0].is_settled_by(receive_ns - 1):
                timeline.intervals.popleft()


def _around(
    timeline: ColumnTimeline, time_ns: int, reach_ns: int, receive_ns: int
) -> Iterator[LongInterval]:
    for interval in timeline.intervals:
        if interval.received_ns > receive_ns:
            return
        if interval.start_ns < time_ns < interval.end_ns <= reach_ns:
            yield interval
