"""At roughly what lag two channels saw the same thing, if they did."""

import numpy as np

from contact_rig_sync.latency.estimate import REACH_S, Costs, resampled

_CERTAIN = 0.7
_NEARER = 0.1  # Per second of lag. Of equal fits, as evenly spaced taps give, the nearest wins.


def rough_lag(costs: Costs, step: float) -> float | None:
    """The lag at which a law gains most over chance, which is its median fit at all lags.

    That lag must also win in most resamplings of the windows, so one event cannot decide it.
    """
    lags = np.linspace(-REACH_S, REACH_S, 2 * round(REACH_S / step) + 1, dtype=np.float64)
    table = costs(lags)
    table = table[np.isfinite(table).mean(axis=1) > 0.3]
    if len(table) < 3:
        return None
    table = np.nan_to_num(table - np.nanmedian(table, axis=1, keepdims=True))
    table *= 1 - _NEARER * np.abs(lags)
    best = int(table.sum(axis=0).argmin())
    wins = np.mean(np.abs(resampled(table).argmin(axis=1) - best) <= 2)
    return float(lags[best]) if wins > _CERTAIN and 0 < best < len(lags) - 1 else None
