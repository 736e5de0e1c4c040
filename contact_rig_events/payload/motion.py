"""What a wrench sensor undergoes as the arm moves it, from the poses of the tool.

A *motion row* holds three vectors in the sensor's frame, and a bound on their error. With R the
sensor's orientation, g gravity, and p the payload's centre of mass in the world:

    GRAVITY       R^T g              m/s^2
    INERTIA       -R^T d2p/dt2       m/s^2
    VELOCITY      R^T dp/dt          m/s
    UNCERTAINTY   one number         m/s^2

The tool pulls on the sensor with its mass times GRAVITY + INERTIA. UNCERTAINTY bounds the error of
that sum which comes from rough poses, from a small error of latency, and from what the model of the
tool leaves out.
"""

import numpy as np

from contact_rig.errors import ConfigError, choices
from contact_rig.messages.columns import POSE_COLUMNS
from contact_rig.quaternions import from_xyzw
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND
from contact_rig_events.detector import Setup
from contact_rig_events.signals.intake import ColumnIntake, Decimator
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.tuning import payload as tuning

# The columns of a motion row, and their number.
GRAVITY = slice(0, 3)
INERTIA = slice(3, 6)
VELOCITY = slice(6, 9)
UNCERTAINTY = 9
MOTION_WIDTH = 10

# One motion row is computed from a pose, the two before it and the two after it.
_POSES_PER_ROW = 5


def pose_channel(setup: Setup) -> str | None:
    """Return the pose channel that carries the wrench sensor of ``setup``, if there is one.

    That is the one that its payload names, or else the first of the same hand.

    Raises:
        ConfigError: The payload names a channel that is no pose channel.
    """
    payload = setup.channel.payload
    if payload is None or not payload.pose:
        return next(iter(setup.beside("pose")), None)
    poses = setup.rig.of_kind("pose")
    if payload.pose not in poses:
        raise ConfigError(
            f"channels.{setup.name}.payload.pose: '{payload.pose}' is no pose channel. "
            f"{choices(payload.pose, poses)}"
        )
    return payload.pose


class SensorMotion:
    """Turns the poses of a tool into motion rows. ``payload`` locates its sensor and mass."""

    def __init__(self, payload: Payload) -> None:
        self._intake = ColumnIntake(columns=POSE_COLUMNS)
        self._decimator = Decimator(tuning.POSE_BIN_NS, overlap=_POSES_PER_ROW - 1)
        # The sensor's orientation and the centre of mass, both in the frame of the poses.
        self._mounting = from_xyzw(np.array([payload.sensor_orientation]))[0]
        self._centre_m = np.array(payload.sensor_position_m) + self._mounting @ payload.centre_m
        self._world_gravity = np.array(payload.gravity)

    def push(self, samples: Samples) -> tuple[Times, Floats]:
        """Take the next poses, and return (N,) times and (N, ``MOTION_WIDTH``) motion rows.

        The rows end two poses before ``samples`` do, because derivatives are central differences.
        """
        times_ns = samples.time_ns
        poses = samples.values
        if len(times_ns):
            times_ns, poses = self._intake.push(samples)
        if len(times_ns):
            times_ns, poses = self._decimator.push(times_ns, poses)
        if len(times_ns) < _POSES_PER_ROW:
            return times_ns[:0], np.empty((0, MOTION_WIDTH))

        tool_rotations = from_xyzw(poses[:, 3:])
        centres_m = poses[:, :3] + tool_rotations @ self._centre_m
        sensor_rotations = tool_rotations @ self._mounting
        gravity = self._world_gravity @ sensor_rotations
        acceleration, velocity, span_s = _derivatives(times_ns, centres_m, stride=2)
        narrow_acceleration, _, _ = _derivatives(times_ns, centres_m, stride=1)
        uncertainty = _uncertainty(gravity, acceleration, narrow_acceleration, span_s)

        # The first two poses and the last two have no derivatives, and give no row.
        in_sensor_frame = np.stack([-acceleration, velocity], axis=1) @ sensor_rotations[2:-2]
        rows = np.column_stack([gravity[2:-2], in_sensor_frame.reshape(-1, 6), uncertainty])
        # Across a stall or a jump of the clock, differences mean nothing.
        is_unbroken = (span_s < tuning.MAX_POSE_SPAN_S) & (times_ns[4:] > times_ns[:-4])
        return times_ns[2:-2][is_unbroken], rows[is_unbroken]


def _derivatives(times_ns: Times, points_m: Floats, stride: int) -> tuple[Floats, Floats, Floats]:
    """Return central differences of (N, 3) points, at all but ``stride`` points of each end.

    Returns:
        The acceleration in m/s^2, the velocity in m/s, and the seconds that each of them spans.
    """
    steps_s = np.abs(times_ns[stride:] - times_ns[:-stride]) / SECOND
    steps_s = np.maximum(steps_s, tuning.MIN_POSE_STEP_S)
    slopes = (points_m[stride:] - points_m[:-stride]) / steps_s[:, None]
    span_s = steps_s[stride:] + steps_s[:-stride]
    earlier = slopes[:-stride]
    later = slopes[stride:]
    return 2 * (later - earlier) / span_s[:, None], (later + earlier) / 2, span_s


def _uncertainty(gravity: Floats, wide: Floats, narrow: Floats, span_s: Floats) -> Floats:
    """Return (N - 4,) bounds on the error of gravity + inertia, in m/s^2.

    Args:
        gravity: (N, 3) at each pose.
        wide: (N - 4, 3) the acceleration from five poses.
        narrow: (N - 2, 3) the acceleration from three poses.
        span_s: (N - 4,) the time that five poses span.
    """
    # This change is from the pose before to the pose after, and so over half of the span.
    change = lengths(narrow[2:] - narrow[:-2]) + lengths(gravity[3:-1] - gravity[1:-3])
    from_latency = 2 * tuning.MISALIGNMENT_S * change / span_s
    from_model = tuning.UNMODELLED_SHARE * lengths(wide)
    from_roughness = tuning.POSE_ROUGHNESS_SHARE * lengths(narrow[1:-1] - wide)
    return from_latency + from_model + from_roughness
