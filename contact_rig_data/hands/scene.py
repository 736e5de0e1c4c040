"""The hands, objects, contact maps and cameras of a recording, and how they relate in space.

``Scene`` is the way in for all geometry. It reads each channel as a stream, loads meshes and camera
calibrations, and brings a hand into the frame of a camera or of an object.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from contact_rig.messages.hands import SIDES
from contact_rig.rig import Kind
from contact_rig.samples import Floats, Samples, Times
from contact_rig_data.calibration.measure import read_extrinsics, read_intrinsics
from contact_rig_data.calibration.snapshot import UnmeasuredError
from contact_rig_data.hands.cameras import CameraModel, Rays
from contact_rig_data.hands.geometry import (
    GeometryError,
    StaticFrames,
    rotation_matrices,
    transform_points,
)
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.streams import (
    HandStream,
    MapStream,
    PoseStream,
    hand_stream,
    map_stream,
    pose_stream,
)
from contact_rig_data.recording import Recording
from contact_rig_data.recording.inference import first_messages
from contact_rig_data.session.folder import locate_meshes

# A channel's side and frame are sought in this many of its topic's first messages, since some of
# them may be empty or be of the other hand. Chosen by judgement.
_MESSAGES_TO_INSPECT = 50


class Scene:
    """The geometry of one recording.

    Each part is read when it is first wanted, and then kept. Channels without samples are left out.

    Attributes:
        recording: The session or bag.
        rig: The recording's rig, with each mesh at the path where it is found.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.rig = locate_meshes(recording.rig, recording.path)
        self._shapes: dict[str, Shape] = {}

    @cached_property
    def hands(self) -> dict[str, HandStream]:
        """The ``hand`` channels by name, in metres."""
        return self._read_hands("hand", axes="xyz")

    @cached_property
    def hands_2d(self) -> dict[str, HandStream]:
        """The ``hand_2d`` channels by name, in pixels."""
        return self._read_hands("hand_2d", axes="uv")

    @cached_property
    def poses(self) -> dict[str, PoseStream]:
        """The ``object_pose`` channels by name."""
        streams = {}
        for name, samples in self._read_kind("object_pose").items():
            _, frame_id, _ = self.said(name)
            streams[name] = pose_stream(name, samples, self.rig.object_of(name), frame_id)
        return streams

    @cached_property
    def maps(self) -> dict[str, MapStream]:
        """The ``contact_map`` channels by name."""
        streams = {}
        for name in self.rig.of_kind("contact_map"):
            side, _, _ = self.said(name)
            blocks = (block for _, block in self.recording.blocks([name]))
            stream = map_stream(name, blocks, self.mapped_object(name), side)
            if len(stream):
                streams[name] = stream
        return streams

    @cached_property
    def frames(self) -> StaticFrames:
        """The frames that ``/tf_static`` links, which include the cameras' extrinsics."""
        try:
            return StaticFrames(read_extrinsics(self.recording.reader, "start"))
        except UnmeasuredError:
            return StaticFrames({})

    def shape(self, object_id: str) -> Shape:
        """Return an object's mesh and zones. This needs the ``hands`` extra.

        Raises:
            GeometryError: The rig gives no mesh for that object.
            ConfigError: The mesh or one of its zones is not valid.
        """
        if object_id not in self._shapes:
            item = self.rig.objects.get(object_id)
            if item is None or item.mesh is None:
                raise GeometryError(f"The rig gives no objects.{object_id}.mesh.")
            self._shapes[object_id] = Shape.load(object_id, item)
        return self._shapes[object_id]

    def camera(self, name: str | None) -> CameraModel:
        """Return the calibrated model of an image channel.

        Args:
            name: The channel, such as the ``of`` of a ``hand_2d`` channel.

        Raises:
            GeometryError: ``name`` is None, or the camera has no usable calibration.
        """
        if name is None:
            raise GeometryError("A hand_2d channel needs 'of' to name its camera.")
        info_topic = self.rig.channels[name].info_topic or ""
        try:
            info = read_intrinsics(self.recording.reader, info_topic, "start")
        except UnmeasuredError as error:
            raise GeometryError(f"The camera '{name}' is not calibrated: {error}.") from error
        if not info.frame_id:
            _, image_frame_id, _ = self.said(name)
            info = replace(info, frame_id=image_frame_id)
        return CameraModel(info)

    def in_frame(self, hand: HandStream, frame_id: str) -> HandStream:
        """Return a hand in metres with its keypoints in another coordinate frame.

        Raises:
            GeometryError: The hand is relative to its wrist, or the frames are not linked.
        """
        if hand.is_wrist_relative:
            raise GeometryError(f"'{hand.name}' is relative to its wrist, so its place is unknown.")
        points = transform_points(self.frames.between(hand.frame_id, frame_id), hand.points)
        return replace(hand, frame_id=frame_id, points=points)

    def on_object(self, hand: HandStream, pose: PoseStream) -> Floats:
        """Return a hand's (N, 21, 3) keypoints in an object's own frame, at the hand's times.

        They are in metres, and NaN where the keypoint or the object's pose is unknown.
        """
        poses = pose.at(hand.time_ns)
        offsets = self.in_frame(hand, pose.frame_id).points - poses[:, None, :3]
        # A row vector times a rotation matrix is turned by that rotation's inverse.
        return np.asarray(offsets @ rotation_matrices(poses))

    def said(self, name: str) -> tuple[str, str, str]:
        """Return what the rig and a channel's first messages say about it.

        Returns:
            Three names, each empty if nothing says it. The side is the rig's, or else the first
            that a message names. The frame is the first that is named by a message which is not of
            the other side. The object is the one that the first message names.
        """
        channel = self.rig.channels[name]
        messages = list(first_messages(self.recording.reader, channel.topic, _MESSAGES_TO_INSPECT))
        message_sides = [_side_of(message) for message in messages]
        side = next((each for each in (channel.hand.lower(), *message_sides) if each in SIDES), "")

        frame_id = ""
        for message, message_side in zip(messages, message_sides, strict=True):
            if message_side in ("", side) and message.header.frame_id:
                frame_id = message.header.frame_id
                break
        object_id = getattr(messages[0], "object_id", "") if messages else ""
        return side, frame_id, object_id

    def mapped_object(self, name: str) -> str:
        """Return a ``contact_map`` channel's object: by the rig, or else by its first message."""
        object_id = self.rig.channels[name].object
        if not object_id:
            _, _, object_id = self.said(name)
        return object_id if object_id in self.rig.objects else self.rig.object_of(name)

    def _read_hands(self, kind: Kind, axes: str) -> dict[str, HandStream]:
        streams = {}
        for name, samples in self._read_kind(kind).items():
            side, frame_id, _ = self.said(name)
            streams[name] = hand_stream(name, samples, axes, side, frame_id)
        return streams

    def _read_kind(self, kind: Kind) -> dict[str, Samples]:
        """Read all the channels of one kind that have samples."""
        names = self.rig.of_kind(kind)
        if not names:
            return {}
        samples_by_name = self.recording.read_all(names)
        return {name: samples for name, samples in samples_by_name.items() if len(samples)}


