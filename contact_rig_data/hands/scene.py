"""The hands, objects, contact maps and cameras of a recording."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from contact_rig.messages.hands import SIDES
from contact_rig.rig import Kind
from contact_rig.samples import Floats, Samples
from contact_rig_data.calibration.geometry import extrinsics, intrinsics
from contact_rig_data.calibration.quiet import UnmeasuredError
from contact_rig_data.hands.frames import Camera, Frames, GeometryError, moved, rotations
from contact_rig_data.hands.shape import Shape
from contact_rig_data.hands.streams import HandStream, MapStream, PoseStream
from contact_rig_data.hands.unpacking import hand_stream, map_stream, pose_stream
from contact_rig_data.recording import Recording
from contact_rig_data.recording.inference import first_messages
from contact_rig_data.session.folder import locate_meshes

_FIRST_MESSAGES = 50


class Scene:
    """Each part is read when it is first wanted. Channels without samples are left out.

    Attributes:
        rig: The recording's rig, with each mesh at the path where it is found.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording, self.rig = recording, locate_meshes(recording.rig, recording.path)
        self._shapes: dict[str, Shape] = {}

    @cached_property
    def hands(self) -> dict[str, HandStream]:
        """The ``hand`` channels, in metres."""
        return self._hands("hand", "xyz")

    @cached_property
    def hands_2d(self) -> dict[str, HandStream]:
        """The ``hand_2d`` channels, in pixels."""
        return self._hands("hand_2d", "uv")

    @cached_property
    def poses(self) -> dict[str, PoseStream]:
        """The ``object_pose`` channels."""
        return {
            name: pose_stream(name, samples, self.rig.object_of(name), self.said(name)[1])
            for name, samples in self._read("object_pose").items()
        }

    @cached_property
    def maps(self) -> dict[str, MapStream]:
        """The ``contact_map`` channels."""
        found = {}
        for name in self.rig.of_kind("contact_map"):
            blocks = (block for _, block in self.recording.blocks([name]))
            found[name] = map_stream(name, blocks, self.mapped_object(name), self.said(name)[0])
        return {name: stream for name, stream in found.items() if len(stream)}

    @cached_property
    def frames(self) -> Frames:
        """The static transforms, which hold the cameras' extrinsics."""
        try:
            return Frames(extrinsics(self.recording.reader, "start"))
        except UnmeasuredError:
            return Frames({})

    def shape(self, object_id: str) -> Shape:
        """An object's mesh and zones. It needs the ``hands`` extra."""
        if object_id not in self._shapes:
            item = self.rig.objects.get(object_id)
            if item is None or item.mesh is None:
                raise GeometryError(f"The rig gives no objects.{object_id}.mesh.")
            self._shapes[object_id] = Shape.load(object_id, item)
        return self._shapes[object_id]

    def camera(self, name: str | None) -> Camera:
        """The calibration of an image channel."""
        if name is None:
            raise GeometryError("A hand_2d channel needs 'of' to name its camera.")
        try:
            topic = self.rig.channels[name].info_topic or ""
            info = intrinsics(self.recording.reader, topic, "start")
        except UnmeasuredError as error:
            raise GeometryError(f"The camera '{name}' is not calibrated: {error}.") from error
        return Camera(replace(info, frame_id=info.frame_id or self.said(name)[1]))

    def in_frame(self, hand: HandStream, frame_id: str) -> HandStream:
        """A hand in another frame."""
        if hand.is_wrist_relative:
            raise GeometryError(f"'{hand.name}' is relative to its wrist, so its place is unknown.")
        points = moved(self.frames.between(hand.frame_id, frame_id), hand.points)
        return replace(hand, frame_id=frame_id, points=points)

    def on_object(self, hand: HandStream, pose: PoseStream) -> Floats:
        """(N, 21, 3) keypoints in the object's own frame, at the hand's times."""
        poses = pose.at(hand.time_ns)
        offsets = self.in_frame(hand, pose.frame_id).points - poses[:, None, :3]
        return np.asarray(offsets @ rotations(poses))

    def said(self, name: str) -> tuple[str, str, str]:
        """A channel's side, frame and object: by the rig, or else by its first messages."""
        label = self.rig.channels[name].hand.lower()
        own, topic = label * (label in SIDES), self.rig.channels[name].topic
        messages = list(first_messages(self.recording.reader, topic, _FIRST_MESSAGES))
        sides = [getattr(m, "side", getattr(m, "hand", "")).lower() for m in messages]
        side = own or next((each for each in sides if each in SIDES), "")
        fitting = [m for m, its in zip(messages, sides, strict=True) if its in ("", side)]
        frame = next((m.header.frame_id for m in fitting if m.header.frame_id), "")
        return side, frame, getattr(messages[0], "object_id", "") if messages else ""

    def mapped_object(self, name: str) -> str:
        """A ``contact_map`` channel's object: by the rig, or else one that its messages name."""
        named = self.rig.channels[name].object or self.said(name)[2]
        return named if named in self.rig.objects else self.rig.object_of(name)

    def _hands(self, kind: Kind, axes: str) -> dict[str, HandStream]:
        return {
            name: hand_stream(name, samples, axes, *self.said(name)[:2])
            for name, samples in self._read(kind).items()
        }

    def _read(self, kind: Kind) -> dict[str, Samples]:
        names = self.rig.of_kind(kind)
        everything = self.recording.read_all(names) if names else {}
        return {name: samples for name, samples in everything.items() if len(samples)}
