"""Put a file's keypoints on a timeline, and write them as a session or into a copy of one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.messages.hands import encode_hand, encode_hand_2d
from contact_rig.rig import Channel
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject
from contact_rig.samples import Times
from contact_rig.units import SECOND, from_s
from contact_rig_data.hands.extension import UNSET_TOPIC, Addition, write_extended
from contact_rig_data.hands.formats.arrays import read_numpy
from contact_rig_data.hands.formats.coco import read_coco
from contact_rig_data.hands.formats.cvat import read_cvat
from contact_rig_data.hands.formats.keypoints import Choices, Keypoints
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.streams import SAME_IMAGE_NS, HandStream
from contact_rig_data.importing.times import LAST_NS, ORIGIN_NS
from contact_rig_data.recording import Recording

_READERS: dict[str, Callable[[Path, Choices], list[Keypoints]]] = {
    ".npy": read_numpy, ".npz": read_numpy, ".xml": read_cvat, ".json": read_coco,
}  # fmt: skip


@dataclass(frozen=True)
class Placement:
    """Where keypoints go. The fields are the options of ``contact-rig hands import``."""

    into: Recording | None = None
    camera: str | None = None
    rate_hz: float | None = None
    start_s: float = 0.0
    name: str | None = None
    frame_id: str = ""
    objects: Mapping[str, RigObject] | None = None


def read_keypoints(path: Path, given: Choices) -> list[Keypoints]:
    """The hands in a NumPy, CVAT or COCO file, which its suffix tells apart."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise ConfigError(f"{path} is none of {', '.join(_READERS)}. Unpack an archive first.")
    if reader is not read_numpy and given.unit in METRES_PER_UNIT:
        raise ConfigError(f"{path} holds pixels, which cannot be read as {given.unit}.")
    hands = [each for each in reader(path, given) if given.hand in ("", each.side)]
    if not any(np.isfinite(each.points).any() for each in hands):
        raise ConfigError(f"{path} holds no keypoint of a {f'{given.hand} hand'.strip()}.")
    return hands


def import_keypoints(path: Path, out: Path, given: Choices, place: Placement) -> list[str]:
    """Write the session ``out``. Returns a note on each channel."""
    hands, additions, notes = read_keypoints(path, given), [], []
    if place.name and len(hands) > 1:
        raise ConfigError(f"{path} holds several hands. Choose the one to name with --hand.")
    scene = Scene(place.into) if place.into else None
    for hand in hands:
        flat, times = hand.points.shape[2] == 2, _times(hand, place, path)
        old = _corrected(scene, hand, place) if scene and flat else None
        stem = [hand.side or "hand", (place.camera or "2d") * flat]
        name = old.name if old else place.name or "_".join(filter(None, stem))
        if scene and not old and name in scene.rig.channels:
            raise ConfigError(f"There is a channel '{name}' already. Give another with --name.")
        rows = list(zip(*times.tolist(), _messages(hand, times[0], place.frame_id), strict=True))
        rows += _untouched(old, times[0]) if old else []
        _, received, messages = zip(*sorted(rows), strict=True)
        kind = Channel("hand_2d", UNSET_TOPIC, of=place.camera) if flat else None
        channel = replace(kind or Channel("hand", UNSET_TOPIC), hand=hand.side)
        additions.append(Addition(name, channel, np.array(received), messages))
        verb, unit = "Corrected" if old else "Imported", "pixels" if flat else "metres"
        notes.append(f"{verb} {len(hand.frames)} frames of '{name}', in {unit}.")
    write_extended(out, place.into, additions, place.objects)
    return notes


def _times(hand: Keypoints, place: Placement, path: Path) -> Times:
    """(2, N) each frame's time, and its receive time."""
    if sum(each is not None for each in (place.camera, place.rate_hz, hand.time_ns)) != 1:
        raise ConfigError(f"{path} needs one clock: --camera, --rate, or times in an .npz file.")
    if place.camera is not None:
        return _camera_times(hand, place, path)
    seconds = hand.frames / (place.rate_hz or 1)
    if seconds[-1] > LAST_NS / SECOND / 2:
        raise ConfigError(f"At that --rate, {path} would last for decades.")
    own = np.rint(seconds * SECOND).astype(np.int64) if hand.time_ns is None else hand.time_ns
    span = place.into and place.into.reader.span
    limits = [*map(place.into.receive_clock.now, span)] if place.into and span else None
    origin_ns = (limits[0] if limits else ORIGIN_NS) * (int(own[0]) < ORIGIN_NS)
    times = own + origin_ns + from_s(place.start_s)
    low, high = (limits[0] - SECOND, limits[1] + SECOND) if limits else (1, LAST_NS)
    if not low <= times[0] <= times[-1] < high:
        raise ConfigError(f"{path} does not fit in the recording's time. Check --rate and --start.")
    return np.array([times, times])


def _camera_times(hand: Keypoints, place: Placement, path: Path) -> Times:
    camera, cameras = place.camera or "", place.into.rig.of_kind("camera") if place.into else {}
    if place.into is None or camera not in cameras:
        raise ChannelError(f"--into has no camera '{camera}'. {choices(camera, cameras)}")
    if place.start_s:
        raise ConfigError("--start is not for a camera's frames. Shift them with --first-frame.")
    parts = [np.empty((2, 0), np.int64)]
    for _, block in place.into.blocks([camera]):
        size = block.payloads[0].pixels().shape[1::-1] if len(parts) == 1 else hand.size
        if hand.size and size != hand.size:
            raise ConfigError(
                f"{path} is of {hand.size} images, but those of '{camera}' are {size}."
            )
        parts.append(np.array([block.time_ns, block.receive_ns]))
    times = np.hstack(parts)
    if hand.frames[-1] >= times.shape[1]:
        raise ConfigError(
            f"{path} goes up to frame {hand.frames[-1]}, but '{camera}' has {times.shape[1]}."
        )
    return times[:, hand.frames]


def _corrected(scene: Scene, hand: Keypoints, place: Placement) -> HandStream | None:
    """The channel that holds the same hand in the same camera, unless another name is given."""
    for name, view in reversed(scene.hands_2d.items()):
        same = place.camera and (scene.rig.channels[name].of, view.side) == (
            place.camera,
            hand.side,
        )
        if same and place.name in (None, name):
            return view
    return None


def _untouched(old: HandStream, time_ns: Times) -> list[tuple[int, int, bytes]]:
    """The old channel's samples in the frames that a correction does not cover."""
    rows = np.setdiff1d(np.arange(len(old)), old.nearest(time_ns, SAME_IMAGE_NS))
    extras: dict[str, Any] = {"confidence": old.confidence[rows], "occluded": old.occluded[rows]}
    kept, times = Keypoints(old.side, rows, old.points[rows], extras), old.time_ns[rows]
    messages = _messages(kept, times, old.frame_id)
    return list(zip(times.tolist(), old.receive_ns[rows].tolist(), messages, strict=True))


def _messages(hand: Keypoints, time_ns: Times, frame_id: str) -> Iterator[bytes]:
    extras = {key: values for key, values in hand.extras.items() if np.isfinite(values).any()}
    for row, (at_ns, points) in enumerate(zip(time_ns.tolist(), hand.points, strict=True)):
        own: dict[str, Any] = {key: values[row] for key, values in extras.items()}
        flags = {key: own.pop(key, ()) for key in ("confidence", "occluded")}
        if points.shape[1] == 2:
            yield encode_hand_2d(at_ns, points, hand.side, frame_id, **flags)
        else:
            yield encode_hand(at_ns, points, hand.side, frame_id, mano=own, **flags)
