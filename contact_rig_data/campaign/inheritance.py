"""What a recording hands down to one that is made from it, wherever that is put.

A replay, a recovery and a session with added hands show the same people doing the same things as
their source. So they keep its operator and purpose, its operators' decisions on consent, and its
reviewers' discards.

The recorder imports this module at each start, so it must import nothing that is slow to load.
"""

from dataclasses import replace
from pathlib import Path

from contact_rig_data.campaign.campaign_file import find_campaign
from contact_rig_data.campaign.consent import ConsentLedgers
from contact_rig_data.campaign.facts import episode_facts
from contact_rig_data.campaign.lineage import (
    ancestors_of,
    creation_times,
    originals_of,
    provenance_of,
    record_ancestors,
)
from contact_rig_data.labels.decisions import in_force
from contact_rig_data.labels.review_files import review_files_of
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance


def replay_provenance(own: Provenance, source: Recording) -> Provenance:
    """Return the provenance of a replay of ``source``.

    Args:
        own: What the replay's own options say. The operator, the consent and the purpose are the
            source's where these give none.
        source: The recording that is replayed.
    """
    own = replace(own, originals=originals_of(source))
    of_source = provenance_of(source)
    if of_source is None:
        return own
    return replace(
        own,
        operator=own.operator or of_source.operator,
        consent=own.consent or of_source.consent,
        purpose=of_source.purpose if own.purpose == "production" else own.purpose,
    )


def hand_down_consent(source: Recording, folder: Path) -> None:
    """Give the new recording in ``folder`` its operators' decisions, and a way to later ones.

    The latest decisions are copied without their notes, so that they go with the recording to
    another machine. Later ones are found through the source's path, which is noted as an ancestor.
    """
    record_ancestors(folder, [*ancestors_of(source.path), source.path.resolve()])
    episodes = episode_facts(source, source.episodes(), session="")
    operators = {name for episode in episodes for name in episode.operators}
    ledgers = ConsentLedgers(find_campaign(source.path))
    decisions = ledgers.latest_decisions([source.path], creation_times(provenance_of(source)))
    for name in sorted(operators & decisions.keys()):
        replace(decisions[name], note="").record(folder)


def hand_down_discards(source: Recording, folder: Path) -> None:
    """Give the finished recording in ``folder`` the reviewers' discards that it lacks."""
    decisions = in_force(review_files_of(source).read())
    discards = [decision for decision in decisions if decision.discards]
    if not discards:
        return
    files = review_files_of(Recording(folder))
    known_ids = {decision.id for decision in files.read()}
    for discard in discards:
        if discard.id not in known_ids:
            files.append(discard)
