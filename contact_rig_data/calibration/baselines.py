"""Force bias, taxel and gel baselines, and joint errors, from the quiet part of an excerpt."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from contact_rig.angles import turns_between, unwrapped
from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.quaternions import from_xyzw
from contact_rig.rig import Rig
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Samples
from contact_rig.spans import Spans
from contact_rig_data.calibration.quiet import (
    NothingToMeasureError,
    UnmeasuredError,
    between,
    quiet_part,
    spread,
    stillness,
)
from contact_rig_data.calibration.snapshot import Baseline
from contact_rig_events.payload.model import WRENCH_SCALE, ToolModel

_COLOURS = ("level.red", "level.green", "level.blue")


def resting_channels(rig: Rig) -> list[str]:
    """The channels that are measured at rest: force, touch, and commands of an arm's positions."""
    return [
        name
        for name, channel in rig.channels.items()
        if channel.spec.is_touch or _may_command_arm_positions(rig, name)
    ]


def _may_command_arm_positions(rig: Rig, name: str) -> bool:
    """A gripper's goal does not count: an object may block it, and its unit may be its own."""
    channel = rig.channels[name]
    if not (channel.spec.is_command and channel.spec.per_joint):
        return False
    arm = mover_of(rig, name)
    if arm is None or rig.channels[arm].spec.subject != "arm":
        return False
    return channel.interface in (None, "position") and not channel.timeout_ms


def mover_of(rig: Rig, name: str) -> str | None:
    """The pose or the joints that must be still for a channel to rest."""
    channel = rig.channels[name]
    if channel.spec.subject == "fingertip":
        return None
    named = channel.payload.pose if channel.payload else channel.of
    if named in rig.channels:
        return named
    if channel.spec.is_command and (owner := rig.owner_of(name)):
        return owner
    movers = rig.of_kind("joints")
    if channel.spec.subject == "tool":
        movers = rig.of_kind("pose") | movers
    return next((other for other, mover in movers.items() if mover.hand == channel.hand), None)


def measure_baseline(
    rig: Rig, name: str, data: Mapping[str, Samples], contacts: Spans, latest: bool
) -> Baseline:
    """One channel's baseline; for a command, that of the achieved less the commanded position."""
    channel = rig.channels[name]
    mover = mover_of(rig, name)
    if name not in data:
        raise UnmeasuredError("it has no readable sample")
    samples = data[name]
    moving = data.get(mover or "")
    if channel.spec.is_command:
        samples = _errors(samples, moving, _gripper_joints(rig))
    elif channel.spec.is_image:
        samples = Samples.at(samples.time_ns, [_colour(p) for p in samples.payloads], _COLOURS)
    part = quiet_part(samples, contacts, stillness(moving), latest)
    bears_the_tool = channel.spec.takes_key("payload")
    if not bears_the_tool or mover is None or moving is None:
        return _summary(part)
    place = between(moving, int(part.time_ns.min()), int(part.time_ns.max()))
    if not len(place):
        raise UnmeasuredError(f"'{mover}' does not tell how the tool is held")
    if rig.channels[mover].spec.quantity == "pose":
        return _weighed(part, place, channel.payload)
    place = replace(place, values=unwrapped(place.values, place.columns))
    return replace(_summary(part), posture=_means(place.field("position")).tolist())


def _gripper_joints(rig: Rig) -> set[str]:
    """The joints that the rig file gives to a gripper. An arm's messages may list them too."""
    grippers = rig.of_kind("gripper").values()
    return {joint for gripper in grippers for joint in gripper.joints or ()}


def _means(values: Floats) -> Floats:
    """The mean of each column that has a finite value."""
    return np.asarray(np.ma.masked_invalid(values).mean(axis=0).compressed())


def _summary(part: Samples) -> Baseline:
    noise = spread(part.values)
    known = np.flatnonzero(np.isfinite(noise))
    middle_ns = (int(part.time_ns.min()) + int(part.time_ns.max())) // 2
    columns, mean = [part.columns[i] for i in known], _means(part.values[:, known])
    return Baseline(middle_ns, len(part), columns, mean.tolist(), noise[known].tolist())


def _weighed(part: Samples, pose: Samples, payload: Payload | None) -> Baseline:
    """Remove a declared payload's weight; without one, note the direction of gravity."""
    tool, quaternions = payload or Payload(0.0), pose.field("orientation")
    quaternions = quaternions[np.isfinite(quaternions).all(axis=1)]
    if not len(quaternions):
        raise UnmeasuredError("the tool's pose has no orientation")
    frames = from_xyzw(quaternions) @ from_xyzw(np.array([tool.sensor_orientation]))[0]
    if payload is None:
        return replace(_summary(part), posture=(-frames[:, 2].mean(axis=0)).tolist())
    gravity = (np.array(tool.gravity) @ frames).mean(axis=0)
    weight = ToolModel(payload).weight(np.append(gravity, np.zeros(3))) / WRENCH_SCALE
    return replace(_summary(replace(part, values=part.values - weight)), weight=weight.tolist())


def _errors(command: Samples, achieved: Samples | None, left_out: set[str]) -> Samples:
    """Each joint's position less its latest command, at the times of the achieved samples."""
    if achieved is None:
        raise UnmeasuredError("the joints that it commands have no readable sample")
    wanted = {f"position.{joint}" for joint in command.names("position") if joint not in left_out}
    columns = [name for name in achieved.columns if name in wanted]
    if not columns:
        raise NothingToMeasureError("no joint has both a commanded and an achieved position")
    command = command[np.argsort(command.time_ns, kind="stable")]
    positions = achieved.values[:, [achieved.columns.index(name) for name in columns]]
    in_force = np.empty(positions.shape)
    for i, name in enumerate(columns):
        targets = command.values[:, command.columns.index(name)]
        given = np.isfinite(targets)
        rows = np.searchsorted(command.time_ns[given], achieved.time_ns, side="right")
        in_force[:, i] = np.append(np.nan, targets[given])[rows]
    errors = positions - in_force - turns_between(in_force, positions, columns)
    return Samples.at(achieved.time_ns, errors, columns)


def _colour(picture: Picture) -> Floats:
    try:
        pixels = picture.pixels()[::4, ::4]
    except ChannelError:
        return np.full(3, np.nan)
    return np.broadcast_to(pixels.mean(axis=(0, 1)) if pixels.size else np.nan, 3)
