"""A command inside the aligner: it is in force from its time until the next, however long."""

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import EMPTY, Floats, Samples, Times, concatenate
from contact_rig.units import from_s
from contact_rig_sync.align.frame import ChannelFrame, Nearest, Status
from contact_rig_sync.validity.unusable import SampleJudge


class CommandHold:
    """Gives each frame the command that is in force. No frame waits for it.

    Where messages carry only some joints, each joint keeps its own latest command. After an
    unusable command, none is known to be in force until the next.

    Attributes:
        dropped: Samples that no frame carried, because none came within ``sync.buffer_s``.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self._spec = channel.spec
        self._buffer_ns = from_s(rig.sync.buffer_s)
        # The samples that no frame has carried: those that a frame has seen, and the others.
        self._seen = EMPTY
        self._unseen = EMPTY
        self._columns: tuple[str, ...] = ()
        self._value: Floats = np.empty(0)
        self._since_ns: Times = np.empty(0, np.int64)
        self._latest = EMPTY
        self._judge = SampleJudge(channel)
        # The time and the receive time of each unusable sample that is not yet in force.
        self._unusable: set[tuple[int, int]] = set()
        self._is_spoiled = False
        self.dropped = 0

    @property
    def uncarried(self) -> int:
        """How many samples are waiting for a frame."""
        return len(self._seen) + len(self._unseen)

    def push(self, samples: Samples) -> None:
        """Add a block that is not empty."""
        self._unseen = concatenate([self._unseen, samples])
        bad = samples[self._judge.judge(samples) != 0]
        self._unusable.update(_keys(bad))
        added = len(samples.columns) - len(self._columns)
        if added:
            self._columns = samples.columns
            self._value = np.append(self._value, np.full(added, np.nan))
            self._since_ns = np.append(self._since_ns, np.zeros(added, np.int64))

    def advance(self, now_ns: int) -> None:
        """Let go of the samples that have waited too long for a frame. They stay in force."""
        self._see(now_ns)
        is_old = self._seen.receive_ns < now_ns - self._buffer_ns
        if is_old.any():
            self._put_in_force(self._seen[is_old])
            self.dropped += int(is_old.sum())
            self._seen = self._seen[~is_old]

    def take(self, time_ns: int, due_ns: int) -> ChannelFrame:
        """The command's part of a frame, from the samples received by ``due_ns``."""
        self.advance(due_ns)
        is_past = self._seen.time_ns <= time_ns
        carried = self._seen[is_past]
        self._seen = self._seen[~is_past]
        self._put_in_force(carried)
        # A value is from the future only if it is stamped on another clock than the frames.
        value = np.where(self._since_ns <= time_ns, self._value, np.nan)
        known = dict(zip(self._columns, np.isfinite(value).tolist(), strict=True))
        is_valid = known and all(known[name] for name in self._spec.needed_columns(self._columns))
        values = np.full((len(carried), len(self._columns)), np.nan)
        if len(carried):
            values[:, : len(carried.columns)] = carried.values
        status = Status.OK if is_valid and not self._is_spoiled else Status.GAP
        nearest = self._nearest(time_ns)
        return ChannelFrame(status, self._columns, value, nearest, carried.time_ns, values, [])

    def _see(self, receive_ns: int) -> None:
        count = int(np.searchsorted(self._unseen.receive_ns, receive_ns, side="right"))
        if count:
            self._seen = concatenate([self._seen, self._unseen[:count]])
            self._unseen = self._unseen[count:]

    def _put_in_force(self, samples: Samples) -> None:
        """Apply samples in order of arrival, as a controller does. Damaged ones are void."""
        if len(samples):
            self._is_spoiled = bool(self._unusable) and _keys(samples)[-1] in self._unusable
        if self._unusable:
            self._unusable.difference_update(_keys(samples))
        known = np.isfinite(samples.values)
        if not known.any():
            return
        if not self._spec.per_joint:
            known[:] = known.any(axis=1, keepdims=True)
        columns = np.flatnonzero(known.any(axis=0))
        rows = len(samples) - 1 - known[::-1, columns].argmax(axis=0)
        self._value[columns] = samples.values[rows, columns]
        self._since_ns[columns] = samples.time_ns[rows]
        self._latest = samples[rows.max() : rows.max() + 1]

    def _nearest(self, time_ns: int) -> Nearest | None:
        """The command in force, whose offset is minus its age."""
        latest = self._latest
        if not len(latest):
            return None
        offset_ns = int(latest.time_ns[0]) - time_ns
        return Nearest(offset_ns, int(latest.stamp_ns[0]), int(latest.receive_ns[0]), None)


def _keys(samples: Samples) -> list[tuple[int, int]]:
    return list(zip(samples.time_ns.tolist(), samples.receive_ns.tolist(), strict=True))
