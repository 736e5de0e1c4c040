"""What each force and touch channel reads with no load, so that a policy feels only contact."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from contact_rig.blending import quaternion_columns
from contact_rig.rig import Rig
from contact_rig.spans import overlap
from contact_rig.units import MILLISECOND
from contact_rig_data.calibration import Snapshots, zeros_of
from contact_rig_data.calibration.baselines import mover_of
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.grid import Grid
from contact_rig_data.export.masking import BadStretches
from contact_rig_data.export.observation import WRENCH_COLUMNS, Values, tool_weight
from contact_rig_data.export.profile import Profile
from contact_rig_data.labels import Labels
from contact_rig_data.labels.contact import contacts_of
from contact_rig_data.recording import Recording

# Long enough to average a sensor's noise out, and short enough to end before most first contacts.
_OPENING_NS = 250 * MILLISECOND
# A rest reaches this far on either side of its middle. A frozen sensor looks like a perfect one.
_REST_NS = 500 * MILLISECOND

Origin = Literal["snapshot", "payload", "opening", "borrowed", "unknown"]


@dataclass(frozen=True)
class Zero:
    """A channel's zero from one time on, without the weight of a declared payload.

    Attributes:
        values: By column. Empty if it is unknown.
        origin: ``snapshot`` is a rest out of contact: the opening snapshot's, or the first after
            a tare. ``payload`` is the rig file's ``payload.bias``. The next two stand in where
            there is neither: ``opening`` is the episode's first moments, free of contact but not
            at rest, and ``borrowed`` is another episode's.
    """

    from_ns: int
    values: dict[str, float]
    origin: Origin


def weighing_pose(rig: Rig, name: str, profiles: Mapping[str, Profile]) -> str | None:
    """The pose that tells how a channel's declared payload hangs; None if it lacks either."""
    pose = mover_of(rig, name) if rig.channels[name].payload else None
    has_orientation = pose in profiles and quaternion_columns(profiles[str(pose)].columns)
    return pose if has_orientation else None


class ZeroFinder:
    """Finds the zeros of a recording's force and touch, never among the ``bad`` samples."""

    def __init__(
        self,
        recording: Recording,
        snapshots: Snapshots,
        labels: Labels,
        profiles: Mapping[str, Profile],
        bad: Mapping[str, BadStretches],
    ) -> None:
        self._bad = bad
        self._recording = recording
        self._labels = labels
        self._profiles = profiles
        self._measured = {
            name: zeros_of(recording, snapshots, name)
            for name, channel in recording.rig.channels.items()
            if channel.spec.is_touch and profiles[name].columns
        }

    def during(self, grid: Grid) -> dict[str, list[Zero]]:
        """For each channel, its zero at an episode's start, and one for each tare in it."""
        return {name: self._zeros(name, grid) for name in self._measured}

    def _zeros(self, name: str, grid: Grid) -> list[Zero]:
        measured = self._measured[name]
        in_force = sum(from_ns <= grid.start_ns for from_ns, _ in measured) - 1
        payload = self._recording.rig.channels[name].payload
        zeros = []
        for index, (from_ns, baseline) in enumerate(measured):
            if index < in_force or from_ns >= grid.stop_ns:
                continue
            start_ns = max(from_ns, grid.start_ns)
            is_tared = index > 0
            if baseline and not self._bad[name].near(
                baseline.time_ns - _REST_NS, baseline.time_ns + _REST_NS
            ):
                values = dict(zip(baseline.columns, baseline.mean, strict=True))
                zeros.append(Zero(start_ns, values, "snapshot"))
            elif payload and payload.bias and not is_tared and self._pose(name):
                values = dict(zip(WRENCH_COLUMNS, payload.bias, strict=True))
                zeros.append(Zero(start_ns, values, "payload"))
            else:
                zeros.append(self._opening(name, start_ns))
        return zeros

    def _pose(self, name: str) -> str | None:
        return weighing_pose(self._recording.rig, name, self._profiles)

    def _opening(self, name: str, start_ns: int) -> Zero:
        """The median of the first moments, if nothing touches then."""
        rig = self._recording.rig
        span = (start_ns, start_ns + _OPENING_NS)
        unknown = Zero(start_ns, {}, "unknown")
        if overlap(np.array([span]), contacts_of(rig, self._labels.events).spans).any():
            return unknown
        reading = self._median(name, span)
        if reading is None:
            return unknown
        zero = reading.table[0]
        payload = rig.channels[name].payload
        pose = self._pose(name)
        if payload and pose:
            attitude = self._median(pose, span, first_only=True)
            if attitude is None:
                return unknown
            zero = zero - tool_weight(payload, attitude)[0]
        return Zero(start_ns, dict(zip(reading.columns, zero.tolist(), strict=True)), "opening")

    def _median(self, name: str, span: tuple[int, int], first_only: bool = False) -> Values | None:
        """One row, of the columns that the channel fills. None if it has no whole sample."""
        samples = self._bad[name].masked(self._recording.read(name, span))
        columns = self._profiles[name].columns
        if not set(columns) <= set(samples.columns):
            return None
        table = samples.values[:, [samples.columns.index(column) for column in columns]]
        table = table[np.isfinite(table).all(axis=1)]
        if not len(table):
            return None
        return Values(columns, table[:1] if first_only else np.median(table, axis=0)[None])


def settle_zeros(
    episodes: Sequence[tuple[str, list[Zero]]], name: str, zeroed: bool, warn: Callable[[str], None]
) -> list[list[Zero]]:
    """One channel's zeros in each episode, such that its load means the same in all of them.

    Args:
        episodes: The bag of each episode, and the zeros that were found for it.
        name: The channel.
        zeroed: Whether the dataset removes this channel's zero. If not, no episode has one.
        warn: Is told of every bag whose zero is not a sure one.
    """
    if not zeroed:
        warn(
            f"'{name}' has no moment out of contact at which to measure its zero, so the state has "
            "its readings as they are. Begin each session with a second of standing still."
        )
        return [[] for _ in episodes]
    known = [zero for _, zeros in episodes for zero in zeros if zero.values]
    lender = known[0] if known else None
    settled = []
    for bag, zeros in episodes:
        own = []
        for zero in zeros:
            lender = zero if zero.values else lender
            if lender is None:
                raise ExportError(
                    f"{bag} has no moment out of contact at which to measure the zero of '{name}', "
                    "which the dataset removes. Export all the bags together to a new folder."
                )
            own.append(
                zero if zero.values else replace(zero, values=lender.values, origin="borrowed")
            )
        if any(zero.origin == "borrowed" for zero in own):
            warn(f"{bag} starts in contact, so '{name}' takes the zero of a neighbouring episode.")
        settled.append(own)
    rough = {bag for bag, zeros in episodes if any(zero.origin == "opening" for zero in zeros)}
    if rough:
        warn(
            f"{len(rough)} bag(s) have no rest at which to measure the zero of '{name}', so it is "
            f"taken from the first {_OPENING_NS / MILLISECOND:g} ms of each episode."
        )
    return settled
