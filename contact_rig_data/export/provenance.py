"""What a dataset keeps of each recording: its rig, calibration, latencies and origin."""

from dataclasses import asdict, replace
from typing import Any

from contact_rig.units import SECOND
from contact_rig_data.calibration import Snapshots
from contact_rig_data.campaign.lineage import provenance_of, session_id
from contact_rig_data.export.profile import Profile
from contact_rig_data.labels import Labels
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance
from contact_rig_data.session.folder import with_session_mesh_paths

_UNNAMED_RIG = "unnamed"


def recording_details(
    recording: Recording,
    labels: Labels,
    profiles: dict[str, Profile],
    snapshots: Snapshots,
    with_notes: bool = False,
) -> dict[str, Any]:
    """It holds no path, no reference to consent, and nothing of where the drivers connect to.

    The bag's name and an override's reason may name a person, and are there only ``with_notes``.
    """
    name_of_bag = recording.path.resolve().name if with_notes else session_id(recording)
    provenance = provenance_of(recording)
    rig, session = asdict(with_session_mesh_paths(recording.rig)), recording.session
    if not with_notes and _is_named_after_bag(recording):
        rig["name"] = _UNNAMED_RIG
    for name, channel in rig["channels"].items():
        del channel["driver"]
        channel["measured_rate_hz"] = rate_hz(profiles[name])
    sensing = any(profiles[name].rules for name in recording.rig.where(lambda spec: spec.is_touch))
    taxonomy = session.taxonomy if session else None
    return {
        "name": name_of_bag,
        "truncated": recording.reader.truncated,
        "has_force_or_touch": sensing,
        "proposals": _proposals(recording, labels),
        "reviewers": labels.reviewers,
        "provenance": _published(provenance, with_notes) if provenance else None,
        "taxonomy": {"name": taxonomy.name, "version": taxonomy.version} if taxonomy else None,
        "rig": rig,
        "calibration": {end.moment: asdict(end) for end in snapshots},
    }


def _is_named_after_bag(recording: Recording) -> bool:
    """An inferred rig has the name of its bag, and an imported one that of its first folder."""
    if recording.session and recording.has_own_rig:
        return recording.session.provenance.source == "import"
    return recording.rig.name == recording.path.resolve().stem


def _published(provenance: Provenance, with_notes: bool) -> dict[str, Any]:
    """Each key is named here, so that one which sessions gain later is not published unseen."""
    passed = provenance.preflight
    if passed and not with_notes:
        passed = replace(passed, warnings=())  # They may hold this machine's paths.
    return {
        "source": provenance.source,
        "recorder": provenance.recorder,
        "purpose": provenance.purpose,
        "operator": provenance.operator,
        "consent_on_record": bool(provenance.consent),
        "preflight": asdict(passed) if passed else None,
        "overridden": bool(provenance.override),
        "override": provenance.override if with_notes else "",
        "created": provenance.created,
        "software": provenance.software,
    }


def rate_hz(profile: Profile) -> float | None:
    """From the usual time between samples; None with fewer than two."""
    return SECOND / profile.period_ns if profile.period_ns else None


def _proposals(recording: Recording, labels: Labels) -> str:
    """``recorded`` live, found ``offline`` for the export, or ``none`` as no channel has any."""
    recorded = [(event.kind, event.time_ns) for event in recording.proposed_events()]
    if recorded and recorded == [(event.kind, event.time_ns) for event in labels.proposed]:
        return "recorded"
    return "offline" if labels.hand_states else "none"
