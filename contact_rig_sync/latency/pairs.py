"""Every estimate that a pair of channels gives."""

import math
from collections.abc import Iterator

import numpy as np

from contact_rig_sync.latency.coarse import STEP_S, rough_lag
from contact_rig_sync.latency.estimate import Estimate, descend
from contact_rig_sync.latency.laws import Law, laws
from contact_rig_sync.latency.regression import Model, Regression
from contact_rig_sync.latency.views import View


def estimates(first: View, second: View) -> Iterator[Estimate]:
    """One for each law that holds."""
    for law in laws(first, second):
        start = rough_lag(law.source, law.response)
        for model in law.models if start is not None else ():
            if found := _refine(law, model, start or 0.0):
                yield Estimate(first.name, second.name, law.name, *found)


def _refine(law: Law, model: Model, start: float) -> tuple[float, float] | None:
    fit = Regression(law.source, law.response, model)
    whole = np.isfinite(fit.costs(start + STEP_S * np.array([-2.0, 0, 2]))).all(axis=1)
    valley = descend(lambda lags: np.nan_to_num(fit.costs(lags)[whole]), start, STEP_S / 5)
    return valley and (valley.lag, math.hypot(valley.scatter, 0.2 * valley.width))
