"""Take a snapshot from the data near one end of a recording."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.bags.stretches import Span
from contact_rig_data.calibration import geometry
from contact_rig_data.calibration.baselines import measure_baseline, mover_of, resting_channels
from contact_rig_data.calibration.excerpt import (
    ContactFinder,
    excerpt,
    sensor_span,
    with_command_in_force,
)
from contact_rig_data.calibration.quiet import NothingToMeasureError, UnmeasuredError
from contact_rig_data.calibration.snapshot import Baseline, Latency, Moment, Snapshot
from contact_rig_data.recording import Recording

WINDOW_NS = 3 * SECOND
"""How much is read at once in the search for a rest."""

REACH_NS = 20 * SECOND
"""How far one search for a rest goes."""

_STRIDE_NS = 2 * SECOND  # Windows overlap by a second, the length of a full rest.


def take_snapshot(recording: Recording, moment: Moment) -> Snapshot:
    """Each end looks inwards for a rest, but never past the middle."""
    snapshot, rig = Snapshot(moment), recording.rig
    first_ns, last_ns = sensor_span(recording) or (0, 0)
    middle_ns, latest = (first_ns + last_ns) // 2, moment == "end"
    half = (middle_ns, last_ns) if latest else (first_ns, middle_ns)
    found, reasons = find_rest(
        recording, ContactFinder(recording), resting_channels(rig), half, latest
    )
    outermost = excerpt(recording, rig.channels, next(_windows(half, latest)))
    for name, channel in rig.channels.items():
        section = "joint_errors" if channel.spec.is_command else "baselines"
        if name in found:
            getattr(snapshot, section)[name] = found[name]
        elif name in reasons:
            snapshot.unmeasured[f"{section}.{name}"] = f"near the {moment}, {reasons[name]}"
        with _noting(snapshot, f"latencies.{name}.arrival_ms"):
            declared = channel.latency_ms, channel.latency_sigma_ms, channel.latency_measured
            snapshot.latencies[name] = Latency(*declared, None)
            arrival_ms = _arrival_ms(channel, outermost.get(name, EMPTY))
            snapshot.latencies[name] = Latency(*declared, arrival_ms)
    _add_geometry(snapshot, recording)
    return snapshot


def find_rest(
    recording: Recording, contacts: ContactFinder, names: Collection[str], span: Span, latest: bool
) -> tuple[dict[str, Baseline], dict[str, str]]:
    """The baselines nearest one end of a span of receive times, and why others have none.

    A command that gives no position of its arm's joints has neither a baseline nor a reason.
    Nor has one that may pause, and that has not been sent yet.
    """
    rig = recording.rig
    wanted = list(names)
    found: dict[str, Baseline] = {}
    reasons: dict[str, str] = {}
    for window in _windows(span, latest):
        if not wanted:
            break
        data = _read_window(recording, wanted, window)
        touching = contacts.near(window)
        for name in list(wanted):
            if name not in data and rig.channels[name].may_pause:
                continue
            try:
                found[name] = measure_baseline(rig, name, data, touching, latest)
                wanted.remove(name)
            except NothingToMeasureError:
                wanted.remove(name)
            except UnmeasuredError as reason:
                reasons.setdefault(name, str(reason))
    return found, {name: reason for name, reason in reasons.items() if name in wanted}


def _read_window(recording: Recording, names: list[str], window: Span) -> dict[str, Samples]:
    """The channels and whatever moves them. A command that may pause comes from further back."""
    rig = recording.rig
    movers = filter(None, (mover_of(rig, name) for name in names))
    data = excerpt(recording, {*names, *movers}, window)
    for name in (name for name in names if rig.channels[name].may_pause):
        held = with_command_in_force(recording, name, data.get(name, EMPTY), window)
        if len(held):
            data[name] = held
    return data


def _windows(span: Span, latest: bool) -> Iterator[Span]:
    length_ns = min(span[1] - span[0], REACH_NS)
    for near in range(0, max(1, length_ns - (WINDOW_NS - _STRIDE_NS)), _STRIDE_NS):
        far = min(near + WINDOW_NS, length_ns)
        yield (span[1] - far, span[1] - near) if latest else (span[0] + near, span[0] + far)


def _arrival_ms(channel: Channel, samples: Samples) -> float:
    if channel.clock == "device":
        raise UnmeasuredError("its stamps are on a clock of its own")
    if not samples.stamp_ns.any():
        if channel.spec.is_command:
            raise NothingToMeasureError("a command need not be stamped")
        raise UnmeasuredError("it has no stamped sample")
    return int((samples.receive_ns - samples.stamp_ns)[samples.stamp_ns != 0].min()) / MILLISECOND


def _add_geometry(snapshot: Snapshot, recording: Recording) -> None:
    reader, moment = recording.reader, snapshot.moment
    with _noting(snapshot, "extrinsics"):
        snapshot.extrinsics.update(geometry.extrinsics(reader, moment))
    for name, channel in recording.rig.channels.items():
        with _noting(snapshot, f"frame_ids.{name}"):
            snapshot.frame_ids[name] = geometry.frame_id(reader, channel, moment)
        if channel.info_topic:
            with _noting(snapshot, f"intrinsics.{name}"):
                snapshot.intrinsics[name] = geometry.intrinsics(reader, channel.info_topic, moment)


@contextmanager
def _noting(snapshot: Snapshot, key: str) -> Iterator[None]:
    try:
        yield
    except NothingToMeasureError:
        pass
    except UnmeasuredError as reason:
        snapshot.unmeasured[key] = str(reason)
