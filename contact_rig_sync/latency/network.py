"""Solves the lags between pairs of channels for one offset per channel.

The channels are the nodes of a network, and each estimate is an edge. There are usually more edges
than needed, and a few may be wrong, so the offsets are fitted by robust least squares.

Estimates that share a channel share its errors. Several of them are therefore taken to be no better
than the best single chain of estimates between two channels, which gives the standard deviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import shortest_path

from contact_rig.samples import Floats

# Judgement: an estimate that misses the solution by this many of its standard deviations keeps half
# its weight.
_OUTLIER_SIGMAS = 3.0
# Judgement: the rounds of reweighting. The first kind approaches the least absolute errors, which
# have a single minimum. From there, the second kind discounts outliers as Cauchy's loss does.
_ABSOLUTE_ROUNDS = 25
_CAUCHY_ROUNDS = 15
# Mathematics: chains are summed in microseconds squared, because SciPy takes a weight under 1e-8
# for no edge at all. This is that unit, in seconds.
_CHAIN_UNIT_S = 1e-6


@dataclass(frozen=True)
class Estimate:
    """One measurement of the lag between two channels.

    Attributes:
        first: A channel's name.
        second: The other channel's name.
        law: The name of the law or the method that gave it, as docs/concepts/latency.md lists them.
        lag: How many seconds later ``second`` is stamped than ``first``.
        sigma: The standard deviation of ``lag``, in seconds.
    """

    first: str
    second: str
    law: str
    lag: float
    sigma: float


@dataclass(frozen=True, eq=False)
class OffsetNetwork:
    """The offsets of all channels. Only the differences between them mean anything.

    Attributes:
        names: The N channels.
        offsets_s: (N,) how late each is stamped.
        sigmas_s: (N, N) the standard deviation of each difference. It is infinite between channels
            that no chain of estimates links.
    """

    names: list[str]
    offsets_s: Floats
    sigmas_s: Floats

    def between(self, first: str, second: str) -> tuple[float, float]:
        """Return how many seconds later ``second`` is than ``first``, and the sigma of that."""
        i = self.names.index(first)
        j = self.names.index(second)
        return float(self.offsets_s[j] - self.offsets_s[i]), float(self.sigmas_s[i, j])

    def largest_group(self, max_sigma_s: float = np.inf) -> list[str]:
        """Return the largest group whose sigmas to one central channel are all under a limit."""
        is_linked = self.sigmas_s < max_sigma_s
        centre = is_linked.sum(axis=1).argmax()
        return [self.names[i] for i in np.flatnonzero(is_linked[centre])]


def solve_network(names: Sequence[str], estimates: Sequence[Estimate]) -> OffsetNetwork:
    """Find the offsets x that minimise Σ log(1 + ((x[second] - x[first] - lag) / 3 sigma)²).

    Args:
        names: The channels. They include all that the estimates name.
        estimates: The measured lags. In a chain, each one's variance is increased by the square of
            what it misses the solution by.
    """
    count = len(names)
    if not estimates:
        unlinked = np.where(np.eye(count), 0.0, np.inf)
        return OffsetNetwork(list(names), np.zeros(count), unlinked)
    firsts = np.array([names.index(estimate.first) for estimate in estimates], np.intp)
    seconds = np.array([names.index(estimate.second) for estimate in estimates], np.intp)
    lags_s = np.array([estimate.lag for estimate in estimates])
    sigmas_s = np.array([estimate.sigma for estimate in estimates])
    design = np.eye(count)[seconds] - np.eye(count)[firsts]
    offsets_s = _robust_least_squares(design, lags_s, sigmas_s)

    misses_s = design @ offsets_s - lags_s
    edge_variances = np.full((count, count), np.inf)
    np.minimum.at(edge_variances, (firsts, seconds), sigmas_s**2 + misses_s**2)
    chain_variances = shortest_path(edge_variances / _CHAIN_UNIT_S**2, directed=False)
    return OffsetNetwork(list(names), offsets_s, _CHAIN_UNIT_S * np.sqrt(chain_variances))


def _robust_least_squares(design: Floats, lags_s: Floats, sigmas_s: Floats) -> Floats:
    """Solve ``design @ offsets = lags`` again and again, with less weight on what fits badly."""
    weights = 1 / sigmas_s
    for exponent in [1] * _ABSOLUTE_ROUNDS + [2] * _CAUCHY_ROUNDS:
        offsets_s = np.linalg.lstsq(design * weights[:, None], lags_s * weights, rcond=None)[0]
        misses = np.abs(design @ offsets_s - lags_s) / (_OUTLIER_SIGMAS * sigmas_s)
        weights = 1 / (sigmas_s * np.sqrt(1 + misses**exponent))
    return np.asarray(offsets_s)
