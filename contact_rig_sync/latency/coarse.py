"""Whether two channels saw the same thing at all, and at roughly what lag."""

from collections.abc import Sequence

import numpy as np

from contact_rig_sync.latency.estimate import REACH_S, grouped
from contact_rig_sync.latency.regression import Model, Regression, Term
from contact_rig_sync.latency.series import Series

STEP_S = 0.03
_MODEL = Model(window=2.5, blur=STEP_S, rank=4)
_SIGNIFICANT = 3.0


def rough_lag(source: Sequence[Term], response: Series) -> float | None:
    """The lag at which smoothed ``source`` explains ``response`` clearly better than by chance.

    Chance is the same fit at the other lags. The gain must be spread over the recording.
    """
    lags = np.arange(-REACH_S, REACH_S + STEP_S / 2, STEP_S)
    table = Regression(source, response, _MODEL).costs(lags)
    table = table[np.isfinite(table).mean(axis=1) > 0.5]
    if len(table) < 3:
        return None
    table = np.nan_to_num(table - np.nanmedian(table, axis=1, keepdims=True))
    best = int(table.sum(axis=0).argmin())
    gains = -grouped(table)[:, best]
    score = gains.mean() / (gains.std(ddof=1) + 1e-9) * np.sqrt(len(gains))
    return float(lags[best]) if score > _SIGNIFICANT and 0 < best < len(lags) - 1 else None
