"""Settles the zeros of force and touch, so that a load means the same in every episode.

A dataset removes a channel's zero from all of its episodes or from none. So an episode whose own
zero is unknown borrows the one before it, or else the first one that is known.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from contact_rig.units import MILLISECOND
from contact_rig_data.export.dataset.episodes import EpisodeRecord
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import EXPORT_TOGETHER, ExportError
from contact_rig_data.export.survey.bag import BagSurvey, SurveyedEpisode
from contact_rig_data.export.survey.zeros import OPENING_NS, SensorZero
from contact_rig_data.export.workers.stages import Warn


def with_settled_zeros(
    surveys: Sequence[BagSurvey],
    layout: DatasetLayout,
    relabelled: Mapping[str, EpisodeRecord],
    warn: Warn,
) -> list[BagSurvey]:
    """Give each episode, and its record, the zeros that the dataset removes.

    Args:
        surveys: The bags, with the episodes that are written or relabelled.
        layout: Says which channels have a load, and which of them have their zero removed.
        relabelled: By ID, the dataset's record of each episode that is only relabelled. Such an
            episode keeps the zeros that it was written with.
        warn: Is told of every zero that is not a sure one.

    Raises:
        ExportError: The existing dataset removes a zero that none of these bags shows.
    """
    bags = [str(survey.selection.path) for survey in surveys for _ in survey.episodes]
    episodes = [episode for survey in surveys for episode in survey.episodes]
    settled: dict[str, list[list[SensorZero]]] = {}  # By channel, for each of those episodes.
    for name in layout.load_channels:
        if name in layout.zeroed:
            found = [episode.zeros.get(name, []) for episode in episodes]
            settled[name] = _fill_unknown_zeros(name, bags, found, warn)
            _warn_of_opening_zeros(name, bags, found, warn)
        else:
            warn(
                f"'{name}' has no moment out of contact at which to measure its zero, so the state "
                "has its readings as they are. Begin each session with a second of standing still."
            )
            settled[name] = [[] for _ in episodes]

    updated_surveys = []
    position = 0
    for survey in surveys:
        updated_episodes = []
        for episode in survey.episodes:
            if episode.record.id in relabelled:
                zeros = _stored_zeros(relabelled[episode.record.id])
            else:
                zeros = {name: by_episode[position] for name, by_episode in settled.items()}
            updated_episodes.append(_with_zeros(episode, zeros))
            position += 1
        updated_surveys.append(replace(survey, episodes=updated_episodes))
    return updated_surveys


def _fill_unknown_zeros(
    name: str, bags: Sequence[str], found: Sequence[list[SensorZero]], warn: Warn
) -> list[list[SensorZero]]:
    """Return one channel's zeros in each episode, with the unknown ones borrowed.

    ``bags`` and ``found`` have each episode's bag, and the zeros that its survey found.
    """
    known = [zero for zeros in found for zero in zeros if zero.values]
    lender = known[0] if known else None
    filled = []
    for bag, zeros in zip(bags, found, strict=True):
        own = []
        for zero in zeros:
            if zero.values:
                lender = zero
                own.append(zero)
            elif lender:
                own.append(replace(zero, values=lender.values, origin="borrowed"))
                warn(
                    f"{bag} starts in contact, so '{name}' takes the zero of a neighbouring "
                    "episode."
                )
            else:
                raise ExportError(
                    f"{bag} has no moment out of contact at which to measure the zero of '{name}', "
                    f"which the dataset removes. {EXPORT_TOGETHER}."
                )
        filled.append(own)
    return filled


def _warn_of_opening_zeros(
    name: str, bags: Sequence[str], found: Sequence[list[SensorZero]], warn: Warn
) -> None:
    bags_without_rest = {
        bag
        for bag, zeros in zip(bags, found, strict=True)
        if any(zero.origin == "opening" for zero in zeros)
    }
    if bags_without_rest:
        warn(
            f"{len(bags_without_rest)} bag(s) have no rest at which to measure the zero of "
            f"'{name}', so it is taken from the first {OPENING_NS / MILLISECOND:g} ms of each "
            "episode."
        )


def _stored_zeros(record: EpisodeRecord) -> dict[str, list[SensorZero]]:
    stored = record.details["zeros"]
    return {name: [SensorZero(**fields) for fields in own] for name, own in stored.items()}


def _with_zeros(episode: SurveyedEpisode, zeros: dict[str, list[SensorZero]]) -> SurveyedEpisode:
    stored = {name: [asdict(zero) for zero in own] for name, own in zeros.items()}
    record = replace(episode.record, details=episode.record.details | {"zeros": stored})
    return replace(episode, record=record, zeros=zeros)
