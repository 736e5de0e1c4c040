"""What a model could wrongly learn from a dataset, as far as its sources and labels show.

Each finding is one sentence of plain text, for the card's section "Known biases".
"""

from collections.abc import Callable, Iterator, Sequence

from contact_rig_data.campaign.card.markdown import listing
from contact_rig_data.campaign.card.source import CardSource
from contact_rig_data.campaign.comparison import compare_operators
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.tally import LabelTally

# A label is reported if it is on more than this share of the episodes. Chosen by judgement.
_DOMINANT_SHARE = 0.6
# These axes come from an episode's object, so they are missing whenever that is.
_OBJECT_AXES = ("material", "geometry", "rigidity")
# The axes on which one label should not dominate.
_VARIED_AXES = ("task", "object", *_OBJECT_AXES, "grasp_type", "operator")


def find_biases(sources: Sequence[CardSource], tally: LabelTally) -> Iterator[str]:
    """Yield a sentence for each bias.

    Args:
        sources: The dataset's recordings.
        tally: The counts of all their episodes.
    """
    episodes = [episode for source in sources for episode in source.episodes]
    yield from _recording_biases(sources, len(episodes))
    yield from _label_biases(tally)
    yield from _outcome_biases(episodes, tally)
    for difference in compare_operators(episodes):
        if difference.flagged:
            yield (
                f"{difference.group} differs from the rest on the same tasks: "
                f"{difference.describe()}."
            )
    yield from _leaks_between_splits(sources)


def _recording_biases(sources: Sequence[CardSource], total: int) -> Iterator[str]:
    """Say how many of the ``total`` episodes come from recordings with each shortcoming."""
    shortcomings: dict[str, Callable[[CardSource], bool]] = {
        "are simulated, and real sensors and contacts will differ": _is_simulated,
        "have neither force nor touch": _lacks_touch,
        "have a channel whose latency was not measured, so it may be misaligned": _lacks_latency,
        "come from a recording that was cut short": _is_cut_short,
    }
    for text, applies_to in shortcomings.items():
        if count := sum(len(source.episodes) for source in sources if applies_to(source)):
            yield f"{count} of {total} episodes {text}."


def _is_simulated(source: CardSource) -> bool:
    return source.origin == "simulation"


def _lacks_touch(source: CardSource) -> bool:
    return not any(sensor.spec.is_touch for sensor in source.sensors)


def _lacks_latency(source: CardSource) -> bool:
    """Return whether a channel's latency was never measured. A command needs none."""
    return not all(sensor.latency_measured or sensor.spec.is_command for sensor in source.sensors)


def _is_cut_short(source: CardSource) -> bool:
    return source.truncated


def _label_biases(tally: LabelTally) -> Iterator[str]:
    """Report labels that dominate, labels that are missing, and empty cells."""
    total = tally.episodes
    for axis in _VARIED_AXES:
        counts = tally.axes[axis]
        axis_words = axis.replace("_", " ")
        commonest = max(counts, key=lambda label: counts[label], default="")
        if commonest and total > 1 and counts[commonest] > _DOMINANT_SHARE * total:
            count = counts[commonest]
            yield f"{count} of {total} episodes have the same {axis_words}: {commonest}."
        if tally.unlabelled[axis] and axis not in _OBJECT_AXES:
            yield f"{tally.unlabelled[axis]} of {total} episodes name no {axis_words}."
    if empty_cells := sum(count == 0 for count in tally.cells.values()):
        yield f"{empty_cells} of {len(tally.cells)} pairs of material and geometry have no episode."


def _outcome_biases(episodes: Sequence[EpisodeFacts], tally: LabelTally) -> Iterator[str]:
    """Report missing outcomes, a lack of failures or recoveries, and failures on purpose."""
    if without_outcome := tally.unlabelled["outcome"]:
        yield f"{without_outcome} of {tally.episodes} episodes have no outcome."
    failed = [each for each in episodes if each.failure_cause or each.outcome == "failure"]
    if not failed:
        yield "No episode is labelled with a failure or a recovery."
    elif not tally.axes["recovery"]["recovered"]:
        yield "No episode is labelled with a successful recovery."
    if induced := sum(episode.induced for episode in failed):
        yield f"In {induced} of {len(failed)} episodes with a failure, it was caused on purpose."


def _leaks_between_splits(sources: Sequence[CardSource]) -> Iterator[str]:
    """Report objects or operators that should be held out whole, but lie in several splits."""
    for axis in sorted({source.hold_out for source in sources} - {"none"}):
        splits_by_name: dict[str, set[str]] = {}
        for source in sources:
            splits = source.splits or ["train"] * len(source.episodes)
            for episode, split in zip(source.episodes, splits, strict=True):
                for name in episode.labels(axis):
                    splits_by_name.setdefault(name, set()).add(split)
        if leaked := [name for name, splits in splits_by_name.items() if len(splits) > 1]:
            yield f"Each {axis} should be in one split, but these are not: {listing(leaked)}."
