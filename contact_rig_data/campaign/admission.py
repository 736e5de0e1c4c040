"""What an export may take from a recording, and into which split.

This is the export's way into a campaign. It applies ``counting`` and ``splits`` to a recording that
is open already, where the other commands work from cached summaries.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig_data.campaign.campaign_file import Campaign, Split, SplitSettings, find_campaign
from contact_rig_data.campaign.consent import ConsentLedgers
from contact_rig_data.campaign.counting import CandidateRecording, CountingVerdict, count_episodes
from contact_rig_data.campaign.facts import episode_facts
from contact_rig_data.campaign.lineage import (
    ancestors_of,
    creation_times,
    provenance_of,
    session_id,
)
from contact_rig_data.campaign.splits import assign_splits, split_settings
from contact_rig_data.labels import Decision
from contact_rig_data.labels.episode_edits import discard_decision_times
from contact_rig_data.recording import Recording


@dataclass(frozen=True)
class Admission:
    """A campaign's verdict on the episodes of one recording.

    Attributes:
        campaign: The recording's campaign.
        session: An ID that stays the same when the recording is moved, renamed or relabelled.
        episodes: The episodes that may be exported.
        withdrawn: The episodes that may not, because an operator of theirs has withdrawn consent.
        withdrawn_operators: The canonical name of everyone who is known to have withdrawn.
        splits: The split of each of ``episodes``, by its index. Empty if there are no splits.
        split_settings: How those were chosen; None if the campaign has no splits.
        warnings: For the user.
    """

    campaign: Campaign
    session: str
    episodes: list[Episode]
    withdrawn: list[Episode]
    withdrawn_operators: frozenset[str]
    splits: dict[int, Split] = field(default_factory=dict)
    split_settings: SplitSettings | None = None
    warnings: list[str] = field(default_factory=list)

    def split(self, episode: Episode) -> Split:
        """Return the split of an admitted episode. Without splits, every episode is in train."""
        return self.splits[episode.index] if self.split_settings else "train"


def candidate_of(
    recording: Recording,
    episodes: Iterable[Episode],
    campaign_file: Path | str | None = None,
    decisions: Sequence[Decision] = (),
) -> CandidateRecording:
    """Describe an open recording as ``count_episodes`` takes it.

    Args:
        recording: The recording.
        episodes: Its episodes, with the labels that are to be used.
        campaign_file: The campaign. By default, the one above the recording.
        decisions: Its reviewers' decisions, which date each discard and restoration.
    """
    campaign = find_campaign(recording.path, campaign_file)
    provenance = provenance_of(recording)
    session = session_id(recording)
    return CandidateRecording(
        path=recording.path,
        session=session,
        episodes=episode_facts(recording, episodes, session),
        decided_ns=discard_decision_times(decisions),
        extent=[recording.reader.count, *(recording.reader.span or (0, 0))],
        truncated=recording.reader.truncated,
        channels=frozenset(recording.rig.channels),
        ancestors=len(ancestors_of(recording.path)),
        purpose=provenance.purpose if provenance else "production",
        is_reference=recording.path.resolve() in campaign.references.values(),
        withdrawn=ConsentLedgers(campaign).withdrawn([recording.path], creation_times(provenance)),
    )


def admit(
    recording: Recording,
    episodes: Iterable[Episode],
    campaign_file: Path | str | None = None,
    count: CountingVerdict | None = None,
) -> Admission:
    """Keep those of an export's episodes that count, and give each its split.

    If the campaign has splits, an episode that has none yet is given one, which is recorded.

    Args:
        recording: The recording that is about to be exported.
        episodes: The episodes that the export wants of it.
        campaign_file: The campaign. By default, the one above the recording.
        count: What ``count_episodes`` said of it among the export's other recordings. By default
            it is judged alone, so nothing is known of its copies.

    Raises:
        ConfigError: The campaign file or a ledger is damaged, or new splits cannot be recorded.
    """
    own_campaign = find_campaign(recording.path)
    campaign = own_campaign
    if campaign_file is not None:
        campaign = find_campaign(recording.path, campaign_file)
    episodes = list(episodes)
    if count is None:
        (count,) = count_episodes([candidate_of(recording, episodes, campaign_file)])
    session = session_id(recording)
    admitted = [episode for episode in episodes if episode.index not in count.excluded]
    withdrawn = [each for each in episodes if count.excluded.get(each.index) == "withdrawn"]

    warnings = []
    if withdrawn:
        warnings.append(f"{len(withdrawn)} episode(s) are left out, as consent was withdrawn.")

    split_by_index: dict[int, Split] = {}
    settings = None
    # A campaign file without splits does not undo those of the recording's own campaign.
    for owner in (campaign, own_campaign):
        if owner.folder is None:
            continue
        settings = split_settings(owner)
        if settings:
            facts = episode_facts(recording, admitted, session)
            splits = assign_splits(owner.folder, facts, settings)
            split_by_index = {index: split for (_, index), split in splits.of.items()}
            warnings += splits.warnings
            break

    return Admission(
        campaign=campaign,
        session=session,
        episodes=admitted,
        withdrawn=withdrawn,
        withdrawn_operators=count.withdrawn,
        splits=split_by_index,
        split_settings=settings,
        warnings=[f"{recording.path}: {text}" for text in warnings],
    )
