"""The hands and objects of one moment, in one frame, with the contacts on each object."""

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
    """``points`` is (21, 3) in metres or (21, 2) in pixels, and NaN where unknown."""

    name: str
    points: Floats
    occluded: Mask


@dataclass(eq=False)
class Body:
    """An object.

    Attributes:
        placing: 4 x 4, from the object's frame to the stage's; None if its pose is unknown.
        touched: The vertices in contact; None if no map covers this moment.
    """

    name: str
    shape: Shape | None
    placing: Floats | None = None
    touched: set[int] | None = None

    def zone_counts(self) -> dict[str, int]:
        """How many touched vertices each zone holds."""
        zones = self.shape.zones if self.shape else {}
        return {
            name: int(members[list(self.touched or ())].sum()) for name, members in zones.items()
        }


@dataclass(eq=False)
class Tableau:
    """One moment. ``notes`` say what is missing from it, or is not in its true place."""

    hands: list[Skeleton] = field(default_factory=list)
    bodies: dict[str, Body] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def skeleton_at(browser: Browser, name: str, time_ns: int) -> Skeleton | None:
    """A ``hand`` or ``hand_2d`` channel's keypoints near a time, in its own frame."""
    sample = browser.sample(name, time_ns)
    if sample is None:
        return None
    axes = "".join(browser.recording.rig.channels[name].spec.groups)
    stream = hand_stream(name, sample, axes, "", "")
    known = np.isfinite(stream.points[0]).any()
    return Skeleton(name, stream.points[0], stream.occluded[0]) if known else None


class Stage:
    """Everything is brought into the frame of the first object, or else of the first hand."""

    def __init__(self, browser: Browser) -> None:
        self._browser, self._scene = browser, Scene(browser.recording)
        self._rig = rig = browser.recording.rig
        self._notes: list[str] = []
        placed = (*rig.of_kind("object_pose"), *rig.of_kind("hand"))
        frames = {name: self._scene.said(name)[1] for name in placed}
        self._into = {
            n: self._link(n, frame, next(iter(frames.values()))) for n, frame in frames.items()
        }
        self._objects = {name: rig.object_of(name) for name in rig.of_kind("object_pose")}
        self._objects |= {n: self._scene.mapped_object(n) for n in rig.of_kind("contact_map")}
        self._shapes = {name: self._shape(name) for name in dict.fromkeys(self._objects.values())}

    def at(self, time_ns: int) -> Tableau:
        """What the nearest samples show."""
        tableau = Tableau(notes=list(self._notes))
        tableau.bodies = {name: Body(name, shape) for name, shape in self._shapes.items()}
        for name in self._rig.of_kind("hand"):
            self._add_hand(tableau, name, time_ns)
        for name in self._rig.of_kind("object_pose"):
            sample, body = self._browser.sample(name, time_ns), tableau.bodies[self._objects[name]]
            pose = None if sample is None else pose_stream(name, sample, body.name, "").poses
            if pose is not None and np.isfinite(pose).all():
                placing = np.eye(4)
                placing[:3, :3], placing[:3, 3] = rotation_matrices(pose)[0], pose[0, :3]
                body.placing = self._into[name] @ placing
        for name in self._rig.of_kind("contact_map"):
            self._add_map(tableau, name, time_ns)
        tableau.notes += [
            f"{n}: pose unknown" for n, b in tableau.bodies.items() if b.placing is None
        ]
        return tableau

    def _add_hand(self, tableau: Tableau, name: str, time_ns: int) -> None:
        hand = skeleton_at(self._browser, name, time_ns)
        if hand is None:
            tableau.notes.append(f"{name}: no data")
            return
        if not hand.points[0].any():
            tableau.notes.append(f"{name}: relative to its wrist")
        tableau.hands.append(
            Skeleton(name, transform_points(self._into[name], hand.points), hand.occluded)
        )

    def _add_map(self, tableau: Tableau, name: str, time_ns: int) -> None:
        sample, body = self._browser.sample(name, time_ns), tableau.bodies[self._objects[name]]
        maps = map_stream(name, [] if sample is None else [sample], body.name, "")
        if not len(maps):
            tableau.notes.append(f"{name}: no map")
        elif body.shape and maps.sizes[0] != len(body.shape.vertices):
            tableau.notes.append(f"{name}: {maps.sizes[0]} vertices, unlike the mesh")
        else:
            body.touched = {*(body.touched or ()), *maps.touched[0].tolist()}

    def _link(self, name: str, frame: str, target: str) -> Floats:
        try:
            return (
                self._scene.frames.between(frame, target)
                if frame and frame != target
                else np.eye(4)
            )
        except ContactRigError:
            self._notes.append(f"{name}: no transform from '{frame}'")
            return np.eye(4)

    def _shape(self, name: str) -> Shape | None:
        item = self._rig.objects.get(name)
        try:
            return self._scene.shape(name) if item and item.mesh else None
        except ContactRigError as error:
            self._browser.problems[f"objects.{name}"] = str(error)
            return None
