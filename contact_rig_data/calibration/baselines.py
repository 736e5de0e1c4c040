"""Measure baselines: the zero and the noise of a channel at rest.

``find_baselines`` reads one short window after another, from one end of a span inwards, until each
channel has rested in one. ``measure_baseline`` does the work on one window. What it measures
depends on the channel:

- A pad or an external torque: its own columns.
- A gel: the mean colour of its pictures.
- A wrench: its columns, less the tool's weight if a payload and a pose tell that. Otherwise the
  posture is noted, so that only rests in the same posture are compared later.
- A command of an arm's joint positions: the achieved less the commanded position.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from contact_rig.angles import turns_between, unwrapped
from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.quaternions import from_xyzw
from contact_rig.rig import Rig
from contact_rig.rig.channel import Payload
from contact_rig.samples import EMPTY, Floats, Samples
from contact_rig.spans import Spans
from contact_rig.units import SECOND
from contact_rig_data.bags.stretches import Span
from contact_rig_data.calibration.excerpt import ContactFinder, read_excerpt, with_command_in_force
from contact_rig_data.calibration.rests import choose_rest, column_noise, samples_between
from contact_rig_data.calibration.snapshot import Baseline, NothingToMeasureError, UnmeasuredError
from contact_rig_data.recording import Recording
from contact_rig_events.payload.model import WRENCH_SCALE, ToolModel

# How much is read at once in the search for a rest. Chosen by judgement.
SEARCH_WINDOW_NS = 3 * SECOND
# How far one search goes, which bounds its cost on a rig that never rests. Chosen by judgement.
SEARCH_REACH_NS = 20 * SECOND
# Windows overlap by the length of a full rest, so that no rest is lost at the border of two.
_WINDOW_OVERLAP_NS = SECOND
# A gel's mean colour is taken over every so many rows and columns, for speed. Chosen by judgement.
_GEL_PIXEL_STEP = 4

_GEL_COLUMNS = ("level.red", "level.green", "level.blue")


def resting_channels(rig: Rig) -> list[str]:
    """Return the channels that get a baseline: force, touch, and commands of an arm's positions."""
    return [
        name
        for name, channel in rig.channels.items()
        if channel.spec.is_touch or _may_command_arm_positions(rig, name)
    ]


def _may_command_arm_positions(rig: Rig, name: str) -> bool:
    """Return whether a channel may hold goals for an arm's joint positions.

    A gripper's goal does not count: an object may block it, and its unit may be its own.
    """
    channel = rig.channels[name]
    if not (channel.spec.is_command and channel.spec.per_joint):
        return False
    mover = mover_of(rig, name)
    if mover is None or rig.channels[mover].spec.subject != "arm":
        return False
    return channel.interface in (None, "position") and not channel.timeout_ms


def mover_of(rig: Rig, name: str) -> str | None:
    """Return a channel's *mover*: the pose or joints channel that must be still for it to rest.

    That is the channel that the rig file names for it, or else the first pose or joints channel of
    the same hand. A fingertip's sensor has none.
    """
    channel = rig.channels[name]
    if channel.spec.subject == "fingertip":
        return None
    named = channel.payload.pose if channel.payload else channel.of
    if named in rig.channels:
        return named
    if channel.spec.is_command:
        owner = rig.owner_of(name)
        if owner:
            return owner
    candidates = rig.of_kind("joints")
    if channel.spec.subject == "tool":
        candidates = rig.of_kind("pose") | candidates
    for candidate_name, candidate in candidates.items():
        if candidate.hand == channel.hand:
            return candidate_name
    return None


