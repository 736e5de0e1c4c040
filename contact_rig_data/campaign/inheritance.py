"""What a recording hands down to one that is made from it, wherever that is put."""

from dataclasses import replace
from pathlib import Path

from contact_rig_data.campaign.consent import Consent, ancestors_of, record_ancestors
from contact_rig_data.campaign.facts import episode_facts
from contact_rig_data.campaign.lineage import creation_times, originals_of, provenance_of
from contact_rig_data.campaign.location import find_campaign
from contact_rig_data.labels.decisions import in_force
from contact_rig_data.labels.labels import review_files
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance


def inherited(own: Provenance, source: Recording) -> Provenance:
    """The provenance of a replay of ``source``. What ``own`` does not say is the source's."""
    own = replace(own, originals=originals_of(source))
    earlier = provenance_of(source)
    if earlier is None:
        return own
    return replace(
        own,
        operator=own.operator or earlier.operator,
        consent=own.consent or earlier.consent,
        purpose=earlier.purpose if own.purpose == "production" else own.purpose,
    )


def hand_down_consent(source: Recording, folder: Path) -> None:
    """Give the new recording in ``folder`` the decisions of its operators, and a way to later ones.

    The decisions are copied, so that they go with it to another machine. Their notes are not.
    """
    record_ancestors(folder, [*ancestors_of(source.path), source.path.resolve()])
    facts = episode_facts(source, source.episodes(), "")
    operators = {name for episode in facts for name in episode.operators}
    consent = Consent(find_campaign(source.path))
    decisions = consent.decisions([source.path], creation_times(provenance_of(source)))
    for name in sorted(operators & decisions.keys()):
        replace(decisions[name], note="").record(folder)


def hand_down_discards(source: Recording, folder: Path) -> None:
    """Give the finished recording in ``folder`` the reviewers' discards that it lacks."""
    discards = [each for each in in_force(review_files(source).read()) if each.discards]
    if discards:
        files = review_files(Recording(folder))
        known = {decision.id for decision in files.read()}
        for decision in discards:
            if decision.id not in known:
                files.append(decision)
