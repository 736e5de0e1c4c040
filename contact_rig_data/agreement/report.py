"""All the figures of agreement, pooled over recordings.

Sets of the same name in different recordings are one party's. The keys of the figures are those
that ``contact-rig agreement --json`` prints.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import Any

from contact_rig.events import EVENT_KINDS
from contact_rig.marks import SPAN_GROUPS
from contact_rig.units import SECOND
from contact_rig_data.agreement.events import EventTally, event_disagreements, timing_summary
from contact_rig_data.agreement.parties import Comparison
from contact_rig_data.agreement.spans import (
    LabelTally,
    cohens_kappa,
    span_disagreements,
    span_summary,
    tally_labels,
)
from contact_rig_data.labels.disagreements import EVENTS, OUTCOME, Disagreement

# These groups of spans are reported even if no two parties have labelled them.
_ALWAYS_REPORTED = ("contact_states", "grasp_types")

# Two sets whose labels lie this far apart are probably on different clocks, or in different units.
# Chosen by judgement.
_SUSPICIOUSLY_FAR_NS = 3600 * SECOND


def measure(
    comparisons: Sequence[Comparison], tolerance_ns: int
) -> tuple[dict[str, Any], list[Disagreement]]:
    """Measure how well the parties agree.

    Args:
        comparisons: The sets of labels of each recording. One with a single set is left out.
        tolerance_ns: How far apart two events may be and still match.

    Returns:
        The figures as a JSON object, and the disagreements that nobody has settled. The figures'
        ``event_f1`` is the mean over the pairs of parties, and None only if no pair has an event.
    """
    usable = [comparison for comparison in comparisons if len(comparison.sets) > 1]
    names = list(dict.fromkeys(party.name for each in usable for party in each.sets))
    label_tallies = _label_tallies(usable, names)
    event_tallies = _event_tallies(usable, names, tolerance_ns)

    pairs = []
    differences_ms = []
    for (first, second), tally in event_tallies.items():
        pairs.append(_pair_figures(names, first, second, tally, label_tallies))
        for of_one_kind_ms in tally.differences_ms.values():
            differences_ms += of_one_kind_ms
    f1_scores = [pair["event_f1"] for pair in pairs if pair["event_f1"] is not None]

    disagreements = []
    unsettled = []
    for comparison in usable:
        own = _disagreements(comparison, tolerance_ns)
        settled_ids = _settled_ids(comparison)
        disagreements += own
        unsettled += [each for each in own if each.id not in settled_ids]

    notes = list(_warnings(comparisons))
    if not f1_scores:
        notes.append("event_f1 is undefined: there is no event to compare.")
    figures = {
        "event_f1": fmean(f1_scores) if f1_scores else None,
        "timing_ms": timing_summary(differences_ms),
        "parties": names,
        "recordings": len(usable),
        "pairs": pairs,
        "confused_events": _confused_kinds(disagreements),
        "categories": {
            group: span_summary(tally, len(names)) for group, tally in label_tallies.items()
        },
        "settled": len(disagreements) - len(unsettled),
        "notes": notes,
    }
    return figures, unsettled


def _label_tallies(
    comparisons: Sequence[Comparison], names: Sequence[str]
) -> dict[str, LabelTally]:
    """Return the tally of each group of spans that is to be reported."""
    tallies = {}
    for group in dict.fromkeys([*_ALWAYS_REPORTED, *SPAN_GROUPS.values()]):
        tally = tally_labels(comparisons, names, group)
        if tally or group in _ALWAYS_REPORTED:
            tallies[group] = tally
    return tallies


def _event_tallies(
    comparisons: Sequence[Comparison], names: Sequence[str], tolerance_ns: int
) -> dict[tuple[int, int], EventTally]:
    """Return a tally for each two parties that share a recording, by their places in ``names``."""
    tallies: dict[tuple[int, int], EventTally] = {}
    for comparison in comparisons:
        sets = {names.index(party.name): party for party in comparison.sets}
        for first, second in combinations(sorted(sets), 2):
            tally = tallies.setdefault((first, second), EventTally())
            tally.add(sets[first], sets[second], tolerance_ns)
    return dict(sorted(tallies.items()))


def _pair_figures(
    names: Sequence[str],
    first: int,
    second: int,
    events: EventTally,
    label_tallies: Mapping[str, LabelTally],
) -> dict[str, Any]:
    """Return the figures of the two parties that have these places in ``names``."""
    kinds = [kind for kind in EVENT_KINDS if events.has_events_of(kind)]
    kappas = {group: cohens_kappa(tally, first, second) for group, tally in label_tallies.items()}
    return {
        "parties": [names[first], names[second]],
        **events.summary(),
        "kinds": {kind: events.summary([kind]) for kind in kinds},
        "kappa": kappas,
    }


def _disagreements(comparison: Comparison, tolerance_ns: int) -> list[Disagreement]:
    """Return all of one recording's disagreements in order of time, settled ones too."""
    disagreements = event_disagreements(comparison.sets, tolerance_ns)
    for group in (*SPAN_GROUPS.values(), OUTCOME):
        disagreements += span_disagreements(comparison, group, tolerance_ns)
    disagreements.sort(key=lambda disagreement: disagreement.start_ns)
    path = str(comparison.recording.path.resolve()) if comparison.recording else comparison.name
    return [replace(disagreement, recording=path) for disagreement in disagreements]


def _settled_ids(comparison: Comparison) -> set[str]:
    if comparison.labels is None:
        return set()
    return {decision.settles for decision in comparison.labels.decisions}


def _confused_kinds(disagreements: Sequence[Disagreement]) -> list[dict[str, Any]]:
    """Return how often each two kinds of event were given to the same moment, the most first."""
    counts: Counter[tuple[str, str]] = Counter()
    for disagreement in disagreements:
        if disagreement.group == EVENTS:
            kinds = sorted({side.label for side in disagreement.sides if side.event})
            counts.update(combinations(kinds, 2))
    return [{"labels": list(kinds), "events": count} for kinds, count in counts.most_common()]


def _warnings(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """Yield a sentence on each thing that may make the figures misleading."""
    sighted = sorted({party.name for each in comparisons for party in each.sets if party.sighted})
    if sighted:
        yield f"{', '.join(sighted)} saw the proposals and marks, which raises agreement."
    left_out = [comparison.name for comparison in comparisons if len(comparison.sets) < 2]
    if left_out:
        yield f"Left out, for want of two sets of labels: {', '.join(left_out)}."
    for comparison in comparisons:
        if comparison.recording and comparison.recording.reader.truncated:
            yield (
                f"{comparison.name} is still being recorded or was cut short; what is there is "
                "compared."
            )
        for one, other in _parties_far_apart(comparison):
            yield f"{one} and {other} are over an hour apart. Check their clocks and units."


def _parties_far_apart(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """Yield the names of each two parties whose labels are nowhere near each other.

    A party that has labelled only part of the recording may well be far from another.
    """
    first_ns = {}
    last_ns = {}
    for party in comparison.sets:
        times_ns = party.times()
        if times_ns and party.scope is None:
            first_ns[party.name] = min(times_ns)
            last_ns[party.name] = max(times_ns)
    for one, other in combinations(first_ns, 2):
        distance_ns = max(first_ns[one], first_ns[other]) - min(last_ns[one], last_ns[other])
        if distance_ns > _SUSPICIOUSLY_FAR_NS:
            yield one, other
