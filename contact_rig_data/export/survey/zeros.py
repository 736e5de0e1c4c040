"""Finds what each force and touch channel reads with no load, so that a policy feels only contact.

The best zero is a rest out of contact: the opening snapshot's, or the first after a tare. Without
one, the rig file's ``payload.bias`` is taken, and else the median of the episode's first moments.
If something touches even then, the zero is unknown, and planning borrows a neighbouring episode's.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from contact_rig.blending import quaternion_columns
from contact_rig.rig import Rig
from contact_rig.samples import Floats
from contact_rig.spans import overlap, spans_of
from contact_rig.units import MILLISECOND
from contact_rig_data.calibration import Snapshots, zeros_of
from contact_rig_data.calibration.baselines import mover_of
from contact_rig_data.export.state_action.observation import (
    WRENCH_COLUMNS,
    ChannelValues,
    tool_weight,
)
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.frame_grid import FrameGrid
from contact_rig_data.export.survey.samples import BadSpans
from contact_rig_data.labels import Labels
from contact_rig_data.labels.contact import contacts_of
from contact_rig_data.recording import Recording

# An episode's first moments. They are long enough to average a sensor's noise out, and short
# enough to end before most first contacts.
OPENING_NS = 250 * MILLISECOND
# A rest reaches this far on either side of its middle. It must have no bad sample in that time,
# because a frozen sensor looks like one at perfect rest.
_HALF_REST_NS = 500 * MILLISECOND

ZeroOrigin = Literal["snapshot", "payload", "opening", "borrowed", "unknown"]


@dataclass(frozen=True)
class SensorZero:
    """A channel's zero, without the weight of a declared payload. The manifest stores these fields.

    Attributes:
        from_ns: The time from which it is in force.
        values: The zero of each column. Empty if it is unknown.
        origin: ``snapshot`` is a rest out of contact, and ``payload`` is the rig file's
            ``payload.bias``. ``opening`` is the episode's first moments, which are free of contact
            but not at rest. ``borrowed`` is another episode's zero.
    """

    from_ns: int
    values: dict[str, float]
    origin: ZeroOrigin


def payload_pose(rig: Rig, name: str, profiles: Mapping[str, ChannelProfile]) -> str | None:
    """Return the pose channel that tells how the payload of the channel ``name`` hangs.

    It is None if no payload is declared, or if the bag has no such pose with an orientation.
    """
    if not rig.channels[name].payload:
        return None
    pose = mover_of(rig, name)
    if pose is not None and pose in profiles and quaternion_columns(profiles[pose].columns):
        return pose
    return None


class ZeroFinder:
    """Finds the zeros of a recording's force and touch channels.

    Args:
        recording: The bag.
        snapshots: Its calibration at the start and at the end.
        labels: Its events, which tell when something touches.
        profiles: The profile of each channel.
        bad: Each channel's bad samples, which are never taken for a zero.
    """

    def __init__(
        self,
        recording: Recording,
        snapshots: Snapshots,
        labels: Labels,
        profiles: Mapping[str, ChannelProfile],
        bad: Mapping[str, BadSpans],
    ) -> None:
        self._recording = recording
        self._rig = recording.rig
        self._labels = labels
        self._profiles = profiles
        self._bad = bad
        # By channel: the bag's first rest and one for each tare, with the time from which it holds.
        self._rests = {
            name: zeros_of(recording, snapshots, name)
            for name, channel in self._rig.channels.items()
            if channel.spec.is_touch and profiles[name].columns
        }

    def during(self, grid: FrameGrid) -> dict[str, list[SensorZero]]:
        """Return each channel's zero at an episode's start, and one for each tare in it."""
        return {name: self._channel_zeros(name, grid) for name in self._rests}

    def _channel_zeros(self, name: str, grid: FrameGrid) -> list[SensorZero]:
        rests = self._rests[name]
        index_at_start = sum(from_ns <= grid.start_ns for from_ns, _ in rests) - 1
        payload = self._rig.channels[name].payload
        zeros = []
        for index, (from_ns, rest) in enumerate(rests):
            if index < index_at_start or from_ns >= grid.stop_ns:
                continue
            start_ns = max(from_ns, grid.start_ns)
            is_tared = index > 0  # A tare changes the bias that the rig file gives.
            if rest and self._is_good_around(name, rest.time_ns):
                values = dict(zip(rest.columns, rest.mean, strict=True))
                zeros.append(SensorZero(start_ns, values, "snapshot"))
            elif payload and payload.bias and not is_tared and self._payload_pose(name):
                values = dict(zip(WRENCH_COLUMNS, payload.bias, strict=True))
                zeros.append(SensorZero(start_ns, values, "payload"))
            else:
                zeros.append(self._opening_zero(name, start_ns))
        return zeros

    def _is_good_around(self, name: str, rest_ns: int) -> bool:
        """Tell whether a rest whose middle is at ``rest_ns`` has no bad sample."""
        return not self._bad[name].overlapping(rest_ns - _HALF_REST_NS, rest_ns + _HALF_REST_NS)

    def _payload_pose(self, name: str) -> str | None:
        return payload_pose(self._rig, name, self._profiles)

    def _opening_zero(self, name: str, start_ns: int) -> SensorZero:
        """Return the median of the moments after ``start_ns``, less the tool's weight then."""
        span = (start_ns, start_ns + OPENING_NS)
        unknown = SensorZero(start_ns, {}, "unknown")
        contacts = contacts_of(self._rig, self._labels.events)
        if overlap(spans_of([span]), contacts.spans).any():
            return unknown
        readings = self._whole_samples(name, span)
        if readings is None:
            return unknown
        zero = np.median(readings, axis=0)

        payload = self._rig.channels[name].payload
        pose = self._payload_pose(name)
        if payload and pose:
            poses = self._whole_samples(pose, span)
            if poses is None:
                return unknown
            first_pose = ChannelValues(self._profiles[pose].columns, poses[:1])
            zero = zero - tool_weight(payload, first_pose)[0]
        values = dict(zip(self._profiles[name].columns, zero.tolist(), strict=True))
        return SensorZero(start_ns, values, "opening")

    def _whole_samples(self, name: str, span: tuple[int, int]) -> Floats | None:
        """Read the (N, K) good samples that have all of the profile's K columns; None for none."""
        samples = self._bad[name].masked(self._recording.read(name, span))
        columns = self._profiles[name].columns
        if not set(columns) <= set(samples.columns):
            return None
        table = samples.values[:, [samples.columns.index(column) for column in columns]]
        table = table[np.isfinite(table).all(axis=1)]
        return table if len(table) else None
