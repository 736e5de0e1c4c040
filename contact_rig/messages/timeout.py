"""A channel's ``timeout_ms`` key: a velocity or a force ends when no command follows in time.

A command is normally held until the next one. But many controllers stop the robot when their
commands cease, and no message records that. So we add the row of zeros that the controller acted
on. The timeout runs on the rig's clock, which may be simulated time.
"""

from collections.abc import Sequence

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.receive_clock import ReceiveClock
from contact_rig.samples import EMPTY, Floats, Samples, Times, concatenate, widen


class StopOnTimeout(RowDecoder):
    """Wraps a decoder of commands, and adds a row of zeros after each command that times out.

    The zeros are in every column that has had a command so far. Other columns stay NaN.

    Args:
        commands: The decoder of the commands themselves.
        timeout_ns: How long a command stays in force if no other follows.
        clock: Converts receive times to the rig's clock.
        joints: The channel's ``joints`` key. If it lists any, all of them are stopped, even those
            that have had no command.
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
        # The latest command's times with the values that would stop it, until it has timed out.
        self._pending_stop = EMPTY
        # (1, C) the values that would stop the latest command, even after it has timed out.
        self._stop_values: Floats = np.empty((1, 0))

    @property
    def memory_ns(self) -> int:
        """A command from up to one timeout ago may still have to be stopped."""
        return self._timeout_ns

    @property
    def is_caught_up(self) -> bool:
        """Whether it has seen a command, and so knows which columns to stop."""
        return bool(self._stop_values.size)

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return the rows of the commands, with those of the stops in between.

        Raises:
            ChannelError: The commands are positions or trajectories.
        """
        rows = self._commands.decode(messages, receive_ns, until_ns)
        self.malformed = self._commands.malformed
        if rows.names("position") or self._commands.follows_clock:
            raise ChannelError(
                "'timeout_ms' is for velocities and forces, and these commands are positions or "
                "trajectories, which stay in force. Remove it, or set 'interface: velocity'."
            )
        possible_stops = concatenate([self._pending_stop, self._possible_stops(rows)])
        if not len(possible_stops):
            return rows
        last_receive_ns = int(receive_ns[-1]) if len(receive_ns) else 0
        stops = self._due_stops(possible_stops, max(until_ns, last_receive_ns))
        if not len(stops):
            return rows
        merged = concatenate([rows, stops])
        return merged[np.argsort(merged.receive_ns, kind="stable")]

    def _possible_stops(self, rows: Samples) -> Samples:
        """Return each undamaged command's times, with the values that would stop it."""
        has_value = np.isfinite(rows.values).any(axis=1)
        commands = rows[np.flatnonzero(has_value)]
        if not len(commands):
            return EMPTY
        # A first row stands for all earlier blocks, and is dropped after the accumulation.
        earlier = widen(self._stop_values, len(rows.columns))
        is_given = np.isfinite(np.vstack([earlier, commands.values]))
        was_commanded = np.logical_or.accumulate(is_given)[1:]
        if self._has_listed_joints:
            # This product of booleans marks each column whose group has a commanded column.
            groups = np.array([column.partition(".")[0] for column in rows.columns])
            is_same_group = groups[:, None] == groups
            was_commanded = was_commanded @ is_same_group
        values = np.where(was_commanded, 0.0, np.nan)
        self._stop_values = values[-1:]
        return Samples(
            commands.time_ns, commands.stamp_ns, commands.receive_ns, values, rows.columns
        )

    def _due_stops(self, possible: Samples, until_ns: int) -> Samples:
        """Return the stops of the commands that time out before the receive time ``until_ns``.

        If the last command has not timed out yet, its stop stays pending for the next block.
        """
        clock = self._clock
        sent_ns = clock.to_rig(possible.receive_ns)
        # The silence after each command lasts until the next is received, or to the block's end.
        block_end_ns = max(until_ns, possible.receive_ns[-1])
        silence_ends_ns = np.append(possible.receive_ns[1:], block_end_ns)
        silence_ns = clock.to_rig(silence_ends_ns - 1) - sent_ns
        # Two commands at one instant give -1. Anything less means that simulated time went back,
        # which it may have done after the timeout.
        may_time_out = (silence_ns >= self._timeout_ns) | (silence_ns < -1)

        timed_out = []
        stop_receive_ns = []
        for row in np.flatnonzero(may_time_out).tolist():
            start_ns = int(possible.receive_ns[row])
            end_ns = int(silence_ends_ns[row])
            due_ns = sent_ns[row : row + 1] + self._timeout_ns
            if clock.latest(start_ns, end_ns) >= due_ns[0]:
                timed_out.append(row)
                stop_receive_ns.append(clock.when(due_ns, start_ns, end_ns)[0])

        has_last_timed_out = bool(timed_out) and timed_out[-1] == len(possible) - 1
        self._pending_stop = EMPTY if has_last_timed_out else possible[-1:]
        stops = possible[np.array(timed_out, np.int64)]
        stamps_ns = np.where(stops.stamp_ns != 0, stops.stamp_ns + self._timeout_ns, 0)
        receive_ns = np.array(stop_receive_ns, np.int64)
        return Samples(stamps_ns, stamps_ns, receive_ns, stops.values, stops.columns)
