"""Test whether one group of episodes differs from the rest, when the episodes are not all alike.

Two things would mislead a plain two-sample test:

- Groups do different work. So values are compared only within a *stratum*, such as one task with
  one object, and the evidence of all strata is added up.
- The episodes of one *cluster*, such as a session, share the conditions of that day. So the
  variance includes a random effect for each cluster.

A continuous value is scored by its rank in its stratum, which is van Elteren's test. A value of 0
or 1 is its own score, which is the Cochran-Mantel-Haenszel test. The statistic is the group's sum
of scores, less what chance would give it. Its variance is that of permuting the scores within each
stratum, plus that of the clusters' random effect.

scipy.stats has neither test, and takes over three times as long to import as scipy.special.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Mask

Codes = NDArray[np.intp]
"""(N,) whole numbers from 0 that stand for labels."""

# Below this p-value, a test of 0s and 1s also takes the exact tail, because with rare failures the
# normal tail is too thin. Larger p-values flag no one, so they are spared the work.
_EXACT_BELOW_P = 0.1
# A cluster with no more weight than this has its strata to itself; the rest is rounding error.
_MIN_CLUSTER_WEIGHT = 1e-9


def label_codes(labels: Sequence[object]) -> Codes:
    """Number the distinct labels from 0 as they first appear, and return each label's number."""
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels], np.intp)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, which bounds the chance of any false alarm among them."""
    order = np.argsort(p_values)
    tests_remaining = np.arange(len(p_values), 0, -1)
    scaled = np.array(p_values, float)[order] * tests_remaining
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(1.0, np.maximum.accumulate(scaled))
    return [float(p) for p in adjusted]


@dataclass(frozen=True)
class GroupContrast:
    """One group against the rest, in the strata that have some of both.

    Attributes:
        difference: The group's mean less that of the rest. A stratum with ``n1`` values of the
            group and ``n0`` others has the weight ``n1 * n0 / (n1 + n0)``.
        p: The two-sided p-value, not adjusted for other tests.
        episodes: How many values of the group were compared.
        others: How many values of the rest were compared.
        clusters: How many clusters those come from, on the side that has fewer.
    """

    difference: float
    p: float
    episodes: int
    others: int
    clusters: int


class StratifiedSample:
    """Values in strata, groups and clusters, in which each group can be tested against the rest.

    Args:
        values: (N,) one value for each episode.
        strata: (N,) the stratum of each value.
        groups: (N,) the group of each value.
        clusters: (N,) the cluster of each value. A cluster lies wholly in one group.
    """

    def __init__(self, values: Floats, strata: Codes, groups: Codes, clusters: Codes) -> None:
        self._values = values
        self._groups = groups
        self._strata = _sorted_codes(strata)
        self._clusters = _sorted_codes(clusters)
        self._stratum_sizes = np.bincount(self._strata)
        self._is_binary = bool(np.isin(values, (0, 1)).all())
        self._scores = self._less_stratum_mean(values if self._is_binary else self._rank_scores())
        squared_scores = np.bincount(self._strata, self._scores**2)
        self._stratum_variances = squared_scores / np.maximum(1, self._stratum_sizes - 1)
        self._cluster_variance, self._cluster_freedom = self._estimate_cluster_effect()

    def contrast(self, group: int) -> GroupContrast | None:
        """Test one group against the rest. Return None if they share no stratum."""
        in_group = self._groups == group
        # Each value's coefficient in the statistic. It is zero where a stratum has only one side.
        coefficients = self._less_stratum_mean(in_group.astype(float))
        total_weight = float(coefficients @ coefficients)
        if not total_weight:
            return None

        p = self._approximate_p(coefficients)
        if self._is_binary and p < _EXACT_BELOW_P:
            p = max(p, self._exact_p(in_group))

        is_compared = coefficients != 0
        own_clusters = self._clusters[in_group & is_compared]
        other_clusters = self._clusters[~in_group & is_compared]
        return GroupContrast(
            difference=float(coefficients @ self._values) / total_weight,
            p=p,
            episodes=len(own_clusters),
            others=len(other_clusters),
            clusters=min(len(np.unique(own_clusters)), len(np.unique(other_clusters))),
        )

    def _less_stratum_mean(self, values: Floats) -> Floats:
        means = np.bincount(self._strata, values) / self._stratum_sizes
        return np.asarray(values - means[self._strata])

    def _rank_scores(self) -> Floats:
        """Return (N,) ``rank / (n + 1)`` within each stratum. Ties share their mean rank."""
        sizes = self._stratum_sizes
        # These keys sort by stratum and then by value, so that one sort ranks every stratum.
        keys = self._strata * len(self._values) + _sorted_codes(self._values)
        _, key_indices, tie_sizes = np.unique(keys, return_inverse=True, return_counts=True)
        overall_ranks = (np.cumsum(tie_sizes) - (tie_sizes - 1) / 2)[key_indices]
        in_earlier_strata = (np.cumsum(sizes) - sizes)[self._strata]
        return np.asarray((overall_ranks - in_earlier_strata) / (sizes[self._strata] + 1))

    def _estimate_cluster_effect(self) -> tuple[float, int]:
        """Return the variance of the clusters' random effect, and its degrees of freedom.

        This is DerSimonian and Laird's estimate. It takes how far the clusters of each group
        scatter, beyond what the noise of their values explains. If each group is one cluster, there
        are no degrees of freedom, and the effect cannot be told from the group's.
        """
        # A value says less about its cluster, the more of its stratum that cluster fills.
        cluster_in_stratum = _sorted_codes(self._clusters * len(self._stratum_sizes) + self._strata)
        from_same_cluster = np.bincount(cluster_in_stratum)[cluster_in_stratum]
        value_weights = 1 - from_same_cluster / self._stratum_sizes[self._strata]
        all_weights = np.bincount(self._clusters, value_weights)
        all_groups = np.zeros(len(all_weights), np.intp)
        all_groups[self._clusters] = self._groups

        # These have one entry for each cluster that shares a stratum with another.
        is_informative = all_weights > _MIN_CLUSTER_WEIGHT
        weights = all_weights[is_informative]
        groups = _sorted_codes(all_groups[is_informative])
        score_sums = np.bincount(self._clusters, self._scores)[is_informative]
        freedom = len(groups) - len(set(groups.tolist()))
        if not freedom:
            return 0.0, 0

        group_weights = np.bincount(groups, weights)
        between_clusters = (score_sums**2 / weights).sum()
        between_groups = (np.bincount(groups, score_sums) ** 2 / group_weights).sum()
        scatter = between_clusters - between_groups
        noise = float(value_weights @ self._stratum_variances[self._strata] / value_weights.sum())
        scale = weights.sum() - (np.bincount(groups, weights**2) / group_weights).sum()
        return max(0.0, float((scatter - freedom * noise) / scale)), freedom

    def _approximate_p(self, coefficients: Floats) -> float:
        """Return the two-sided p-value of the statistic with these (N,) coefficients."""
        from scipy.special import ndtr, stdtr  # Deferred to keep the recorder's start light.

        statistic = abs(float(coefficients @ self._scores))
        cluster_coefficients = np.bincount(self._clusters, coefficients)
        from_clusters = self._cluster_variance * float((cluster_coefficients**2).sum())
        from_permuting = float(coefficients**2 @ self._stratum_variances[self._strata])
        variance = from_permuting + from_clusters
        z = statistic / math.sqrt(variance) if variance else 0.0
        if not self._cluster_freedom:
            return 2 * float(ndtr(-z))

        # Student's t gets more degrees of freedom, the less of the variance is due to clusters. An
        # estimate of no cluster effect is itself uncertain, so a cap keeps the tails heavy. The cap
        # was chosen by judgement; benchmarks/operator_flags.py measures the false alarms with it.
        freedom: float = min(4 * self._cluster_freedom, 10 + 2 * self._cluster_freedom)
        if from_clusters:
            freedom = min(self._cluster_freedom * variance / from_clusters, freedom)
        return 2 * float(stdtr(freedom, -z))

    def _exact_p(self, in_group: Mask) -> float:
        """Return twice the smaller exact tail of the group's number of 1s, ignoring clusters.

        That number is hypergeometric in each stratum, so convolving gives the sum's distribution.
        """
        from scipy.special import gammaln  # Deferred to keep the recorder's start light.

        group_sizes = np.bincount(self._strata, in_group).astype(int)
        stratum_ones = np.bincount(self._strata, self._values).astype(int)
        # The distribution begins at the least possible sum, and ``observed`` is an index into it.
        distribution = np.ones(1)
        observed = int(self._values[in_group].sum())
        for size, ones, drawn in zip(self._stratum_sizes, stratum_ones, group_sizes, strict=True):
            possible = np.arange(max(0, drawn + ones - size), min(drawn, ones) + 1)
            # The four cells of the stratum's 2 x 2 table, for each possible number.
            cells = np.array(
                [possible, ones - possible, drawn - possible, size - ones - drawn + possible]
            )
            log_chances = -gammaln(cells + 1).sum(axis=0)
            chances = np.exp(log_chances - log_chances.max())
            distribution = np.convolve(distribution, chances / chances.sum())
            observed -= possible[0]
        lower_tail = distribution[: observed + 1].sum()
        upper_tail = distribution[observed:].sum()
        return min(1.0, 2 * float(min(lower_tail, upper_tail)))


def _sorted_codes(values: Floats | Codes) -> Codes:
    """Number the distinct values from 0 in ascending order, and return each value's number."""
    _, codes = np.unique(values, return_inverse=True)
    return codes.astype(np.intp)
