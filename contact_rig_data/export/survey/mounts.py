"""Notes how each sensor was mounted, so that one which was moved between recordings is noticed.

A force or a pose with other axes would make the same numbers mean other directions, so that stops
an export. A camera that was moved is only reported. Both are told from the episodes' records, so an
append compares its bags with the existing dataset in the same way.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from contact_rig.quaternions import from_xyzw
from contact_rig.rig import Rig
from contact_rig.samples import Floats
from contact_rig_data.calibration import Snapshots
from contact_rig_data.calibration.snapshot import Transform
from contact_rig_data.export.dataset.episodes import Dataset, Details, EpisodeRecord
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.state_action.state import is_pad

# Calibrating the same mounting again moves it by less than this.
_SAME_PLACE_M = 0.01
# It also turns it by less than this.
_SAME_TURN_DEG = 2.0


@dataclass(frozen=True)
class SensorMount:
    """A channel's coordinate frame, and where ``/tf_static`` puts it. The manifest stores these.

    Attributes:
        frame: The frame that its messages name.
        base: The last frame up the chain of static transforms; ``frame`` itself if there is none.
        position_m: The frame's origin in ``base``.
        axes: Its rotation matrix in ``base``, as nine numbers row by row.
    """

    frame: str
    base: str
    position_m: list[float]
    axes: list[float]

    def is_comparable(self, other: "SensorMount") -> bool:
        """Tell whether both are known in the same base."""
        return bool(self.base) and self.base == other.base

    def distance_m(self, other: "SensorMount") -> float:
        """Return the distance between the two origins."""
        return float(np.linalg.norm(np.subtract(self.position_m, other.position_m)))

    def angle_deg(self, other: "SensorMount") -> float:
        """Return the angle of the turn from one's axes to the other's."""
        trace = np.dot(
            self.axes, other.axes
        )  # That of the one matrix, transposed, times the other.
        return float(np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))

    def is_unmoved(self, other: "SensorMount") -> bool:
        """Tell whether two comparable mounts differ by no more than calibration does."""
        return self.distance_m(other) <= _SAME_PLACE_M and self.angle_deg(other) <= _SAME_TURN_DEG


def mount_details(
    rig: Rig, snapshots: Snapshots, usual_frames: Mapping[str, str]
) -> dict[str, Details]:
    """Return the mount at the start of a recording, as JSON, of each channel that names a frame.

    Args:
        rig: The recording's rig.
        snapshots: Have the frames that the messages name at each end, and the static transforms.
        usual_frames: The frame of the good samples, for a channel whose messages name several.
    """
    start, end = snapshots
    mounts = {}
    for name in rig.channels:
        frame = start.frame_ids.get(name, "").lstrip("/")
        is_steady = frame == end.frame_ids.get(name, frame).lstrip("/")
        is_counter = frame.isdigit()  # Some drivers count their messages in frame_id.
        if name in usual_frames:
            mounts[name] = asdict(_locate(usual_frames[name], start.extrinsics))
        elif frame and is_steady and not is_counter:
            mounts[name] = asdict(_locate(frame, start.extrinsics))
    return mounts


def _locate(frame: str, extrinsics: Mapping[str, Transform]) -> SensorMount:
    """Follow the static transforms up from ``frame``. Each is used once, in case they loop."""
    links = {child.lstrip("/"): link for child, link in extrinsics.items()}
    position_m: Floats = np.zeros(3)
    axes: Floats = np.eye(3)
    base = frame
    while link := links.pop(base, None):
        rotation = from_xyzw(np.array([link.rotation]))[0]
        position_m = rotation @ position_m + link.translation
        axes = rotation @ axes
        base = link.parent.lstrip("/")
    return SensorMount(frame, base, position_m.tolist(), axes.ravel().tolist())


def _stored_mounts(records: Sequence[EpisodeRecord], name: str) -> list[tuple[int, SensorMount]]:
    """Return the position of each record that knows the channel's mount, with that mount."""
    found = []
    for position, record in enumerate(records):
        if fields := record.recording["mounts"].get(name):
            found.append((position, SensorMount(**fields)))
    return found


