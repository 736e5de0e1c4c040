"""Import a file of hand keypoints as a new session, or into a copy of a recording.

The readers in ``formats`` give keypoints by frame number. Here each frame gets a time, from exactly
one of three clocks: a camera's images, a constant rate, or times in the file itself.

Pixels of a hand that already has a channel in the same camera are a *correction*. They replace the
frames that the file covers, and the channel's other frames are kept.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.messages.hands import encode_hand, encode_hand_2d
from contact_rig.rig import Channel
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject
from contact_rig.samples import Times
from contact_rig.units import SECOND, STAMP_LIMIT_NS, from_s
from contact_rig_data.hands.formats.coco import read_coco
from contact_rig_data.hands.formats.cvat import read_cvat
from contact_rig_data.hands.formats.keypoints import KeypointFileOptions, Keypoints
from contact_rig_data.hands.formats.numpy_arrays import read_numpy
from contact_rig_data.hands.new_session import UNSET_TOPIC, NewChannel, write_new_session
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.streams import SAME_IMAGE_NS, HandStream
from contact_rig_data.importing.times import ORIGIN_NS
from contact_rig_data.recording import Recording

_READERS: dict[str, Callable[[Path, KeypointFileOptions], list[Keypoints]]] = {
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".xml": read_cvat,
    ".json": read_coco,
}

# Keypoints may begin or end this far outside the recording that they are added to. Beyond it, the
# rate or the start is probably wrong. Chosen by judgement.
_MAX_OVERHANG_NS = SECOND


@dataclass(frozen=True)
class KeypointPlacement:
    """Where imported keypoints go. The fields are options of ``contact-rig hands import``.

    Attributes:
        into: The recording to add them to a copy of; None for a session of their own.
        camera: The camera of ``into`` whose Nth image gives frame N its time.
        rate_hz: The rate of the frames, if they are evenly spaced instead.
        start_s: What to add to the times from ``rate_hz`` or from the file.
        name: The channel's name; None for one made from the side and the camera.
        frame_id: The coordinate frame that the messages name.
        objects: Objects to add to the session's rig.
    """

    into: Recording | None = None
    camera: str | None = None
    rate_hz: float | None = None
    start_s: float = 0.0
    name: str | None = None
    frame_id: str = ""
    objects: Mapping[str, RigObject] | None = None


class _EncodedHand(NamedTuple):
    """One frame as a serialised message. A list of these sorts by time."""

    time_ns: int
    receive_ns: int
    data: bytes


def read_keypoints(path: Path, options: KeypointFileOptions) -> list[Keypoints]:
    """Read a NumPy, CVAT or COCO file, which its suffix tells apart.

    Returns:
        The keypoints of each side in the file, or only of the side that ``options`` names.

    Raises:
        ConfigError: The file is not valid, does not fit the options, or has no such hand.
        ChannelError: In the unit given, the hand has an impossible size.
    """
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise ConfigError(f"{path} is none of {', '.join(_READERS)}. Unpack an archive first.")
    if reader is not read_numpy and options.unit in METRES_PER_UNIT:
        raise ConfigError(f"{path} holds pixels, which cannot be read as {options.unit}.")
    hands = [hand for hand in reader(path, options) if options.hand in ("", hand.side)]
    if not any(np.isfinite(hand.points).any() for hand in hands):
        wanted = f"{options.hand} hand" if options.hand else "hand"
        raise ConfigError(f"{path} holds no keypoint of a {wanted}.")
    return hands


def import_keypoints(
    path: Path, out: Path, options: KeypointFileOptions, placement: KeypointPlacement
) -> list[str]:
    """Write a session with a channel for each hand in a keypoint file.

    Args:
        path: The NumPy, CVAT or COCO file.
        out: The new session folder.
        options: How to read the file.
        placement: Where its keypoints go, and how they are timed.

    Returns:
        A sentence on each channel, for the user.

    Raises:
        ConfigError: The file is not valid, or does not fit the options or the recording.
        ChannelError: There is no such camera, or the hand has an impossible size.
    """
    hands = read_keypoints(path, options)
    if placement.name and len(hands) > 1:
        raise ConfigError(f"{path} holds several hands. Choose the one to name with --hand.")
    scene = Scene(placement.into) if placement.into else None
    new_channels = []
    notes = []
    for hand in hands:
        new_channel, note = _import_hand(hand, scene, placement, path)
        new_channels.append(new_channel)
        notes.append(note)
    write_new_session(out, placement.into, new_channels, placement.objects)
    return notes


def _import_hand(
    hand: Keypoints, scene: Scene | None, placement: KeypointPlacement, path: Path
) -> tuple[NewChannel, str]:
    """Return one hand's channel, and a sentence on it."""
    time_ns, receive_ns = _frame_times(hand, placement, path)
    frames = _encode(hand, time_ns, receive_ns, placement.frame_id)

    corrected = _view_to_correct(scene, hand, placement) if scene and hand.is_in_pixels else None
    if corrected is None:
        verb = "Imported"
        name = placement.name or _default_name(hand, placement.camera)
        if scene and name in scene.rig.channels:
            raise ConfigError(f"There is a channel '{name}' already. Give another with --name.")
    else:
        verb = "Corrected"
        name = corrected.name
        frames += _uncorrected_frames(corrected, time_ns)
    frames.sort()

    if hand.is_in_pixels:
        unit = "pixels"
        channel = Channel("hand_2d", UNSET_TOPIC, of=placement.camera, hand=hand.side)
    else:
        unit = "metres"
        channel = Channel("hand", UNSET_TOPIC, hand=hand.side)
    new_channel = NewChannel(
        name=name,
        channel=channel,
        receive_ns=np.array([frame.receive_ns for frame in frames]),
        messages=[frame.data for frame in frames],
    )
    return new_channel, f"{verb} {len(hand.frames)} frames of '{name}', in {unit}."


