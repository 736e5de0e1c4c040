"""A campaign: many sessions, with their coverage, audit, splits, consent and dataset card.

What the sessions hold:

- ``campaign_file``: the keys of ``campaign.yaml``, and which campaign a bag belongs to.
- ``lineage``: which recording a bag is, and what it was made from.
- ``consent``: the ledgers in which operators withdraw or restore their consent.
- ``facts``: an episode's labels as plain data.
- ``tally``: how many episodes have each label.
- ``counting``: which episodes count, and which recordings are copies of one another.
- ``summaries``: what is read from each session once, and the cache that keeps it.
- ``holdings``: find the sessions under some folders, and sort their episodes by whether they count.

What the commands do with that:

- ``planning``: compare the counts with the targets, and plan the next session.
- ``heat_maps``: draw the coverage.
- ``statistics``: stratified tests of one group against the rest.
- ``comparison``: apply those tests to operators, and to force feedback.
- ``split_assignment``: choose a split for each new episode.
- ``splits``: keep those choices in ``splits.jsonl``.
- ``withdrawal``: list the operators' consent, and record a new decision.
- ``inheritance``: pass consent and discards on to a replay or another derived recording.
- ``licences``: what the usual licences permit.
- ``audit``: judge the campaign against its acceptance checklist.
- ``admission``: what an export may take from a recording, and into which split.
- ``card``: the dataset card of an export.

An export calls these::

    card = DatasetCard(out if appending else None)
    for recording in recordings:
        admission = admit(recording, wanted_episodes, campaign_file)  # Print its warnings.
        card.check_consent(admission.withdrawn_operators)  # Before anything is written.
        for episode in admission.episodes:
            write(episode, admission.split(episode))
        card.add(describe_source(recording, admission, snapshots))  # Also if none was admitted.
    card.write(out, out.name, "lerobot", fps, frames)

The recorder imports this package at each start. So the modules that this file imports load scipy
and other slow modules only inside the functions that need them.
"""

from contact_rig_data.campaign.admission import Admission, admit
from contact_rig_data.campaign.campaign_file import SPLITS, Campaign, Split, find_campaign
from contact_rig_data.campaign.card import CARD_FILES, CardSource, DatasetCard, describe_source

__all__ = [
    "CARD_FILES",
    "SPLITS",
    "Admission",
    "Campaign",
    "CardSource",
    "DatasetCard",
    "Split",
    "admit",
    "describe_source",
    "find_campaign",
]
