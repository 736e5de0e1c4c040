"""``timeout_ms``: a velocity or a force is withdrawn when no command follows in time."""

from collections.abc import Sequence

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.receive_clock import ReceiveClock
from contact_rig.samples import EMPTY, Floats, Samples, Times, concatenate, widen


class StopOnTimeout(RowDecoder):
    """Adds a row of zeros ``timeout_ns`` after each command that no other follows by then.

    The zeros are for every column that has had a command, and for all of ``joints``.
    """

    follows_clock = True

    def __init__(
        self,
        commands: RowDecoder,
        timeout_ns: int,
        clock: ReceiveClock,
        joints: Sequence[str] | None,
    ) -> None:
        self._commands = commands
        self._timeout_ns = timeout_ns
        self._clock = clock
        self._has_listed_joints = bool(joints)
        # The latest command, as the row that would stop it, until it has timed out.
        self._running = EMPTY
        self._latest_zeros: Floats = np.empty((1, 0))

    @property
    def memory_ns(self) -> int:
        return self._timeout_ns

    @property
    def is_caught_up(self) -> bool:
        return bool(self._latest_zeros.size)

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        rows = self._commands.decode(messages, received, until_ns)
        self.malformed = self._commands.malformed
        if rows.names("position") or self._commands.follows_clock:
            raise ChannelError(
                "'timeout_ms' is for velocities and forces, and these commands are positions or "
                "trajectories, which stay in force. Remove it, or set 'interface: velocity'."
            )
        running = concatenate([self._running, self._as_zeros(rows)])
        if not len(running):
            return rows
        until_ns = max(until_ns, int(received[-1]) if len(received) else 0)
        stops = self._stops(running, until_ns)
        if not len(stops):
            return rows
        merged = concatenate([rows, stops])
        return merged[np.argsort(merged.receive_ns, kind="stable")]

    def _as_zeros(self, rows: Samples) -> Samples:
        """The rows that are not damaged, with zero for each column that has had a value by then."""
        commands = rows[np.flatnonzero(np.isfinite(rows.values).any(axis=1))]
        if not len(commands):
            return EMPTY
        before = widen(self._latest_zeros, len(rows.columns))
        commanded = np.logical_or.accumulate(np.isfinite(np.vstack([before, commands.values])))[1:]
        if self._has_listed_joints:
            groups = np.array([column.partition(".")[0] for column in rows.columns])
            commanded = commanded @ (groups[:, None] == groups)
        zeros = np.where(commanded, 0.0, np.nan)
        self._latest_zeros = zeros[-1:]
        return Samples(
            commands.time_ns, commands.stamp_ns, commands.receive_ns, zeros, rows.columns
        )

    def _stops(self, running: Samples, until_ns: int) -> Samples:
        """The rows for those of ``running`` that time out. Remembers the last if it has not."""
        clock = self._clock
        sent_ns = clock.to_rig(running.receive_ns)
        next_ns = np.append(running.receive_ns[1:], max(until_ns, running.receive_ns[-1]))
        silence_ns = clock.to_rig(next_ns - 1) - sent_ns
        stopped = []
        stop_times = []
        # A silence is negative where simulated time went back, perhaps after the timeout.
        for row in np.flatnonzero((silence_ns >= self._timeout_ns) | (silence_ns < -1)).tolist():
            silence = int(running.receive_ns[row]), int(next_ns[row])
            due_ns = sent_ns[row : row + 1] + self._timeout_ns
            if clock.latest(*silence) >= due_ns[0]:
                stopped.append(row)
                stop_times.append(clock.when(due_ns, *silence)[0])
        self._running = EMPTY if len(running) - 1 in stopped[-1:] else running[-1:]
        stops = running[np.array(stopped, np.int64)]
        stamps = np.where(stops.stamp_ns != 0, stops.stamp_ns + self._timeout_ns, 0)
        return Samples(stamps, stamps, np.array(stop_times, np.int64), stops.values, stops.columns)
