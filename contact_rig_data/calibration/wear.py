"""How each sensor's zero and noise move across sessions, and when to recalibrate it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from contact_rig.rig import Rig
from contact_rig_data.calibration.drift import Drift, changes, session_drift
from contact_rig_data.calibration.quantities import Quantity, quantities
from contact_rig_data.calibration.snapshot import Baseline, Snapshots
from contact_rig_data.calibration.storage import read_snapshots
from contact_rig_data.recording import Recording


@dataclass(frozen=True)
class SessionDrift:
    """One session. ``time_ns`` is its first receive time, and ``unmeasured`` is by channel."""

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
        ends, time_ns = read_snapshots(recording), (recording.reader.span or (0, 0))[0]
        drifts, unmeasured = session_drift(recording, ends)
        return cls(recording.path, time_ns, recording.rig, ends, drifts, unmeasured, changes(ends))


@dataclass(frozen=True)
class Wear:
    """One quantity of one sensor, with an entry in each list for each session that measured it.

    Attributes:
        sessions: Positions in the list of sessions.
        shift: How far its zero is from the first session's; None in another posture.
        within: The bound on the drift within the session.
        recalibrate: Why the latest session calls for it; empty if it does not.
    """

    rig: str
    channel: str
    serial: str
    quantity: str
    unit: str
    limit: float | None
    noise_limit: float | None
    sessions: list[int] = field(default_factory=list)
    shift: list[float | None] = field(default_factory=list)
    noise: list[float] = field(default_factory=list)
    within: list[float | None] = field(default_factory=list)
    recalibrate: list[str] = field(default_factory=list)


def wear(sessions: Sequence[SessionDrift]) -> list[Wear]:
    """``sessions`` are in order of time. A new ``serial`` in the rig file is a new sensor."""
    sensors: dict[tuple[str, str, str, str], dict[int, Baseline]] = {}
    for i, session in enumerate(sessions):
        start, end = session.ends
        rests = start.baselines | start.joint_errors
        later = end.baselines | end.joint_errors
        for name, channel in session.rig.channels.items():
            if rest := rests.get(name) or later.get(name):
                key = session.rig.name, name, channel.kind, channel.serial
                sensors.setdefault(key, {})[i] = rest
    return [
        _follow(sessions, name, quantity, rests)
        for (_, name, _, _), rests in sensors.items()
        for quantity in quantities(sessions[max(rests)].rig, name, rests[min(rests)])
    ]


def _follow(
    sessions: Sequence[SessionDrift], name: str, quantity: Quantity, rests: dict[int, Baseline]
) -> Wear:
    rests = {i: rest for i, rest in rests.items() if quantity.fits(rest)}
    rig, first = sessions[max(rests)].rig, rests[min(rests)]
    # The noise of a gel's mean level, or of a servo's error, says nothing of the sensor.
    spec = rig.channels[name].spec
    noisy = not (spec.is_image or spec.is_command)
    noise_limit = (rig.preflight.max_noise_growth * quantity.noise(first) if noisy else 0) or None
    sensor = rig.name, name, rig.channels[name].serial
    found = Wear(*sensor, quantity.name, quantity.unit, quantity.limit, noise_limit, list(rests))
    for i, rest in rests.items():
        moved = rest.pick(quantity.columns)[0] - first.pick(quantity.columns)[0]
        own = [d for d in sessions[i].drifts if (d.channel, d.quantity) == (name, quantity.name)]
        found.shift.append(quantity.size(moved) if rest.comparable(first) else None)
        found.noise.append(quantity.noise(rest))
        found.within.append(own[0].bound if own else None)
    if _in_use(found, sessions):
        found.recalibrate.extend(_reasons(found, quantity, first, rests[max(rests)]))
    return found


def _in_use(found: Wear, sessions: Sequence[SessionDrift]) -> bool:
    """Whether the latest session of its rig still has this sensor."""
    rig = next(each.rig for each in reversed(sessions) if each.rig.name == found.rig)
    return found.channel in rig.channels and rig.channels[found.channel].serial == found.serial


def _reasons(found: Wear, quantity: Quantity, first: Baseline, last: Baseline) -> Iterator[str]:
    if found.limit and (found.shift[-1] or 0) > found.limit:
        yield f"its zero has moved by {found.shift[-1]:.3g} {found.unit} since the first session"
    if found.limit and (found.within[-1] or 0) > found.limit:
        yield f"it drifted by up to {found.within[-1]:.3g} {found.unit} in the latest session"
    if found.noise_limit and found.noise[-1] > found.noise_limit:
        yield f"its noise has grown {found.noise[-1] / found.noise[0]:.1f} times"
    before, now = (rest.pick(quantity.columns)[1] for rest in (first, last))
    dead = np.flatnonzero((before > 0) & (now == 0))
    if found.noise_limit and len(dead) and (before > 0).all():
        yield f"{', '.join(quantity.columns[i] for i in dead[:6])} no longer changes"
