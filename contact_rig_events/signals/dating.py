"""When a flank began, which is earlier than when it crossed a threshold.

The *foot* of a flank is where it leaves the resting level. For a quick flank, we draw a line along
it and see where that meets the resting level. A slow one has its foot deep in the noise, so there
we fit a level and a ramp by least squares. To date the end of a fall, pass the arrays reversed.
"""

import math

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.tuning import signals as tuning


def round_duration(duration_ns: float) -> int:
    """Round to whole microseconds, so that the last bits of a sum never show in an event's time."""
    return tuning.TIME_RESOLUTION_NS * round(duration_ns / tuning.TIME_RESOLUTION_NS)


def tangent_foot(times_ns: Times, rise: Floats, noise: float, toe_share: float) -> tuple[int, int]:
    """Date a rise from zero by following its tangent down.

    Args:
        times_ns: (N,) the times of the samples.
        rise: (N,) the signal above its resting level. It must end on the flank.
        noise: The standard deviation of ``rise`` at rest.
        toe_share: The tangent starts at the last sample that is under this share of the flank's
            top, or within the noise.

    Returns:
        The time of the foot, and how far off that may be, both in nanoseconds.
    """
    top = float(rise[-tuning.FLANK_TOP_SAMPLES :].max())
    noise_band = tuning.FLANK_NOISE_SIGMAS * noise
    toe = min(max(toe_share * top, noise_band), tuning.FLANK_MAX_START_SHARE * top)
    under_toe = np.flatnonzero(rise[:-1] <= toe)
    if not len(under_toe):
        return int(times_ns[0]), abs(int(times_ns[-1] - times_ns[0]))

    # The tangent is the line from the sample `low` to the first one that is clearly higher.
    low = int(under_toe[-1])
    low_ns = int(times_ns[low])
    clearly_higher = max(
        rise[low] + tuning.SLOPE_RISE_SIGMAS * noise, tuning.SLOPE_RISE_RATIO * rise[low]
    )
    high = low + 1 + int(np.argmax(rise[low + 1 :] >= min(clearly_higher, top)))
    step_ns = int(times_ns[low + 1]) - low_ns

    if rise[low] <= noise_band and high == low + 1 and high + 1 < len(rise):
        # The foot lies between these two samples, so the slope must come from the next step.
        next_gain = float(rise[high + 1] - rise[high])
        position = tuning.STEP_POSITION_SHARE
        if next_gain > rise[high]:
            position = 1 - rise[high] / next_gain
        return low_ns + round_duration(position * step_ns), abs(step_ns)

    gain = float(rise[high] - rise[low])
    back_ns = 0
    if gain > 0:
        extrapolation = min(max(rise[low], 0) / gain, tuning.MAX_EXTRAPOLATION_RATIO)
        back_ns = round_duration((int(times_ns[high]) - low_ns) * extrapolation)
    return low_ns - back_ns, max(abs(step_ns), abs(back_ns))


def ramp_foot(rise: Floats, min_samples: int) -> int | None:
    """Date a slow, straight rise by fitting ``a + b * max(i - k, 0)`` to it, for every foot k.

    Args:
        rise: (N,) evenly spaced samples, level at first and then rising.
        min_samples: For how many samples the ramp must rise.

    Returns:
        The index k that fits best. None if that ramp is too short, does not stand out, or leaves
        more than white noise.
    """
    count = len(rise)
    if count < min_samples + 2:
        return None
    # Each candidate is known by its ramp's length, count - 1 - k. Running sums from the end give
    # every ramp's product with the signal and with itself, each about its mean.
    centred = rise - rise.mean()
    ramp_lengths = np.arange(1.0, count)
    products = centred[:0:-1].cumsum().cumsum()
    squares = (ramp_lengths**2).cumsum() - ramp_lengths.cumsum() ** 2 / count
    explained = np.maximum(products, 0) ** 2 / squares
    best = int(explained.argmax())

    residual = math.sqrt(max(float(centred @ centred - explained[best]), 0) / count)
    roughness = float(np.square(np.diff(rise, 2)).mean())
    white_noise = math.sqrt(roughness / tuning.SECOND_DIFFERENCE_VARIANCE)
    height = float(products[best] / squares[best] * ramp_lengths[best])
    max_residual = tuning.RAMP_RESIDUAL_RATIO * white_noise + tuning.RAMP_RESIDUAL_SHARE * height
    stands_out = explained[best] > (tuning.RAMP_SIGMAS * residual) ** 2
    if ramp_lengths[best] >= min_samples and residual <= max_residual and stands_out:
        return count - 2 - best
    return None
