"""Bound the drift of each sensor's zero within one session."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from contact_rig.samples import Floats
from contact_rig.units import SECOND
from contact_rig_data.bags.stretches import Span
from contact_rig_data.calibration.baselines import resting_channels
from contact_rig_data.calibration.excerpt import ContactFinder, sensor_span
from contact_rig_data.calibration.measure import find_rest
from contact_rig_data.calibration.quantities import Quantity, quantities
from contact_rig_data.calibration.snapshot import Baseline, Snapshots
from contact_rig_data.calibration.tares import TARE_NS, spans_between, tare_times
from contact_rig_data.recording import Recording

_MOST_STOPS = 12
_STOP_EVERY_NS = 10 * SECOND
_SIGMAS = 3


@dataclass(frozen=True)
class Drift:
    """How far one quantity's zero moved, with the steps of tares left out.

    Attributes:
        change: From the first rest to the last.
        bound: The most that any rest differs from the first, plus three standard errors.
        covered: The share of the session that lies between compared rests.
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


def session_drift(recording: Recording, ends: Snapshots) -> tuple[list[Drift], dict[str, str]]:
    """The drifts, and for each channel that has none, why."""
    rig, span = recording.rig, sensor_span(recording) or (0, 0)
    names = resting_channels(rig)
    contacts = ContactFinder(recording)
    rests = [ends.start.baselines | ends.start.joint_errors]
    rests += [find_rest(recording, contacts, names, stop, False)[0] for stop in _stops(span)]
    rests.append(ends.end.baselines | ends.end.joint_errors)
    drifts, reasons = [], {}
    for name in names:
        tares = tare_times(recording, name)
        found = [rest[name] for rest in rests if name in rest]
        found += _around(recording, contacts, name, tares, span)
        parts = _between(sorted(found, key=lambda rest: rest.time_ns), tares)
        own = [
            drift
            for quantity in (quantities(rig, name, found[0]) if found else ())
            if (drift := _drift(name, quantity, parts, span))
        ]
        drifts += own
        if not own and not _is_no_position_command(recording, name, found, ends):
            reasons[name] = _why_not(name, ends, bool(tares))
    return drifts, reasons


def _stops(span: Span) -> list[Span]:
    count = min(_MOST_STOPS, (span[1] - span[0]) // _STOP_EVERY_NS) + 1
    return list(pairwise(span[0] + (span[1] - span[0]) * i // count for i in range(1, count + 1)))


def _around(
    recording: Recording, contacts: ContactFinder, name: str, tares: list[int], span: Span
) -> Iterator[Baseline]:
    """The rests just before and just after each tare."""
    for i, part in enumerate(spans_between(recording, tares, span)):
        for latest, wanted in ((False, i > 0), (True, i < len(tares))):
            if wanted and part[0] < part[1]:
                yield from find_rest(recording, contacts, [name], part, latest)[0].values()


def _between(rests: list[Baseline], tares: list[int]) -> list[list[Baseline]]:
    """The rests from each tare to the next, without those that may hold a tare's step."""
    parts: list[list[Baseline]] = [[] for _ in range(len(tares) + 1)]
    for rest in rests:
        if all(abs(rest.time_ns - time_ns) > TARE_NS for time_ns in tares):
            parts[int(np.searchsorted(tares, rest.time_ns))].append(rest)
    return parts


def _drift(name: str, quantity: Quantity, parts: list[list[Baseline]], span: Span) -> Drift | None:
    total, variance = np.zeros((2, len(quantity.columns)))
    bound, covered_ns = 0.0, 0
    for part in parts:
        usable = [rest for rest in part if quantity.fits(rest)]
        alike = max(([b for b in usable if b.comparable(a)] for a in usable), key=len, default=[])
        if len(alike) < 2:
            continue
        origin, before = total - alike[0].pick(quantity.columns)[0], variance
        for rest in alike[1:]:
            total = origin + rest.pick(quantity.columns)[0]
            variance = before + _variance(quantity, alike[0]) + _variance(quantity, rest)
            bound = max(bound, quantity.size(np.abs(total) + _SIGMAS * np.sqrt(variance)))
        covered_ns += alike[-1].time_ns - alike[0].time_ns
    if not covered_ns:
        return None
    covered = min(1.0, covered_ns / max(1, span[1] - span[0]))
    figures = quantity.size(total), bound, quantity.limit, len(parts) - 1, covered
    return Drift(name, quantity.name, quantity.unit, *figures)


def _variance(quantity: Quantity, rest: Baseline) -> Floats:
    return rest.pick(quantity.columns)[1] ** 2 / rest.samples


def _is_no_position_command(
    recording: Recording, name: str, rests: list[Baseline], ends: Snapshots
) -> bool:
    """Whether a command has no joint error by its nature: nothing was found or failed."""
    failed = any(f"joint_errors.{name}" in end.unmeasured for end in ends)
    return recording.rig.channels[name].spec.is_command and not rests and not failed


def _why_not(name: str, ends: Snapshots, tared: bool) -> str:
    keys = f"baselines.{name}", f"joint_errors.{name}"
    reasons = (end.unmeasured[key] for end in ends for key in keys if key in end.unmeasured)
    posture = "it never rests twice in one posture" + " between two tares" * tared
    return next(reasons, f"{posture}, and no payload and pose tell the tool's weight")


def changes(ends: Snapshots) -> list[str]:
    """The intrinsics, extrinsics and frame IDs that differ between the two ends."""
    return [
        f"{section}.{name}"
        for section in ("intrinsics", "extrinsics", "frame_ids")
        for name, value in getattr(ends.start, section).items()
        if getattr(ends.end, section).get(name, value) != value
    ]