def find_baselines(
    recording: Recording, contacts: ContactFinder, names: Collection[str], span: Span, latest: bool
) -> tuple[dict[str, Baseline], dict[str, str]]:
    """Measure each channel at the rest that is nearest to one end of a span.

    Args:
        recording: The session or bag.
        contacts: The recording's contacts.
        names: The channels to measure.
        span: The receive times in which to search, for up to ``SEARCH_REACH_NS``.
        latest: Whether to search from the span's end backwards, rather than from its start.

    Returns:
        The baselines by channel, and for each channel without one, why. A command that gives no
        position of its arm's joints is in neither. Nor is one that may pause and was not sent yet.
    """
    rig = recording.rig
    pending = list(names)
    baselines: dict[str, Baseline] = {}
    reasons: dict[str, str] = {}
    for window in search_windows(span, latest):
        if not pending:
            break
        excerpt = _read_window(recording, pending, window)
        contact_spans = contacts.near(window)
        for name in list(pending):
            if name not in excerpt and rig.channels[name].may_pause:
                continue
            try:
                baselines[name] = measure_baseline(rig, name, excerpt, contact_spans, latest)
                pending.remove(name)
            except NothingToMeasureError:
                pending.remove(name)
            except UnmeasuredError as reason:
                reasons.setdefault(name, str(reason))
    return baselines, {name: reason for name, reason in reasons.items() if name in pending}


def search_windows(span: Span, latest: bool) -> Iterator[Span]:
    """Yield overlapping windows, at least one, from a span's start or, if ``latest``, its end."""
    start_ns, end_ns = span
    reach_ns = min(end_ns - start_ns, SEARCH_REACH_NS)
    stride_ns = SEARCH_WINDOW_NS - _WINDOW_OVERLAP_NS
    for near_ns in range(0, max(1, reach_ns - _WINDOW_OVERLAP_NS), stride_ns):
        far_ns = min(near_ns + SEARCH_WINDOW_NS, reach_ns)
        if latest:
            yield end_ns - far_ns, end_ns - near_ns
        else:
            yield start_ns + near_ns, start_ns + far_ns


def _read_window(recording: Recording, names: list[str], window: Span) -> dict[str, Samples]:
    """Read the channels and their movers. A command that may pause is fetched from further back."""
    rig = recording.rig
    movers = [mover_of(rig, name) for name in names]
    excerpt = read_excerpt(recording, {*names, *filter(None, movers)}, window)
    for name in names:
        if rig.channels[name].may_pause:
            commands = with_command_in_force(recording, name, excerpt.get(name, EMPTY), window)
            if len(commands):
                excerpt[name] = commands
    return excerpt


def measure_baseline(
    rig: Rig, name: str, excerpt: Mapping[str, Samples], contacts: Spans, latest: bool
) -> Baseline:
    """Measure one channel's baseline in a few seconds of samples.

    Args:
        rig: The rig.
        name: One of ``resting_channels``.
        excerpt: The samples of that channel and of its mover, by channel.
        contacts: (N, 2) stretches of contact on the rig's clock.
        latest: Whether to prefer the latest rest rather than the earliest.

    Raises:
        UnmeasuredError: The excerpt gives no baseline. The text says why.
    """
    channel = rig.channels[name]
    mover = mover_of(rig, name)
    if name not in excerpt:
        raise UnmeasuredError("it has no readable sample")
    samples = excerpt[name]
    motion = excerpt.get(mover) if mover else None
    if channel.spec.is_command:
        samples = _joint_errors(samples, motion, _gripper_joints(rig))
    elif channel.spec.is_image:
        colours = [_mean_colour(picture) for picture in samples.payloads]
        samples = Samples.at(samples.time_ns, colours, _GEL_COLUMNS)
    rest = choose_rest(samples, contacts, motion, latest)

    bears_the_tool = channel.spec.takes_key("payload")
    if not bears_the_tool or mover is None or motion is None:
        return _summarise(rest)
    posture = samples_between(motion, int(rest.time_ns.min()), int(rest.time_ns.max()))
    if not len(posture):
        raise UnmeasuredError(f"'{mover}' does not tell how the tool is held")
    if rig.channels[mover].spec.quantity == "pose":
        return _summarise_with_gravity(rest, posture, channel.payload)
    posture = replace(posture, values=unwrapped(posture.values, posture.columns))
    joint_positions = _column_means(posture.field("position"))
    return replace(_summarise(rest), posture=joint_positions.tolist())


