"""Bound the drift of each sensor's zero within one session.

We measure a channel's baseline at both ends of the session, at several places between them, and on
both sides of each tare. Between two tares, the drift is how far each baseline lies from the first.
The step at a tare is no drift, so the drift after it is added to where the drift before it ended.
The bound is the largest such distance, plus a margin for the noise in the baselines' means.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Floats
from contact_rig.units import SECOND
from contact_rig_data.bags.stretches import Span
from contact_rig_data.calibration.baselines import find_baselines, resting_channels
from contact_rig_data.calibration.excerpt import ContactFinder, sensor_span
from contact_rig_data.calibration.snapshot import Baseline, Snapshots
from contact_rig_data.calibration.storage import read_snapshots
from contact_rig_data.calibration.tares import is_near_tare, spans_between_tares, tare_times
from contact_rig_data.recording import Recording

# Between the two ends, one rest is sought for each so much of the session. Chosen by judgement.
_INNER_SEARCH_INTERVAL_NS = 10 * SECOND
# But no more than this many, which bounds the cost on a long session. Chosen by judgement.
_MAX_INNER_SEARCHES = 12
# The bound adds this many standard errors, so that noise in the means is unlikely to hide a drift.
_STANDARD_ERRORS = 3
# A gel's mean level has next to no noise, so its limit counts in steps of one grey level instead.
_GEL_NOISE_LEVELS = 1.0


@dataclass(frozen=True)
class DriftQuantity:
    """Some columns of a channel whose drift is given as one number, such as a wrench's force.

    Attributes:
        name: What reports call it.
        unit: The unit of its columns.
        columns: The columns' names.
        limit: The drift that is allowed, in ``unit``; None if there is no limit.
        is_vector: Whether its size is the length of a vector, rather than the largest column.
    """

    name: str
    unit: str
    columns: list[str]
    limit: float | None
    is_vector: bool = False

    def size(self, values: Floats) -> float:
        """Return one number for the size of ``values``, which has an entry for each column."""
        if self.is_vector:
            return float(np.linalg.norm(values))
        return float(np.abs(values).max())

    def fits(self, baseline: Baseline) -> bool:
        """Return whether a baseline has all the columns."""
        return set(self.columns) <= set(baseline.columns)

    def means_in(self, baseline: Baseline) -> Floats:
        """Return the mean of each column in a baseline."""
        means, _ = baseline.pick(self.columns)
        return means

    def noises_in(self, baseline: Baseline) -> Floats:
        """Return the standard deviation of each column in a baseline."""
        _, noises = baseline.pick(self.columns)
        return noises

    def rms_noise_in(self, baseline: Baseline) -> float:
        """Return the root mean square of the columns' standard deviations in a baseline."""
        return float(np.sqrt(np.mean(self.noises_in(baseline) ** 2)))


def drift_quantities(rig: Rig, name: str, first: Baseline) -> Iterator[DriftQuantity]:
    """Yield the quantities in which a channel's drift is measured, with the rig file's limits.

    Args:
        rig: The rig.
        name: A channel that has a baseline.
        first: Its first baseline, which tells its columns and its noise.
    """
    limits = rig.preflight
    spec = rig.channels[name].spec
    if spec.is_command:
        yield DriftQuantity("joint error", "rad or m", first.columns, limits.max_joint_drift)
    elif spec.quantity == "wrench":
        if force := first.named("force."):
            yield DriftQuantity("force", "N", force, limits.max_force_drift_n, is_vector=True)
        if torque := first.named("torque."):
            yield DriftQuantity("torque", "N m", torque, limits.max_torque_drift_nm, is_vector=True)
    elif spec.is_image:
        limit_levels = limits.max_touch_drift_sigma * _GEL_NOISE_LEVELS
        yield DriftQuantity("gel", "levels", first.columns, limit_levels)
    else:
        # A pad's unit is unknown, so its limit is a multiple of its noise, if it has any.
        limit = limits.max_touch_drift_sigma * float(np.median(first.noise)) or None
        if spec.quantity == "joint_torques":
            yield DriftQuantity("torque", "N m", first.columns, limit)
        else:
            yield DriftQuantity(spec.quantity, "raw", first.columns, limit)


