"""Write and read the two snapshot files of a session folder.

The files only save time. A snapshot can always be measured from the bag again, as it is for a
killed session, for a bare bag, and for a session that is opened with another rig file.
"""

import json
from dataclasses import asdict
from pathlib import Path

import msgspec

from contact_rig.errors import BagError, too_new
from contact_rig.files.atomic import replace_text
from contact_rig.files.json_lines import convert_record
from contact_rig_data.calibration.measure import take_snapshot
from contact_rig_data.calibration.snapshot import FORMAT_VERSION, Moment, Snapshot, Snapshots
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE

_MOMENTS: tuple[Moment, Moment] = ("start", "end")


class _SnapshotVersion(msgspec.Struct):
    """The one key that a snapshot file of any release has."""

    format_version: int


def write_snapshots(session: Path) -> None:
    """Measure both ends of a closed session, and store them in its folder.

    A snapshot file that exists already is kept.

    Raises:
        BagError: ``session`` is not a session folder, or a file cannot be written.
    """
    if not (session / SESSION_FILE).is_file():
        raise BagError(f"{session} is not a session folder: it has no {SESSION_FILE}.")
    recording = Recording(session)
    for moment in _MOMENTS:
        path = _snapshot_file(session, moment)
        if not path.exists():
            _write_file(path, take_snapshot(recording, moment))


def read_snapshots(recording: Recording) -> Snapshots:
    """Return the snapshots of both ends of a recording.

    A stored snapshot is read. One that is absent, or was made for another rig, is measured now and
    not stored.

    Raises:
        BagError: A snapshot file is damaged, or is from a later release.
    """
    return Snapshots(_read_or_measure(recording, "start"), _read_or_measure(recording, "end"))


def _snapshot_file(session: Path, moment: Moment) -> Path:
    return session / f"calibration_{moment}.json"


def _read_or_measure(recording: Recording, moment: Moment) -> Snapshot:
    path = _snapshot_file(recording.path, moment)
    if recording.has_own_rig and path.is_file():
        return _read_file(path)
    return take_snapshot(recording, moment)


def _write_file(path: Path, snapshot: Snapshot) -> None:
    try:
        replace_text(path, json.dumps(asdict(snapshot), indent=1, allow_nan=False) + "\n")
    except OSError as error:
        raise BagError(f"Cannot write {path}: {error.strerror}.") from error


def _read_file(path: Path) -> Snapshot:
    try:
        content = json.loads(path.read_bytes())
        version = convert_record(content, _SnapshotVersion).format_version
        if version > FORMAT_VERSION:
            raise BagError(too_new(path, version, FORMAT_VERSION))
        return Snapshot.from_json(content)
    except (OSError, ValueError) as error:
        raise BagError(
            f"{path} is not a calibration snapshot ({error}). Without the file, the snapshot is "
            "measured from the bag."
        ) from error
