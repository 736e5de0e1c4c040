"""What a model could wrongly learn from a dataset, as far as its labels show."""

from collections.abc import Iterator, Sequence

from contact_rig_data.campaign.card.markdown import listing
from contact_rig_data.campaign.card.source import CardSource
from contact_rig_data.campaign.comparison import compare_operators
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.tally import Tally

_DOMINANT = 0.6


def biases(sources: Sequence[CardSource], tally: Tally) -> Iterator[str]:
    """One sentence for each."""
    episodes = [episode for source in sources for episode in source.episodes]
    yield from _of_sources(sources, len(episodes))
    yield from _of_labels(tally)
    yield from _of_outcomes(episodes, tally)
    for row in compare_operators(episodes):
        if row.flagged:
            yield f"{row.group} differs from the rest on the same tasks: {row.describe()}."
    yield from _leaks(sources)


def _of_sources(sources: Sequence[CardSource], total: int) -> Iterator[str]:
    traits = {
        "are simulated, and real sensors and contacts will differ": [
            s.origin == "simulation" for s in sources
        ],
        "have neither force nor touch": [
            not any(sensor.spec.is_touch for sensor in s.sensors) for s in sources
        ],
        "have a channel whose latency was not measured, so it may be misaligned": [
            not all(sensor.latency_measured or sensor.spec.is_command for sensor in s.sensors)
            for s in sources
        ],
        "come from a recording that was cut short": [s.truncated for s in sources],
    }
    for text, marks in traits.items():
        if count := sum(len(s.episodes) for s, mark in zip(sources, marks, strict=True) if mark):
            yield f"{count} of {total} episodes {text}."


def _of_labels(tally: Tally) -> Iterator[str]:
    for axis in ("task", "object", "material", "geometry", "rigidity", "grasp_type", "operator"):
        counts, words = tally.axes[axis], axis.replace("_", " ")
        top = max(counts, key=counts.__getitem__, default="")
        if top and tally.episodes > 1 and counts[top] > _DOMINANT * tally.episodes:
            yield f"{counts[top]} of {tally.episodes} episodes have the same {words}: {top}."
        if tally.unlabelled[axis] and axis not in ("material", "geometry", "rigidity"):
            yield f"{tally.unlabelled[axis]} of {tally.episodes} episodes name no {words}."
    if empty := sum(not count for count in tally.cells.values()):
        yield f"{empty} of {len(tally.cells)} pairs of material and geometry have no episode."


def _of_outcomes(episodes: Sequence[EpisodeFacts], tally: Tally) -> Iterator[str]:
    if unjudged := tally.unlabelled["outcome"]:
        yield f"{unjudged} of {tally.episodes} episodes have no outcome."
    troubled = [e for e in episodes if e.failure_cause or e.outcome == "failure"]
    if not troubled:
        yield "No episode is labelled with a failure or a recovery."
    elif not tally.axes["recovery"]["recovered"]:
        yield "No episode is labelled with a successful recovery."
    if induced := sum(episode.induced for episode in troubled):
        yield f"In {induced} of {len(troubled)} episodes with a failure, it was caused on purpose."


def _leaks(sources: Sequence[CardSource]) -> Iterator[str]:
    for axis in sorted({source.hold_out for source in sources} - {"none"}):
        seen: dict[str, set[str]] = {}
        for source in sources:
            splits = source.splits or ["train"] * len(source.episodes)
            for episode, split in zip(source.episodes, splits, strict=True):
                seen.setdefault(getattr(episode, axis), set()).add(split)
        if shared := [name for name, splits in seen.items() if name and len(splits) > 1]:
            yield f"Each {axis} should be in one split, but these are not: {listing(shared)}."
