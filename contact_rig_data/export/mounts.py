"""How each sensor was mounted, so that one which was moved between recordings is noticed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from contact_rig.quaternions import from_xyzw
from contact_rig.rig import Rig
from contact_rig.samples import Floats
from contact_rig_data.calibration import Snapshots
from contact_rig_data.calibration.snapshot import Transform
from contact_rig_data.export.format import ExportError, Record
from contact_rig_data.export.layout import Layout
from contact_rig_data.export.state import is_pad

# Calibrating the same mounting again changes it by less than these.
_SAME_PLACE_M = 0.01
_SAME_TURN_DEG = 2.0


@dataclass(frozen=True)
class Mount:
    """A channel's frame, and where ``/tf_static`` puts it.

    Attributes:
        frame: What its messages name; empty if they name none.
        base: The last frame up the chain of static transforms; ``frame`` itself if there is none.
        position_m: Its origin in ``base``.
        axes: Its rotation matrix in ``base``, row by row.
    """

    frame: str
    base: str
    position_m: list[float]
    axes: list[float]

    def is_placed_like(self, other: "Mount") -> bool:
        """Whether both are known in the same base, and so can be compared."""
        return bool(self.base) and self.base == other.base

    def distance_m(self, other: "Mount") -> float:
        """Between the two origins."""
        return float(np.linalg.norm(np.subtract(self.position_m, other.position_m)))

    def angle_deg(self, other: "Mount") -> float:
        """Of the turn from one's axes to the other's."""
        trace = np.dot(self.axes, other.axes)
        return float(np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))


def mounts_of(
    rig: Rig, snapshots: Snapshots, usual_frames: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """Each channel's ``Mount`` at the start of a recording, as its record keeps it.

    ``usual_frames`` are those of the good samples, where a channel's messages name several.
    A driver that counts its messages in ``frame_id`` names no frame.
    """
    start, end = snapshots
    mounts = {}
    for name in rig.channels:
        frame = start.frame_ids.get(name, "").lstrip("/")
        is_steady = frame == end.frame_ids.get(name, frame).lstrip("/")
        if name in usual_frames:
            mounts[name] = asdict(_mount(usual_frames[name], start.extrinsics))
        elif frame and is_steady and not frame.isdigit():
            mounts[name] = asdict(_mount(frame, start.extrinsics))
    return mounts


def _mount(frame: str, extrinsics: Mapping[str, Transform]) -> Mount:
    links = {child.lstrip("/"): link for child, link in extrinsics.items()}
    position: Floats = np.zeros(3)
    axes: Floats = np.eye(3)
    base = frame
    while link := links.pop(base, None):
        turn = from_xyzw(np.array([link.rotation]))[0]
        position = turn @ position + link.translation
        axes = turn @ axes
        base = link.parent.lstrip("/")
    return Mount(frame, base, position.tolist(), axes.ravel().tolist())


def _mounts(records: Sequence[Record], name: str) -> Iterator[tuple[int, Mount]]:
    """The index of each record that knows the channel's mount, and that mount."""
    for index, record in enumerate(records):
        fields = record.details["recording"]["mounts"].get(name)
        if fields:
            yield index, Mount(**fields)


def check_axes(layout: Layout, records: Sequence[Record], places: Sequence[str]) -> None:
    """Refuse a force or a pose whose axes differ between the records, and joints in two units.

    ``places`` says where each record comes from: its bag, or the dataset.
    """
    items = (*layout.state, *layout.history.items)
    for name in dict.fromkeys(item.channel for item in items):
        spec = layout.streams[name].spec
        _check_sign(name, records, places)
        _check_angle_unit(name, records, places)
        mounts = [] if spec.per_joint or is_pad(spec) else list(_mounts(records, name))
        for index, mount in mounts[1:]:
            first_index, first = mounts[0]
            change = _change_of_axes(first, mount, origin_matters=not spec.is_touch)
            if change:
                raise ExportError(
                    f"The axes of '{name}' in {places[index]} are not those in "
                    f"{places[first_index]}: {change}. The same numbers would mean other "
                    "directions. Export the recordings from before and after the change as two "
                    f"datasets, or leave the channel out with --without {name}."
                )


def _check_sign(name: str, records: Sequence[Record], places: Sequence[str]) -> None:
    signs = [
        record.details["recording"]["rig"]["channels"][name]["sign"] or 1 for record in records
    ]
    if len(set(signs)) > 1:
        other = places[signs.index(-signs[0])]
        raise ExportError(
            f"'{name}' has 'sign: {signs[0]}' in {places[0]}, and the opposite in "
            f"{other}, so the same push would read both ways. Export them to a new folder "
            "with --rig and the rig file that is right, or as two datasets."
        )


def _check_angle_unit(name: str, records: Sequence[Record], places: Sequence[str]) -> None:
    units = [record.details["recording"]["angle_units"].get(name) for record in records]
    if "radians" in units and "finer" in units:
        raise ExportError(
            f"The angles of '{name}' are in radians in {places[units.index('radians')]}, and in "
            f"degrees or counts in {places[units.index('finer')]}, so the same pose would have two "
            "states. Export them as two datasets."
        )


def _change_of_axes(first: Mount, other: Mount, origin_matters: bool) -> str:
    """In words; empty if they agree. A frame may be renamed, if ``/tf_static`` shows just that."""
    if not first.is_placed_like(other):
        same = first.frame == other.frame
        return "" if same else f"its frame is '{other.frame}', and was '{first.frame}'"
    if first.angle_deg(other) > _SAME_TURN_DEG:
        return f"its frame '{other.frame}' is turned by {first.angle_deg(other):.0f} degrees"
    if origin_matters and first.distance_m(other) > _SAME_PLACE_M:
        return f"its frame '{other.frame}' has moved by {first.distance_m(other):.2f} m"
    return ""


def moved_cameras(layout: Layout, records: Sequence[Record]) -> Iterator[str]:
    """A sentence for each place that a camera had, other than its first.

    ``records`` are those of the whole dataset, in order.
    """
    for name, stream in layout.streams.items():
        places: list[Mount] = []
        for index, mount in _mounts(records, name) if stream.spec.is_image else ():
            comparable = [place for place in places if place.is_placed_like(mount)]
            if any(_is_same_place(place, mount) for place in comparable):
                continue
            places.append(mount)
            if comparable:
                yield (
                    f"The camera '{name}' was moved: in episode {index} it is "
                    f"{comparable[0].distance_m(mount):.2f} m from its first place, and turned by "
                    f"{comparable[0].angle_deg(mount):.0f} degrees."
                )


def _is_same_place(one: Mount, other: Mount) -> bool:
    return one.distance_m(other) <= _SAME_PLACE_M and one.angle_deg(other) <= _SAME_TURN_DEG
