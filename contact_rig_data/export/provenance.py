"""What a dataset keeps of each recording: its rig, calibration, latencies and origin."""

from dataclasses import asdict
from typing import Any

from contact_rig.units import SECOND
from contact_rig_data.calibration import Snapshots
from contact_rig_data.export.profile import WHOLE, Profile
from contact_rig_data.labels import Labels
from contact_rig_data.meshes import stored
from contact_rig_data.recording import Recording


def recording_details(
    recording: Recording, labels: Labels, profiles: dict[str, Profile], snapshots: Snapshots
) -> dict[str, Any]:
    """It holds no path, and nothing of where the drivers connect to."""
    rig, session = asdict(stored(recording.rig)), recording.session
    for name, channel in rig["channels"].items():
        del channel["driver"]
        channel["measured_rate_hz"] = rate_hz(profiles[name])
    sensing = any(profiles[name].paces for name in recording.rig.where(lambda spec: spec.is_touch))
    taxonomy = session.taxonomy if session else None
    return {
        "name": recording.path.resolve().name,
        "truncated": recording.reader.truncated,
        "has_force_or_touch": sensing,
        "proposals": _proposals(recording, labels),
        "reviewers": labels.reviewers,
        "provenance": asdict(session.provenance) if session else None,
        "taxonomy": {"name": taxonomy.name, "version": taxonomy.version} if taxonomy else None,
        "rig": rig,
        "calibration": {end.moment: asdict(end) for end in snapshots},
    }


def rate_hz(profile: Profile) -> float | None:
    """From the usual time between samples; None with fewer than two."""
    pace = profile.paces.get(WHOLE)
    return SECOND / pace.usual_ns if pace and pace.usual_ns else None


def _proposals(recording: Recording, labels: Labels) -> str:
    """``recorded`` live, found ``offline`` for the export, or ``none`` as no channel has any."""
    recorded = [(event.kind, event.time_ns) for event in recording.proposed_events()]
    if recorded and recorded == [(event.kind, event.time_ns) for event in labels.proposed]:
        return "recorded"
    return "offline" if labels.hand_states else "none"