@dataclass(frozen=True)
class Drift:
    """How far one quantity's zero moved in a session, with the steps of tares left out.

    The fields are keys of ``contact-rig drift --json``.

    Attributes:
        channel: The channel's name.
        quantity: The name of the ``DriftQuantity``.
        unit: The unit of ``change``, ``bound`` and ``limit``.
        change: The drift from the first rest to the last.
        bound: The most that any rest differs from the first, plus three standard errors.
        limit: The bound that is allowed; None if there is no limit.
        tares: How often the channel was tared.
        covered: The share of the session, from 0 to 1, that lies between compared rests.
    """

    channel: str
    quantity: str
    unit: str
    change: float
    bound: float
    limit: float | None
    tares: int
    covered: float

    @property
    def exceeded(self) -> bool:
        """Whether the bound is over the limit."""
        return self.limit is not None and self.bound > self.limit


@dataclass(frozen=True)
class SessionDrift:
    """How the calibration changed within one session.

    Attributes:
        path: The session or bag.
        time_ns: Its first receive time.
        rig: Its rig.
        ends: Its snapshots.
        drifts: The drift of each quantity that could be measured.
        unmeasured: For each channel whose drift is unknown, why.
        changed: The intrinsics, extrinsics and frame IDs that differ between the two ends, as keys
            such as ``frame_ids.wrist``.
    """

    path: Path
    time_ns: int
    rig: Rig
    ends: Snapshots
    drifts: list[Drift]
    unmeasured: dict[str, str]
    changed: list[str]

    @classmethod
    def of(cls, recording: Recording) -> "SessionDrift":
        """Measure a session or a bag."""
        ends = read_snapshots(recording)
        first_ns, _ = recording.reader.span or (0, 0)
        drifts, unmeasured = _measure_drifts(recording, ends)
        changed = _changed_geometry(ends)
        return cls(recording.path, first_ns, recording.rig, ends, drifts, unmeasured, changed)


def _measure_drifts(recording: Recording, ends: Snapshots) -> tuple[list[Drift], dict[str, str]]:
    """Return the drifts, and for each channel that has none, why."""
    rig = recording.rig
    span = sensor_span(recording) or (0, 0)
    names = resting_channels(rig)
    contacts = ContactFinder(recording)

    # The baselines by channel, for each place in the session.
    places = [ends.start.baselines | ends.start.joint_errors]
    for inner_span in _inner_search_spans(span):
        found, _ = find_baselines(recording, contacts, names, inner_span, latest=False)
        places.append(found)
    places.append(ends.end.baselines | ends.end.joint_errors)

    drifts = []
    reasons = {}
    for name in names:
        tares_ns = tare_times(recording, name)
        baselines = [place[name] for place in places if name in place]
        baselines += _baselines_around_tares(recording, contacts, name, tares_ns, span)
        channel_drifts = _channel_drifts(rig, name, baselines, tares_ns, span)
        drifts += channel_drifts
        if not channel_drifts and not _commands_no_positions(rig, name, baselines, ends):
            reasons[name] = _why_unmeasured(name, ends, was_tared=bool(tares_ns))
    return drifts, reasons


