"""What an export may take from a recording, and into which split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig_data.campaign.consent import Consent, ancestors_of
from contact_rig_data.campaign.counting import Candidate, Count, count_episodes
from contact_rig_data.campaign.facts import episode_facts
from contact_rig_data.campaign.lineage import creation_times, provenance_of, session_id
from contact_rig_data.campaign.location import Campaign, find_campaign
from contact_rig_data.campaign.settings import Split, SplitSettings
from contact_rig_data.campaign.splits import assign_splits, split_settings
from contact_rig_data.labels import Decision
from contact_rig_data.labels.discards import decision_times
from contact_rig_data.recording import Recording


@dataclass(frozen=True)
class Admission:
    """A campaign's verdict on the episodes of one recording.

    Attributes:
        session: An ID that stays the same when the recording is moved, renamed or relabelled.
        episodes: Those that may be exported.
        withdrawn: Those that may not, as their operator or the session's has withdrawn consent.
        withdrawn_operators: Everyone known to have withdrawn.
        splits: By episode index. It is empty if the campaign has no splits.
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
        """The episode's split. Without splits, all are ``train``."""
        return self.splits[episode.index] if self.split_settings else "train"


def candidate_of(
    recording: Recording,
    episodes: Iterable[Episode],
    campaign_file: Path | str | None = None,
    decisions: Sequence[Decision] = (),
) -> Candidate:
    """A recording as ``count_episodes`` takes it. ``decisions`` are its reviewers'."""
    campaign = find_campaign(recording.path, campaign_file)
    provenance = provenance_of(recording)
    session = session_id(recording)
    return Candidate(
        path=recording.path,
        session=session,
        episodes=episode_facts(recording, episodes, session),
        decided_ns=decision_times(decisions),
        extent=[recording.reader.count, *(recording.reader.span or (0, 0))],
        truncated=recording.reader.truncated,
        channels=frozenset(recording.rig.channels),
        ancestors=len(ancestors_of(recording.path)),
        purpose=provenance.purpose if provenance else "production",
        is_reference=recording.path.resolve() in campaign.references.values(),
        withdrawn=Consent(campaign).withdrawn([recording.path], creation_times(provenance)),
    )


def admit(
    recording: Recording,
    episodes: Iterable[Episode],
    campaign_file: Path | str | None = None,
    count: Count | None = None,
) -> Admission:
    """Keep those of an export's episodes that count, and give each its split.

    The campaign is ``campaign_file``, or else the one above the recording. If it has splits, an
    episode that has none yet is given one, for good. ``count`` is the recording's among the others
    of the export; without it, the recording is taken alone.
    """
    own = find_campaign(recording.path)
    campaign = own if campaign_file is None else find_campaign(recording.path, campaign_file)
    episodes = list(episodes)
    count = count or count_episodes([candidate_of(recording, episodes, campaign_file)])[0]
    session = session_id(recording)
    kept = [episode for episode in episodes if episode.index not in count.excluded]
    gone = [episode for episode in episodes if count.excluded.get(episode.index) == "withdrawn"]
    warnings = []
    if gone:
        warnings.append(
            f"{recording.path}: {len(gone)} episode(s) are left out, as consent was withdrawn."
        )
    admission = Admission(campaign, session, kept, gone, count.withdrawn, warnings=warnings)
    for owner in (campaign, own):  # A campaign file with no splits does not undo the bag's own.
        if owner.folder and (settings := split_settings(owner)):
            splits = assign_splits(owner.folder, episode_facts(recording, kept, session), settings)
            by_index = {index: split for (_, index), split in splits.of.items()}
            warnings += [f"{recording.path}: {text}" for text in splits.warnings]
            return replace(admission, splits=by_index, split_settings=settings, warnings=warnings)
    return admission