def _summarise(rest: Samples) -> Baseline:
    """Return the mean and the noise of each column that has enough finite values."""
    noise = column_noise(rest.values)
    known = np.flatnonzero(np.isfinite(noise))
    return Baseline(
        time_ns=(int(rest.time_ns.min()) + int(rest.time_ns.max())) // 2,
        samples=len(rest),
        columns=[rest.columns[column] for column in known],
        mean=_column_means(rest.values[:, known]).tolist(),
        noise=noise[known].tolist(),
    )


def _column_means(values: Floats) -> Floats:
    """Return the mean of each column that has a finite value, and leave the others out."""
    return np.asarray(np.ma.masked_invalid(values).mean(axis=0).compressed())


def _summarise_with_gravity(rest: Samples, pose: Samples, payload: Payload | None) -> Baseline:
    """Summarise a wrench less its payload's weight, or else note the direction of gravity."""
    quaternions = pose.field("orientation")
    quaternions = quaternions[np.isfinite(quaternions).all(axis=1)]
    if not len(quaternions):
        raise UnmeasuredError("the tool's pose has no orientation")
    tool = payload or Payload(0.0)
    sensor_to_tool = from_xyzw(np.array([tool.sensor_orientation]))[0]
    sensor_to_world = from_xyzw(quaternions) @ sensor_to_tool
    if payload is None:
        down_in_sensor = -sensor_to_world[:, 2].mean(axis=0)
        return replace(_summarise(rest), posture=down_in_sensor.tolist())
    gravity_in_sensor = (np.array(tool.gravity) @ sensor_to_world).mean(axis=0)
    weight = ToolModel(payload).weight(np.append(gravity_in_sensor, np.zeros(3))) / WRENCH_SCALE
    weightless = replace(rest, values=rest.values - weight)
    return replace(_summarise(weightless), weight=weight.tolist())


def _gripper_joints(rig: Rig) -> set[str]:
    """Return the joints that the rig file gives to a gripper. An arm's messages may list them."""
    grippers = rig.of_kind("gripper").values()
    return {joint for gripper in grippers for joint in gripper.joints or ()}


def _joint_errors(commands: Samples, achieved: Samples | None, left_out: set[str]) -> Samples:
    """Return each joint's position less the command in force, at the achieved samples' times."""
    if achieved is None:
        raise UnmeasuredError("the joints that it commands have no readable sample")
    commanded = {
        f"position.{joint}" for joint in commands.names("position") if joint not in left_out
    }
    columns = [column for column in achieved.columns if column in commanded]
    if not columns:
        raise NothingToMeasureError("no joint has both a commanded and an achieved position")

    commands = commands[np.argsort(commands.time_ns, kind="stable")]
    positions = achieved.values[:, [achieved.columns.index(column) for column in columns]]
    in_force = np.empty(positions.shape)
    for index, column in enumerate(columns):
        goals = commands.values[:, commands.columns.index(column)]
        is_given = np.isfinite(goals)
        goals_so_far = np.searchsorted(commands.time_ns[is_given], achieved.time_ns, side="right")
        # Before the first goal, nothing is in force.
        in_force[:, index] = np.append(np.nan, goals[is_given])[goals_so_far]
    errors = positions - in_force - turns_between(in_force, positions, columns)
    return Samples.at(achieved.time_ns, errors, columns)


def _mean_colour(picture: Picture) -> Floats:
    """Return the mean red, green and blue level of a picture; NaN if it cannot be decoded."""
    unknown = np.full(len(_GEL_COLUMNS), np.nan)
    try:
        pixels = picture.pixels()[::_GEL_PIXEL_STEP, ::_GEL_PIXEL_STEP]
    except ChannelError:
        return unknown
    if not pixels.size:
        return unknown
    # A grey picture has one level, which stands for all three colours.
    return np.broadcast_to(pixels.mean(axis=(0, 1)), len(_GEL_COLUMNS))
