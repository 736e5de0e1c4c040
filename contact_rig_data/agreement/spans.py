"""Agreement on labels that last, such as contact states and grasp types.

Each millisecond that at least two parties have labelled is one unit. Time that a party has left
unlabelled is missing data, and not a label of its own. ``tally_labels`` counts the units, and
Cohen's kappa and Krippendorff's alpha follow from that count. Both are 1 for full agreement and 0
for what chance would give.

They are written out here because the units are counted and not listed: an hour is 3.6 million of
them. The tests compare both with scikit-learn and the krippendorff package.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from statistics import fmean
from typing import Any

from contact_rig.units import MILLISECOND
from contact_rig_data.agreement.parties import Comparison
from contact_rig_data.labels.disagreements import OUTCOME, Disagreement, Side
from contact_rig_data.labels.spans import constant_stretches, episode_at

LabelTally = Mapping[tuple[str | None, ...], float]
"""How many units were given each combination of labels: one from each party, or None for none."""


def tally_labels(comparisons: Sequence[Comparison], names: Sequence[str], group: str) -> LabelTally:
    """Count the milliseconds of each combination of labels. Letter case makes no difference.

    Args:
        comparisons: The recordings, which are pooled.
        names: The parties, in the order of the labels in a combination.
        group: The group of spans, such as ``contact_states``.
    """
    tally: dict[tuple[str | None, ...], float] = defaultdict(float)
    for comparison in comparisons:
        spans_by_party = {party.name: party.spans.get(group, ()) for party in comparison.sets}
        layers = [spans_by_party.get(name, ()) for name in names]
        for start_ns, end_ns, labels in constant_stretches(layers):
            if len(_given(labels)) > 1:
                folded = tuple(label.casefold() if label else label for label in labels)
                tally[folded] += (end_ns - start_ns) / MILLISECOND
    return tally


def span_summary(tally: LabelTally, party_count: int) -> dict[str, Any]:
    """Return the figures of one group of spans, as a JSON object.

    With more than two parties, ``kappa`` is the mean over the pairs for which it is defined. A
    figure that is undefined is None, and ``undefined`` then says why.
    """
    kappas = []
    for first, second in combinations(range(party_count), 2):
        kappa = cohens_kappa(tally, first, second)
        if kappa is not None:
            kappas.append(kappa)
    alpha = krippendorffs_alpha(tally)
    why_undefined = None
    if alpha is None or not kappas:
        why_undefined = "only one label was used" if tally else "no stretch has been labelled twice"
    total_ms = sum(tally.values())
    agreed_ms = sum(units for labels, units in tally.items() if len(set(_given(labels))) == 1)
    return {
        "seconds": total_ms / 1000,
        "agreed": agreed_ms / total_ms if total_ms else None,
        "kappa": fmean(kappas) if kappas else None,
        "alpha": alpha,
        "undefined": why_undefined,
        "confused": [
            {"labels": list(labels), "seconds": confused_ms / 1000}
            for labels, confused_ms in _confusions(tally)
        ],
    }


def cohens_kappa(tally: LabelTally, first: int = 0, second: int = 1) -> float | None:
    """Return Cohen's kappa of two parties, over the units that both have labelled.

    It is 1 less the ratio of the share of units on which they differ to the share on which they
    would differ if each gave its labels at random, as often as it did.

    Args:
        tally: The units.
        first: The place of one party's label in each combination.
        second: That of the other's.

    Returns:
        Kappa, or None if fewer than two different labels were used.
    """
    shared = [
        (labels[first], labels[second], units)
        for labels, units in tally.items()
        if labels[first] and labels[second]
    ]
    total_units = sum(units for _, _, units in shared)
    first_shares: dict[str | None, float] = defaultdict(float)
    second_shares: dict[str | None, float] = defaultdict(float)
    for first_label, second_label, units in shared:
        first_shares[first_label] += units / total_units
        second_shares[second_label] += units / total_units
    if len(first_shares.keys() | second_shares.keys()) < 2:
        return None
    differing_by_chance = sum(
        first_share * second_share
        for first_label, first_share in first_shares.items()
        for second_label, second_share in second_shares.items()
        if first_label != second_label
    )
    differing_units = sum(units for one, other, units in shared if one != other)
    return 1 - differing_units / total_units / differing_by_chance


def krippendorffs_alpha(tally: LabelTally) -> float | None:
    """Return Krippendorff's nominal alpha, over the units that two or more parties have labelled.

    It is 1 less the ratio of the observed disagreement to that expected by chance. Every ordered
    pair of a unit's labels is counted, with a weight that makes each label count once in all.

    Returns:
        Alpha, or None if fewer than two different labels were used.
    """
    label_counts: dict[str, float] = defaultdict(float)
    differing = 0.0
    for labels, units in tally.items():
        given = _given(labels)
        for one, other in permutations(given, 2):
            weight = units / (len(given) - 1)
            label_counts[one] += weight
            if one != other:
                differing += weight
    differing_by_chance = sum(one * other for one, other in permutations(label_counts.values(), 2))
    if not differing_by_chance:
        return None
    return 1 - (sum(label_counts.values()) - 1) * differing / differing_by_chance


def _confusions(tally: LabelTally) -> list[tuple[tuple[str, str], float]]:
    """Return each two labels that were given to the same units, and to how many, the most first."""
    confused: dict[tuple[str, str], float] = defaultdict(float)
    for labels, units in tally.items():
        for one, other in combinations(sorted(_given(labels)), 2):
            if one != other:
                confused[one, other] += units
    return sorted(confused.items(), key=lambda entry: (-entry[1], entry[0]))


def _given(labels: Sequence[str | None]) -> list[str]:
    return [label for label in labels if label]


def span_disagreements(
    comparison: Comparison, group: str, tolerance_ns: int
) -> Iterator[Disagreement]:
    """Yield the stretches of one recording that the parties have labelled differently.

    Args:
        comparison: The recording's sets of labels.
        group: A group of spans, or ``outcome``.
        tolerance_ns: A stretch no longer than this is only a slightly different boundary, and is
            left out. A different outcome is never left out.
    """
    is_outcome = group == OUTCOME
    episodes = comparison.labels.episodes if comparison.labels and is_outcome else []
    layers = [party.spans.get(group, ()) for party in comparison.sets]
    for start_ns, end_ns, labels in constant_stretches(layers):
        sides = tuple(
            Side(party.name, label)
            for party, label in zip(comparison.sets, labels, strict=True)
            if label
        )
        labels_differ = len({side.label.casefold() for side in sides}) > 1
        if labels_differ and (is_outcome or end_ns - start_ns > tolerance_ns):
            episode = episode_at(episodes, start_ns)
            key = str(episode.index) if episode else ""
            yield Disagreement(group, start_ns, end_ns, sides, key=key)