def _inner_search_spans(span: Span) -> list[Span]:
    """Cut a session into equal parts, and return all but the first, which has a snapshot."""
    first_ns, last_ns = span
    length_ns = last_ns - first_ns
    parts = min(_MAX_INNER_SEARCHES, length_ns // _INNER_SEARCH_INTERVAL_NS) + 1
    edges_ns = [first_ns + length_ns * part // parts for part in range(1, parts + 1)]
    return list(pairwise(edges_ns))


def _baselines_around_tares(
    recording: Recording, contacts: ContactFinder, name: str, tares_ns: list[int], span: Span
) -> list[Baseline]:
    """Measure the last rest before each tare and the first after it, where there are any."""
    baselines: list[Baseline] = []
    for index, part in enumerate(spans_between_tares(recording, tares_ns, span)):
        if part[0] >= part[1]:
            continue
        follows_a_tare = index > 0
        if follows_a_tare:
            found, _ = find_baselines(recording, contacts, [name], part, latest=False)
            baselines += found.values()
        precedes_a_tare = index < len(tares_ns)
        if precedes_a_tare:
            found, _ = find_baselines(recording, contacts, [name], part, latest=True)
            baselines += found.values()
    return baselines


def _channel_drifts(
    rig: Rig, name: str, baselines: list[Baseline], tares_ns: list[int], span: Span
) -> list[Drift]:
    """Return the drift of each of a channel's quantities that has two comparable baselines."""
    if not baselines:
        return []
    groups = _group_between_tares(baselines, tares_ns)
    drifts = [
        _quantity_drift(name, quantity, groups, span)
        for quantity in drift_quantities(rig, name, baselines[0])
    ]
    return [drift for drift in drifts if drift is not None]


def _group_between_tares(baselines: list[Baseline], tares_ns: list[int]) -> list[list[Baseline]]:
    """Group the baselines from each tare to the next, without those that may hold a tare's step."""
    groups: list[list[Baseline]] = [[] for _ in range(len(tares_ns) + 1)]
    for baseline in sorted(baselines, key=lambda baseline: baseline.time_ns):
        if not is_near_tare(baseline.time_ns, tares_ns):
            earlier_tares = int(np.searchsorted(tares_ns, baseline.time_ns))
            groups[earlier_tares].append(baseline)
    return groups


def _quantity_drift(
    name: str, quantity: DriftQuantity, groups: list[list[Baseline]], span: Span
) -> Drift | None:
    """Add up a quantity's drift over the groups; None if no group has two comparable baselines."""
    # For each column, the drift since the session's first baseline, and that figure's variance.
    drift = np.zeros(len(quantity.columns))
    variance = np.zeros(len(quantity.columns))
    bound = 0.0
    covered_ns = 0
    for group in groups:
        comparable = _largest_comparable_set([each for each in group if quantity.fits(each)])
        if len(comparable) < 2:
            continue
        first, *later = comparable
        # The offset makes this group's first baseline go on from where the last group ended.
        offset = drift - quantity.means_in(first)
        offset_variance = variance + _variance_of_means(quantity, first)
        for baseline in later:
            drift = offset + quantity.means_in(baseline)
            variance = offset_variance + _variance_of_means(quantity, baseline)
            bound = max(bound, quantity.size(np.abs(drift) + _STANDARD_ERRORS * np.sqrt(variance)))
        covered_ns += later[-1].time_ns - first.time_ns
    if not covered_ns:
        return None
    return Drift(
        channel=name,
        quantity=quantity.name,
        unit=quantity.unit,
        change=quantity.size(drift),
        bound=bound,
        limit=quantity.limit,
        tares=len(groups) - 1,
        covered=min(1.0, covered_ns / max(1, span[1] - span[0])),
    )


def _largest_comparable_set(baselines: list[Baseline]) -> list[Baseline]:
    """Return the baselines that were measured in the most common posture."""
    sets = [[other for other in baselines if other.comparable(one)] for one in baselines]
    return max(sets, key=len, default=[])


def _variance_of_means(quantity: DriftQuantity, baseline: Baseline) -> Floats:
    """Return the squared standard error of each column's mean, if the noise is white."""
    return quantity.noises_in(baseline) ** 2 / baseline.samples


def _commands_no_positions(rig: Rig, name: str, baselines: list[Baseline], ends: Snapshots) -> bool:
    """Return whether a command has no joint error by its nature: none was found or failed."""
    has_failed = any(f"joint_errors.{name}" in end.unmeasured for end in ends)
    return rig.channels[name].spec.is_command and not baselines and not has_failed


def _why_unmeasured(name: str, ends: Snapshots, was_tared: bool) -> str:
    """Return why a channel's drift is unknown: a snapshot's reason, or else the postures."""
    for end in ends:
        for key in (f"baselines.{name}", f"joint_errors.{name}"):
            if key in end.unmeasured:
                return end.unmeasured[key]
    reason = "it never rests twice in one posture"
    if was_tared:
        reason += " between two tares"
    return f"{reason}, and no payload and pose tell the tool's weight"


def _changed_geometry(ends: Snapshots) -> list[str]:
    """Return the keys of the intrinsics, extrinsics and frame IDs that differ between the ends."""
    changed = []
    for section in ("intrinsics", "extrinsics", "frame_ids"):
        at_start = getattr(ends.start, section)
        at_end = getattr(ends.end, section)
        for name, value in at_start.items():
            if name in at_end and at_end[name] != value:
                changed.append(f"{section}.{name}")
    return changed
