"""All pairs solved together: one offset per channel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import shortest_path

from contact_rig.samples import Floats
from contact_rig_sync.latency.estimate import Estimate

_MICRO = 1e-6
_OUTLIER = 3.0  # Standard deviations at which an estimate keeps half its weight.


@dataclass(frozen=True, eq=False)
class Network:
    """The solution, in seconds. Only differences between offsets mean anything.

    Attributes:
        offsets: (N,) how late each of ``names`` is.
        sigmas: (N, N) of each difference; infinite between channels that nothing links.
    """

    names: list[str]
    offsets: Floats
    sigmas: Floats

    def between(self, first: str, second: str) -> tuple[float, float]:
        """How much later ``second`` is than ``first``, and the standard deviation of that."""
        i, j = self.names.index(first), self.names.index(second)
        return float(self.offsets[j] - self.offsets[i]), float(self.sigmas[i, j])

    def largest_group(self, within: float = np.inf) -> list[str]:
        """The most channels whose sigma to one of them is below ``within`` seconds."""
        near = self.sigmas < within
        return [self.names[i] for i in np.flatnonzero(near[near.sum(axis=1).argmax()])]


def solve(names: Sequence[str], estimates: Sequence[Estimate]) -> Network:
    """Minimise Σ log(1 + ((x[second] - x[first] - lag) / 3 sigma)²) over the offsets x.

    Estimates that share a channel share its errors, so many of them are taken to be no better
    than the best chain between two channels. Each counts with what it misses the solution by.
    """
    if not estimates:
        unlinked = np.where(np.eye(len(names)), 0.0, np.inf)
        return Network(list(names), np.zeros(len(names)), unlinked)
    ends = np.array([[names.index(e.first), names.index(e.second)] for e in estimates], np.intp)
    design = np.eye(len(names))[ends[:, 1]] - np.eye(len(names))[ends[:, 0]]
    lags, sigmas = np.array([e.lag for e in estimates]), np.array([e.sigma for e in estimates])
    offsets = _robust(design, lags, sigmas)
    variances = np.full((len(names), len(names)), np.inf)
    np.minimum.at(variances, tuple(ends.T), sigmas**2 + (design @ offsets - lags) ** 2)
    chains = shortest_path(variances / _MICRO**2, directed=False)  # It takes 1e-8 for no link.
    return Network(list(names), offsets, _MICRO * np.sqrt(chains))


def _robust(design: Floats, lags: Floats, sigmas: Floats) -> Floats:
    """Reweighted least squares: absolute errors first, which have one minimum, then Cauchy's."""
    weights = 1 / sigmas
    for turn in range(40):
        offsets = np.linalg.lstsq(design * weights[:, None], lags * weights, rcond=None)[0]
        misses = np.abs(design @ offsets - lags) / (_OUTLIER * sigmas)
        weights = 1 / (sigmas * np.sqrt(1 + misses ** (1 if turn < 25 else 2)))
    return np.asarray(offsets)
