"""What a wrench sensor's frame undergoes, from the poses of the tool."""

import numpy as np

from contact_rig.quaternions import from_xyzw
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_events.signals.intake import Intake
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.thinned import Thinned

GRAVITY, INERTIA, VELOCITY, DOUBT = slice(0, 3), slice(3, 6), slice(6, 9), 9
WIDTH = 10
_NAMES = (*(f"position.{a}" for a in "xyz"), *(f"orientation.{a}" for a in "xyzw"))
_BIN_NS = 8 * MILLISECOND
_LONGEST_S = 0.5
_MISALIGNED_S = 0.008
_UNMODELLED = 0.1


class Motion:
    """Rows of ``GRAVITY``, ``INERTIA`` and ``VELOCITY`` in the sensor's frame, and ``DOUBT``.

    With R the sensor's orientation and p the payload's centre in the world, lever arms included:

        gravity = R' g,  inertia = -R' p'',  velocity = R' p'

    Derivatives are central differences over five poses. The doubt, in m/s^2, bounds the error of
    gravity + inertia from rough poses, a small error of latency, and what the model leaves out.
    """

    def __init__(self, payload: Payload) -> None:
        self._intake, self._thinned = Intake(names=_NAMES), Thinned(_BIN_NS, 4)
        self._mount = from_xyzw(np.array([payload.sensor_orientation]))[0]
        self._arm = np.array(payload.sensor_position_m) + self._mount @ payload.centre_m
        self._gravity = np.array(payload.gravity)

    def __call__(self, samples: Samples) -> tuple[Times, Floats]:
        """(N,) times and (N, ``WIDTH``) rows; they end two poses before ``samples`` do."""
        times, poses = self._intake(samples) if len(samples) else (samples.time_ns, samples.values)
        if len(times):
            times, poses = self._thinned(times, poses)
        if len(times) < 5:
            return times[:0], np.empty((0, WIDTH))
        turned = from_xyzw(poses[:, 3:])
        centres, frames = poses[:, :3] + turned @ self._arm, turned @ self._mount
        gravity = self._gravity @ frames
        wide, velocity, span = _derivatives(times, centres, 2)
        narrow = _derivatives(times, centres, 1)[0]
        change = lengths(narrow[2:] - narrow[:-2]) + lengths(gravity[3:-1] - gravity[1:-3])
        doubt = 2 * _MISALIGNED_S * change / span + _UNMODELLED * lengths(wide)
        doubt += 0.25 * lengths(narrow[1:-1] - wide)
        local = np.stack([-wide, velocity], axis=1) @ frames[2:-2]
        rows = np.column_stack([gravity[2:-2], local.reshape(-1, 6), doubt])
        kept = (span < _LONGEST_S) & (times[4:] > times[:-4])
        return times[2:-2][kept], rows[kept]


def _derivatives(times: Times, points: Floats, stride: int) -> tuple[Floats, Floats, Floats]:
    """Acceleration, velocity and the time spanned, at all but ``stride`` points of each end."""
    steps = np.maximum(np.abs(times[stride:] - times[:-stride]) / SECOND, 1e-3)
    slopes = (points[stride:] - points[:-stride]) / steps[:, None]
    span = steps[stride:] + steps[:-stride]
    later, earlier = slopes[stride:], slopes[:-stride]
    return 2 * (later - earlier) / span[:, None], (later + earlier) / 2, span