def _default_name(hand: Keypoints, camera: str | None) -> str:
    """Return a channel name such as ``right``, or for pixels ``right_front`` or ``hand_2d``."""
    side = hand.side or "hand"
    if not hand.is_in_pixels:
        return side
    return f"{side}_{camera or '2d'}"


def _frame_times(hand: Keypoints, placement: KeypointPlacement, path: Path) -> tuple[Times, Times]:
    """Return the (N,) times and the (N,) receive times of a hand's frames, on the rig's clock."""
    clocks = [placement.camera, placement.rate_hz, hand.time_ns]
    if len([clock for clock in clocks if clock is not None]) != 1:
        raise ConfigError(f"{path} needs one clock: --camera, --rate, or times in an .npz file.")
    if placement.camera is not None:
        return _image_times(hand, placement.camera, placement, path)

    file_ns = hand.time_ns
    if file_ns is None:
        file_s = hand.frames / (placement.rate_hz or 1)
        if file_s[-1] > STAMP_LIMIT_NS / SECOND / 2:
            raise ConfigError(f"At that --rate, {path} would last for decades.")
        file_ns = np.rint(file_s * SECOND).astype(np.int64)
    time_ns = _place_on_rig_clock(file_ns, placement, path)
    return time_ns, time_ns


def _place_on_rig_clock(file_ns: Times, placement: KeypointPlacement, path: Path) -> Times:
    """Shift a file's rising times to the rig's clock, and refuse them if they do not fit."""
    recording = placement.into
    if recording and recording.reader.span:
        first_ns, last_ns = recording.reader.span
        start_ns = recording.receive_clock.now(first_ns)
        earliest_ns = start_ns - _MAX_OVERHANG_NS
        too_late_ns = recording.receive_clock.now(last_ns) + _MAX_OVERHANG_NS
    else:
        start_ns = ORIGIN_NS
        earliest_ns = 1  # A stamp of 0 means that a message has none.
        too_late_ns = STAMP_LIMIT_NS

    # Times before the year 2000 are no dates, and count from the recording's start.
    origin_ns = start_ns if file_ns[0] < ORIGIN_NS else 0
    time_ns = file_ns + origin_ns + from_s(placement.start_s)
    if not earliest_ns <= time_ns[0] <= time_ns[-1] < too_late_ns:
        raise ConfigError(f"{path} does not fit in the recording's time. Check --rate and --start.")
    return time_ns


def _image_times(
    hand: Keypoints, camera: str, placement: KeypointPlacement, path: Path
) -> tuple[Times, Times]:
    """Return the times and the receive times of the camera's images that the hand is in."""
    recording = placement.into
    cameras = recording.rig.of_kind("camera") if recording else {}
    if recording is None or camera not in cameras:
        raise ChannelError(f"--into has no camera '{camera}'. {choices(camera, cameras)}")
    if placement.start_s:
        raise ConfigError("--start is not for a camera's frames. Shift them with --first-frame.")

    time_ns: list[int] = []
    receive_ns: list[int] = []
    for _, block in recording.blocks([camera]):
        if not time_ns:
            height, width = block.payloads[0].pixels().shape[:2]
            if hand.size and hand.size != (width, height):
                raise ConfigError(
                    f"{path} is of {hand.size} images, but those of '{camera}' are "
                    f"{(width, height)}."
                )
        time_ns += block.time_ns.tolist()
        receive_ns += block.receive_ns.tolist()
    if hand.frames[-1] >= len(time_ns):
        raise ConfigError(
            f"{path} goes up to frame {hand.frames[-1]}, but '{camera}' has {len(time_ns)}."
        )
    return np.array(time_ns)[hand.frames], np.array(receive_ns)[hand.frames]


def _view_to_correct(
    scene: Scene, hand: Keypoints, placement: KeypointPlacement
) -> HandStream | None:
    """Return the last channel of the same hand in the same camera, unless another name is given."""
    if not placement.camera:
        return None
    for name, view in reversed(scene.hands_2d.items()):
        is_same_view = scene.rig.channels[name].of == placement.camera and view.side == hand.side
        if is_same_view and placement.name in (None, name):
            return view
    return None


def _uncorrected_frames(view: HandStream, corrected_ns: Times) -> list[_EncodedHand]:
    """Return a channel's samples in the images that a correction does not cover."""
    rows = np.setdiff1d(np.arange(len(view)), view.nearest(corrected_ns, SAME_IMAGE_NS))
    extras: dict[str, Any] = {"confidence": view.confidence[rows], "occluded": view.occluded[rows]}
    kept = Keypoints(view.side, rows, view.points[rows], extras)
    return _encode(kept, view.time_ns[rows], view.receive_ns[rows], view.frame_id)


def _encode(
    hand: Keypoints, time_ns: Times, receive_ns: Times, frame_id: str
) -> list[_EncodedHand]:
    """Serialise each frame. An extra field that is unknown in all frames is left out."""
    extras = {key: values for key, values in hand.extras.items() if np.isfinite(values).any()}
    frames = []
    for row, stamp_ns in enumerate(time_ns.tolist()):
        fields: dict[str, Any] = {key: values[row] for key, values in extras.items()}
        flags = {key: fields.pop(key, ()) for key in ("confidence", "occluded")}
        points = hand.points[row]
        if hand.is_in_pixels:
            data = encode_hand_2d(stamp_ns, points, hand.side, frame_id, **flags)
        else:
            # What remains of the fields are MANO's parameters.
            data = encode_hand(stamp_ns, points, hand.side, frame_id, mano=fields, **flags)
        frames.append(_EncodedHand(stamp_ns, int(receive_ns[row]), data))
    return frames