def check_axes(
    layout: DatasetLayout, records: Sequence[EpisodeRecord], origins: Sequence[str]
) -> None:
    """Check that each number of the state and the history means the same in all the episodes.

    Args:
        layout: The dataset's layout.
        records: All the episodes that it will have.
        origins: For the error, where each comes from: its bag's path, or ``the dataset``.

    Raises:
        ExportError: A force or a pose has other axes in one of them, or an arm another unit.
    """
    items = (*layout.state, *layout.history.items)
    for name in dict.fromkeys(item.channel for item in items):
        _check_sign(name, records, origins)
        _check_angle_unit(name, records, origins)
        spec = layout.streams[name].spec
        if not spec.per_joint and not is_pad(spec):
            _check_mount(name, records, origins, origin_matters=not spec.is_touch)


def _check_sign(name: str, records: Sequence[EpisodeRecord], origins: Sequence[str]) -> None:
    signs = [record.recording["rig"]["channels"][name]["sign"] or 1 for record in records]
    if len(set(signs)) > 1:
        other = origins[signs.index(-signs[0])]
        raise ExportError(
            f"'{name}' has 'sign: {signs[0]}' in {origins[0]}, and the opposite in "
            f"{other}, so the same push would read both ways. Export them to a new folder "
            "with --rig and the rig file that is right, or as two datasets."
        )


def _check_angle_unit(name: str, records: Sequence[EpisodeRecord], origins: Sequence[str]) -> None:
    units = [record.recording["angle_units"].get(name) for record in records]
    if "radians" in units and "finer" in units:
        raise ExportError(
            f"The angles of '{name}' are in radians in {origins[units.index('radians')]}, and in "
            f"degrees or counts in {origins[units.index('finer')]}, so the same pose would have "
            "two states. Export them as two datasets."
        )


def _check_mount(
    name: str, records: Sequence[EpisodeRecord], origins: Sequence[str], origin_matters: bool
) -> None:
    """Compare each mount of a channel with its first. A force's origin may move; a pose's not."""
    mounts = _stored_mounts(records, name)
    if not mounts:
        return
    first_position, first = mounts[0]
    for position, mount in mounts[1:]:
        if change := _describe_change(first, mount, origin_matters):
            raise ExportError(
                f"The axes of '{name}' in {origins[position]} are not those in "
                f"{origins[first_position]}: {change}. The same numbers would mean other "
                "directions. Export the recordings from before and after the change as two "
                f"datasets, or leave the channel out with --without {name}."
            )


def _describe_change(first: SensorMount, other: SensorMount, origin_matters: bool) -> str:
    """Say how two mounts differ; empty if they agree.

    A frame may have another name, if ``/tf_static`` shows that it is in the same place.
    """
    if not first.is_comparable(other):
        if first.frame == other.frame:
            return ""
        return f"its frame is '{other.frame}', and was '{first.frame}'"
    if first.angle_deg(other) > _SAME_TURN_DEG:
        return f"its frame '{other.frame}' is turned by {first.angle_deg(other):.0f} degrees"
    if origin_matters and first.distance_m(other) > _SAME_PLACE_M:
        return f"its frame '{other.frame}' has moved by {first.distance_m(other):.2f} m"
    return ""


def moved_cameras(dataset: Dataset) -> Iterator[str]:
    """Yield a sentence for each place that a camera had in the dataset, other than its first."""
    for name, stream in dataset.layout.streams.items():
        if not stream.spec.is_image:
            continue
        places: list[SensorMount] = []
        for index, mount in _stored_mounts(dataset.records, name):
            comparable = [place for place in places if place.is_comparable(mount)]
            if any(place.is_unmoved(mount) for place in comparable):
                continue
            places.append(mount)
            if comparable:
                first = comparable[0]
                yield (
                    f"The camera '{name}' was moved: in episode {index} it is "
                    f"{first.distance_m(mount):.2f} m from its first place, and turned by "
                    f"{first.angle_deg(mount):.0f} degrees."
                )
