"""The hands and objects of one moment in 3D, with the contacts on each object.

Each channel may be in a frame of its own. The *stage* is the one frame into which they are all
brought for drawing: that of the first object's pose, or else that of the first hand. What is
missing, or cannot be put in its true place, is named in a note and is never an error.
"""

from dataclasses import dataclass, field

import numpy as np

from contact_rig.errors import ContactRigError
from contact_rig.samples import Floats, Mask
from contact_rig_data.browse.browser import Browser
from contact_rig_data.hands.geometry import rotation_matrices, transform_points
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.streams import hand_stream, map_stream, pose_stream


@dataclass(frozen=True, eq=False)
class Skeleton:
    """One hand's keypoints at one moment.

    Attributes:
        name: The name of its channel.
        points: (21, 3) in metres or (21, 2) in pixels, with the wrist first. NaN where unknown.
        occluded: (21,) which keypoints were hidden from the tracker.
    """

    name: str
    points: Floats
    occluded: Mask


@dataclass(eq=False)
class RigidBody:
    """One object at one moment.

    Attributes:
        name: The object's name.
        shape: Its mesh and zones, or None if it has none that can be read.
        placing: (4, 4) from the object's frame to the stage's, or None if its pose is unknown.
        touched: The indices of the vertices in contact, or None if no map covers this moment.
    """

    name: str
    shape: Shape | None
    placing: Floats | None = None
    touched: set[int] | None = None

    def zone_counts(self) -> dict[str, int]:
        """Return how many touched vertices each zone of the shape holds, by the zone's name."""
        if not self.shape:
            return {}
        touched = list(self.touched or ())
        return {name: int(in_zone[touched].sum()) for name, in_zone in self.shape.zones.items()}


@dataclass(eq=False)
class StageSnapshot:
    """All that is on the stage at one moment.

    Attributes:
        hands: The hands, in the stage's frame.
        bodies: The objects, by name.
        notes: A few words on each thing that is missing, or is not in its true place.
    """

    hands: list[Skeleton] = field(default_factory=list)
    bodies: dict[str, RigidBody] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def skeleton_at(browser: Browser, name: str, time_ns: int) -> Skeleton | None:
    """Return the keypoints of a ``hand`` or ``hand_2d`` channel near a time, in its own frame.

    The result is None in a gap, and where no keypoint is known.
    """
    sample = browser.sample(name, time_ns)
    if sample is None:
        return None
    axes = "".join(browser.recording.rig.channels[name].spec.groups)
    stream = hand_stream(name, sample, axes, "", "")
    if not np.isfinite(stream.points[0]).any():
        return None
    return Skeleton(name, stream.points[0], stream.occluded[0])


class Stage:
    """Gives a recording's hands and objects at any moment, in one frame.

    A mesh that cannot be read is added to the browser's ``problems``.
    """

    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._rig = browser.recording.rig
        self._scene = Scene(browser.recording)
        self._lasting_notes: list[str] = []

        # By channel, the (4, 4) transform from its frame to the stage's.
        placed = [*self._rig.of_kind("object_pose"), *self._rig.of_kind("hand")]
        frames = {name: self._scene.said(name)[1] for name in placed}
        self._to_stage = {
            name: self._transform(name, frame, stage_frame=frames[placed[0]])
            for name, frame in frames.items()
        }

        # By channel, the name of the object whose pose or contacts it gives.
        self._object_of: dict[str, str] = {}
        for name in self._rig.of_kind("object_pose"):
            self._object_of[name] = self._rig.object_of(name)
        for name in self._rig.of_kind("contact_map"):
            self._object_of[name] = self._scene.mapped_object(name)
        objects = dict.fromkeys(self._object_of.values())
        self._shapes = {name: self._load_shape(name) for name in objects}

    def at(self, time_ns: int) -> StageSnapshot:
        """Return what each channel's sample nearest to a time shows."""
        bodies = {name: RigidBody(name, shape) for name, shape in self._shapes.items()}
        snapshot = StageSnapshot(bodies=bodies, notes=list(self._lasting_notes))
        for name in self._rig.of_kind("hand"):
            self._add_hand(snapshot, name, time_ns)
        for name in self._rig.of_kind("object_pose"):
            self._add_pose(snapshot, name, time_ns)
        for name in self._rig.of_kind("contact_map"):
            self._add_contacts(snapshot, name, time_ns)
        for body in bodies.values():
            if body.placing is None:
                snapshot.notes.append(f"{body.name}: pose unknown")
        return snapshot

    def _add_hand(self, snapshot: StageSnapshot, name: str, time_ns: int) -> None:
        hand = skeleton_at(self._browser, name, time_ns)
        if hand is None:
            snapshot.notes.append(f"{name}: no data")
            return
        wrist_is_at_origin = not hand.points[0].any()
        if wrist_is_at_origin:
            snapshot.notes.append(f"{name}: relative to its wrist")
        points = transform_points(self._to_stage[name], hand.points)
        snapshot.hands.append(Skeleton(name, points, hand.occluded))

    def _add_pose(self, snapshot: StageSnapshot, name: str, time_ns: int) -> None:
        body = snapshot.bodies[self._object_of[name]]
        sample = self._browser.sample(name, time_ns)
        if sample is None:
            return
        poses = pose_stream(name, sample, body.name, "").poses
        if np.isfinite(poses).all():
            to_channel_frame = np.eye(4)
            to_channel_frame[:3, :3] = rotation_matrices(poses)[0]
            to_channel_frame[:3, 3] = poses[0, :3]
            body.placing = self._to_stage[name] @ to_channel_frame

    def _add_contacts(self, snapshot: StageSnapshot, name: str, time_ns: int) -> None:
        """Add a contact map's vertices to those that other hands' maps have touched."""
        body = snapshot.bodies[self._object_of[name]]
        sample = self._browser.sample(name, time_ns)
        maps = map_stream(name, [] if sample is None else [sample], body.name, "")
        if not len(maps):
            snapshot.notes.append(f"{name}: no map")
        elif body.shape and maps.sizes[0] != len(body.shape.vertices):
            snapshot.notes.append(f"{name}: {maps.sizes[0]} vertices, unlike the mesh")
        else:
            body.touched = {*(body.touched or ()), *maps.touched[0].tolist()}

    def _transform(self, name: str, frame: str, stage_frame: str) -> Floats:
        """Return the transform from a channel's frame to the stage's, or else the identity."""
        if not frame or frame == stage_frame:
            return np.eye(4)
        try:
            return self._scene.frames.between(frame, stage_frame)
        except ContactRigError:
            self._lasting_notes.append(f"{name}: no transform from '{frame}'")
            return np.eye(4)

    def _load_shape(self, object_name: str) -> Shape | None:
        declared = self._rig.objects.get(object_name)
        if not declared or not declared.mesh:
            return None
        try:
            return self._scene.shape(object_name)
        except ContactRigError as error:
            self._browser.problems[f"objects.{object_name}"] = str(error)
            return None
