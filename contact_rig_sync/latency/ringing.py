"""Whether a lag may be only the phase of a vibration.

A damper or a force controller shifts a steady vibration by up to a quarter of its
period, with no latency at all. Only what does not repeat, such as a tap, tells the two apart.
"""

import numpy as np
from scipy.signal import find_peaks

from contact_rig_sync.latency.valley import Fit

# Vibrations of 2.5 Hz and more count: those whose half period is within this many seconds.
_LONGEST_HALF_PERIOD_S = 0.2
_STEP_S = 0.01
# A vibration decides a lag if the law gains this share as much again, half a period away.
_ECHO = 0.5
# In half periods: a quarter of a period, and some allowance.
_MOST_PHASE = 0.6


def may_be_phase(fit: Fit, lag: float) -> bool:
    """Whether ``lag``, in seconds, is within the phase shift of a vibration that decides it."""
    if not _STEP_S < abs(lag) <= _MOST_PHASE * _LONGEST_HALF_PERIOD_S:
        return False
    middle = round(_LONGEST_HALF_PERIOD_S / _STEP_S)
    shifts = _STEP_S * np.arange(-middle, middle + 1.0)
    costs = fit.costs(lag + shifts)
    gains = -costs[np.isfinite(costs).all(axis=1)].sum(axis=0)
    peaks = find_peaks(gains)[0]
    if len(peaks) < 2:
        return False
    own = np.abs(peaks - middle).argmin()
    # How far each peak stands above the valley between it and the lag's own peak.
    for peak in np.delete(peaks, own).tolist():
        valley = gains[min(peak, middle) : max(peak, middle) + 1].min()
        is_echo = gains[peak] - valley > _ECHO * (gains[peaks[own]] - valley)
        if is_echo and abs(lag) <= _MOST_PHASE * abs(shifts[peak]):
            return True
    return False
