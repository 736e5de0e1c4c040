"""A command inside the aligner: it is in force from its time until the next, however long.

A command that may pause says nothing by its silence, so no frame waits for it. Each sample goes
through three stages. It is *pushed*. It has *arrived* once the aligner's clock reaches its receive
time. It is put *in force* by the first frame at or after its own time, which also carries it.
"""

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import EMPTY, Floats, Samples, Times, concatenate
from contact_rig.units import from_s
from contact_rig_sync.align.frame import ChannelFrame, NearestSample, Status
from contact_rig_sync.validity.unusable import SampleJudge


class CommandHold:
    """Gives each frame the command that is in force.

    Where messages carry only some joints, each joint keeps its own latest command. After an
    unusable command, none is known to be in force until the next.

    Attributes:
        dropped: How many samples no frame carried, because none came within ``sync.buffer_s``.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self.dropped = 0
        self._spec = channel.spec
        self._buffer_ns = from_s(rig.sync.buffer_s)
        self._judge = SampleJudge(channel)
        # The samples that are not yet in force, by their stage.
        self._pushed = EMPTY
        self._arrived = EMPTY
        # The time and the receive time of each of those that is unusable.
        self._unusable: set[tuple[int, int]] = set()
        # For each column, the value in force and the time of the sample that gave it.
        self._columns: tuple[str, ...] = ()
        self._value: Floats = np.empty(0)
        self._since_ns: Times = np.empty(0, np.int64)
        # The last sample that gave any column its value, as a block of one.
        self._latest = EMPTY
        self._was_last_unusable = False

    @property
    def uncarried(self) -> int:
        """How many samples are waiting for a frame to carry them."""
        return len(self._arrived) + len(self._pushed)

    def push(self, samples: Samples) -> None:
        """Add a block that is not empty."""
        self._pushed = concatenate([self._pushed, samples])
        is_unusable = self._judge.judge(samples) != 0
        self._unusable.update(_identities(samples[is_unusable]))
        added = len(samples.columns) - len(self._columns)
        if added:
            self._columns = samples.columns
            self._value = np.append(self._value, np.full(added, np.nan))
            self._since_ns = np.append(self._since_ns, np.zeros(added, np.int64))

    def advance(self, now_ns: int) -> None:
        """Move on to a receive time. Samples that waited too long for a frame are put in force."""
        count = int(np.searchsorted(self._pushed.receive_ns, now_ns, side="right"))
        if count:
            self._arrived = concatenate([self._arrived, self._pushed[:count]])
            self._pushed = self._pushed[count:]
        is_expired = self._arrived.receive_ns < now_ns - self._buffer_ns
        if is_expired.any():
            self._put_in_force(self._arrived[is_expired])
            self.dropped += int(is_expired.sum())
            self._arrived = self._arrived[~is_expired]

    def take(self, time_ns: int, due_ns: int) -> ChannelFrame:
        """Return the command's part of the frame at ``time_ns``, as it was known at ``due_ns``."""
        self.advance(due_ns)
        is_past = self._arrived.time_ns <= time_ns
        carried = self._arrived[is_past]
        self._arrived = self._arrived[~is_past]
        self._put_in_force(carried)

        # A value is from the future only if it is stamped on another clock than the frames.
        value = np.where(self._since_ns <= time_ns, self._value, np.nan)
        is_valid = self._is_complete(value) and not self._was_last_unusable
        carried_values = np.full((len(carried), len(self._columns)), np.nan)
        if len(carried):
            carried_values[:, : len(carried.columns)] = carried.values
        return ChannelFrame(
            status=Status.OK if is_valid else Status.GAP,
            columns=self._columns,
            value=value,
            nearest=self._sample_in_force(time_ns),
            sample_times_ns=carried.time_ns,
            sample_values=carried_values,
            sample_payloads=[],
        )

    def _is_complete(self, value: Floats) -> bool:
        """Return whether a (K,) value has every column that the channel needs."""
        if not self._columns:
            return False
        is_known = dict(zip(self._columns, np.isfinite(value).tolist(), strict=True))
        return all(is_known[name] for name in self._spec.needed_columns(self._columns))

    def _put_in_force(self, samples: Samples) -> None:
        """Apply samples in order of arrival, as a controller does. Damaged ones change no value."""
        if not len(samples):
            return
        self._was_last_unusable = False
        if self._unusable:
            identities = _identities(samples)
            self._was_last_unusable = identities[-1] in self._unusable
            self._unusable.difference_update(identities)

        is_given = np.isfinite(samples.values)
        if not is_given.any():
            return
        if not self._spec.per_joint:  # Such a command replaces the last one as a whole.
            is_given[:] = is_given.any(axis=1, keepdims=True)
        columns = np.flatnonzero(is_given.any(axis=0))
        last_rows = len(samples) - 1 - is_given[::-1, columns].argmax(axis=0)
        self._value[columns] = samples.values[last_rows, columns]
        self._since_ns[columns] = samples.time_ns[last_rows]
        latest_row = last_rows.max()
        self._latest = samples[latest_row : latest_row + 1]

    def _sample_in_force(self, time_ns: int) -> NearestSample | None:
        """Return the latest command, whose offset is minus its age; None before the first."""
        latest = self._latest
        if not len(latest):
            return None
        offset_ns = int(latest.time_ns[0]) - time_ns
        return NearestSample(offset_ns, int(latest.stamp_ns[0]), int(latest.receive_ns[0]), None)


def _identities(samples: Samples) -> list[tuple[int, int]]:
    """Return each sample's time and receive time, by which it is recognised later."""
    return list(zip(samples.time_ns.tolist(), samples.receive_ns.tolist(), strict=True))
