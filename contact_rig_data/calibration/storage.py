"""The snapshots' files in a session folder."""

import json
from dataclasses import asdict
from pathlib import Path

from contact_rig.errors import BagError, too_new
from contact_rig.files.atomic import replace_text
from contact_rig_data.calibration.measure import take_snapshot
from contact_rig_data.calibration.snapshot import FORMAT_VERSION, Moment, Snapshot, Snapshots
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE

MOMENTS: tuple[Moment, Moment] = ("start", "end")


def snapshot_file(session: Path, moment: Moment) -> Path:
    """Where a session keeps one of its snapshots."""
    return session / f"calibration_{moment}.json"


def write_snapshots(session: Path) -> None:
    """Measure both ends of a closed session, and store them. A file that exists is kept."""
    if not (session / SESSION_FILE).is_file():
        raise BagError(f"{session} is not a session folder: it has no {SESSION_FILE}.")
    recording = Recording(session)
    for moment in MOMENTS:
        if not (path := snapshot_file(session, moment)).exists():
            _write(path, take_snapshot(recording, moment))


def read_snapshots(recording: Recording) -> Snapshots:
    """The stored snapshots. Any that is absent, or was made for another rig, is measured now."""

    def one(moment: Moment) -> Snapshot:
        path = snapshot_file(recording.path, moment)
        stored = recording.has_own_rig and path.is_file()
        return _read(path) if stored else take_snapshot(recording, moment)

    return Snapshots(*map(one, MOMENTS))


def _write(path: Path, snapshot: Snapshot) -> None:
    try:
        replace_text(path, json.dumps(asdict(snapshot), indent=1, allow_nan=False) + "\n")
    except OSError as error:
        raise BagError(f"Cannot write {path}: {error.strerror}.") from error


def _read(path: Path) -> Snapshot:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise BagError(too_new(path, content["format_version"], FORMAT_VERSION))
        return Snapshot.from_json(content)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise BagError(
            f"{path} is not a calibration snapshot ({error}). Without the file, the snapshot is "
            "measured from the bag."
        ) from error