def _side_of(message: Any) -> str:
    """Return a hand message's ``side`` or a contact map's ``hand``, in lower case; else nothing."""
    side: str = getattr(message, "side", getattr(message, "hand", ""))
    return side.lower()


def root_frame(scene: Scene, view: HandStream) -> str:
    """Return the frame at the top of the tree that holds the camera of a ``hand_2d`` stream."""
    camera = scene.camera(scene.rig.channels[view.name].of)
    return scene.frames.root(camera.info.frame_id)


def rays_of(scene: Scene, view: HandStream, frame_id: str, time_ns: Times, seen: bool) -> Rays:
    """Turn a hand's pixels into rays from their camera.

    Args:
        scene: The scene.
        view: One of its ``hand_2d`` streams.
        frame_id: The coordinate frame in which to give the rays.
        time_ns: (N,) the times at which to give them.
        seen: Whether to leave out the keypoints that are occluded or doubtful.

    Raises:
        GeometryError: The camera is not calibrated, or its place in that frame is unknown.
    """
    camera = scene.camera(scene.rig.channels[view.name].of)
    if not camera.info.frame_id:
        raise GeometryError(f"The camera of '{view.name}' names no frame, so its place is unknown.")
    camera_to_frame = scene.frames.between(camera.info.frame_id, frame_id)
    directions = camera.rays(view.at(time_ns, seen)) @ camera_to_frame[:3, :3].T
    return Rays(origin=camera_to_frame[:3, 3], directions=directions)
