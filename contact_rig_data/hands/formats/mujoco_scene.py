"""Write hand and object trajectories as a MuJoCo scene that replays them.

Each object and each keypoint is a *mocap body*, which MuJoCo puts where it is told and does not
simulate. Each frame is a keyframe that holds the poses of all the bodies. A keypoint's body carries
the capsule of the bone that ends there.

Poses here are x, y and z in metres and a quaternion x, y, z, w, until they are written.
"""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from numpy.typing import ArrayLike

from contact_rig.errors import ChannelError, ConfigError
from contact_rig.files.atomic import draft_folder
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND
from contact_rig_data.hands.geometry import (
    transform_points,
    transform_poses,
    unit_vectors,
    vector_lengths,
)
from contact_rig_data.hands.meshes import Shape, obj_text
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import (
    BONE_RADII_M,
    KEYPOINT_NAMES,
    bone_lengths,
    bone_vectors,
    check_hand_size,
)
from contact_rig_data.hands.streams import HandStream, PoseStream
from contact_rig_data.recording import Recording

# The most frames of a scene, which bounds the size of its XML file. Chosen by judgement.
_MAX_KEYFRAMES = 20_000
# The quaternion that turns nothing.
_NO_ROTATION = (0.0, 0.0, 0.0, 1.0)
# A body whose pose is unknown is put here, out of sight.
_HIDDEN_POSE = (0.0, 0.0, -100.0, *_NO_ROTATION)
# The first view shows at least this much around every body. Chosen by judgement.
_MIN_VIEW_MARGIN_M = 0.05
# The length of the wrist's capsule and of a bone that is never known. A capsule needs some length.
_STUB_LENGTH_M = 0.001
# A unit vector whose z is within this of -1 points straight down, but for rounding.
_STRAIGHT_DOWN_TOLERANCE = 1e-12
# The colour of each side's hand, as red, green, blue and opacity.
_SKIN_RGBA = {"left": "0.55 0.7 0.9 1", "right": "0.9 0.7 0.55 1", "": "0.8 0.8 0.8 1"}

_REPLAY_SCRIPT = '''"""Play scene.xml over and over in MuJoCo's viewer: python replay.py"""

import time
from pathlib import Path

import mujoco


def frames(model, data):
    """Set each keyframe in turn, and give its time in seconds."""
    for key in range(model.nkey):
        mujoco.mj_resetDataKeyframe(model, data, key)
        mujoco.mj_forward(model, data)
        yield data.time


if __name__ == "__main__":
    import mujoco.viewer

    model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("scene.xml")))
    data = mujoco.MjData(model)
    with mujoco.viewer.launch_passive(model, data) as viewer:
        while viewer.is_running():
            start = time.monotonic()
            for seconds in frames(model, data):
                time.sleep(max(0, start + seconds - time.monotonic()))
                if not viewer.is_running():
                    break
                viewer.sync()
'''


def write_mujoco(
    recording: Recording, out: Path, span: tuple[int, int] | None = None, step: int = 1
) -> list[str]:
    """Write a folder with ``scene.xml``, its meshes and ``replay.py``, whole or not at all.

    The first hand, or else the first object, gives the frames' times and the scene's coordinates.

    Args:
        recording: The session or bag.
        out: The new folder.
        span: The first and last time to take, in nanoseconds on the rig's clock; None for all.
        step: Only every so many frames are taken.

    Returns:
        Sentences that tell the user what is not shown.

    Raises:
        ChannelError: There is no hand in metres and no object pose.
        ConfigError: No frame or too many were chosen.
        GeometryError: The hands and objects cannot be brought into one coordinate frame.
    """
    scene = Scene(recording)
    hands = [hand for hand in scene.hands.values() if np.isfinite(hand.points).any()]
    streams: list[HandStream | PoseStream] = [*hands, *scene.poses.values()]
    if not streams:
        raise ChannelError(f"{recording.path} has no hand in metres and no object_pose channel.")
    time_ns = _keyframe_times(streams[0].time_ns, span, step)
    frame_id = scene.frames.root(streams[0].frame_id)

    root = Element("mujoco", model="contact_rig")
    assets = SubElement(root, "asset")
    world = SubElement(root, "worldbody")
    SubElement(world, "light", pos="0 0 3", dir="0 0 -1", directional="true")
    trajectories = []  # For each stream, the (N, B, 7) poses of its B bodies.
    notes = []
    view_margin_m = _MIN_VIEW_MARGIN_M
    with draft_folder(out, "the folder") as draft:
        draft.mkdir()
        for hand in hands:
            check_hand_size(hand.points, f"Channel '{hand.name}'")
            # in_frame refuses a hand that is relative to its wrist. Alone, one can still be shown.
            placed = scene.in_frame(hand, frame_id) if len(streams) > 1 else hand
            to_scene = scene.frames.between(placed.frame_id, frame_id)
            _add_hand_bodies(world, hand)
            trajectories.append(_keypoint_poses(transform_points(to_scene, placed.at(time_ns))))

        for pose in scene.poses.values():
            body = SubElement(world, "body", name=pose.name, mocap="true")
            item = scene.rig.objects.get(pose.object)
            if item is None or item.mesh is None:
                SubElement(body, "geom", type="box", size="0.01 0.01 0.01", rgba="1 0 1 1")
                notes.append(f"'{pose.object}' has no mesh, and is shown as a small cube.")
            else:
                shape = scene.shape(pose.object)
                _add_mesh(assets, body, pose.name, shape, draft)
                view_margin_m = max(view_margin_m, vector_lengths(shape.vertices).max())
            to_scene = scene.frames.between(pose.frame_id, frame_id)
            trajectories.append(transform_poses(to_scene, pose.at(time_ns))[:, None])

        for stream, trajectory in zip(streams, trajectories, strict=True):
            if unknown := int(np.isnan(trajectory).any(axis=(1, 2)).sum()):
                notes.append(f"'{stream.name}' is unknown in {unknown} frames, and is then hidden.")
        poses = np.concatenate(trajectories, axis=1)
        _add_first_view(root, poses, view_margin_m)
        _add_keyframes(root, world, time_ns, poses)
        indent(root)
        ElementTree(root).write(draft / "scene.xml", "utf-8")
        (draft / "replay.py").write_text(_REPLAY_SCRIPT, "utf-8")
    return notes


def _keyframe_times(time_ns: Times, span: tuple[int, int] | None, step: int) -> Times:
    if span:
        time_ns = time_ns[(time_ns >= span[0]) & (time_ns <= span[1])]
    time_ns = time_ns[::step]
    if not 0 < len(time_ns) <= _MAX_KEYFRAMES:
        raise ConfigError(
            f"That is {len(time_ns)} frames, and a scene holds 1 to {_MAX_KEYFRAMES}. Choose them "
            "with --episode and --every."
        )
    return time_ns


def _add_hand_bodies(world: Element, hand: HandStream) -> None:
    """Add a body for each keypoint. Its capsule runs along its z axis, to the base of its bone."""
    # No bone ends at the wrist, so it gets a ball as thick as the palm.
    radii_m = [BONE_RADII_M[0], *BONE_RADII_M]
    lengths_m = [_STUB_LENGTH_M]
    for measured_m in bone_lengths(hand.points).T:
        known_m = measured_m[measured_m > 0]
        lengths_m.append(float(np.median(known_m)) if len(known_m) else _STUB_LENGTH_M)

    for name, length_m, radius_m in zip(KEYPOINT_NAMES, lengths_m, radii_m, strict=True):
        # A fingertip's keypoint is on the skin, so its capsule's axis starts further in.
        start_m = min(radius_m, length_m / 2) if name.endswith("tip") else 0.0
        body = SubElement(world, "body", name=f"{hand.name}/{name}", mocap="true")
        SubElement(
            body,
            "geom",
            size=_format_numbers(radius_m),
            rgba=_SKIN_RGBA[hand.side],
            fromto=_format_numbers([0, 0, start_m, 0, 0, length_m]),
            type="capsule",
        )


def _keypoint_poses(points: Floats) -> Floats:
    """Return (N, 21, 7) poses at (N, 21, 3) keypoints, each with z towards its bone's base."""
    towards_base = np.nan_to_num(-unit_vectors(bone_vectors(points)))
    x, y, z = np.moveaxis(towards_base, -1, 0)
    # The shortest turn from the z axis to (x, y, z) is the quaternion (-y, x, 0, 1 + z), scaled to
    # length 1. For straight down that is all zeros, and half a turn about x is used instead.
    half_turn = np.where(z < _STRAIGHT_DOWN_TOLERANCE - 1, 1.0, 0.0)
    bone_turns = unit_vectors(np.stack([-y + half_turn, x, np.zeros_like(x), 1 + z], axis=-1))
    wrist_turns = np.tile(_NO_ROTATION, (len(points), 1, 1))
    quaternions = np.concatenate([wrist_turns, bone_turns], axis=1)
    return np.concatenate([points, quaternions], axis=2)


def _add_mesh(assets: Element, body: Element, name: str, shape: Shape, folder: Path) -> None:
    """Write an object's mesh into ``folder``, and give it to a body, with collisions off."""
    file_name = f"mesh_{len(assets)}.obj"
    (folder / file_name).write_text(obj_text(shape.vertices, shape.faces), "utf-8")
    SubElement(assets, "mesh", name=name, file=file_name, inertia="shell")
    SubElement(
        body, "geom", contype="0", conaffinity="0", type="mesh", mesh=name, rgba="0.6 0.6 0.6 1"
    )


def _add_first_view(root: Element, poses: Floats, margin_m: float) -> None:
    """Aim the viewer so that it shows all of (N, B, 7) poses, and ``margin_m`` around them."""
    positions = poses[np.isfinite(poses).all(axis=-1), :3]
    if not len(positions):
        return
    low = positions.min(axis=0)
    high = positions.max(axis=0)
    centre = _format_numbers((low + high) / 2)
    extent = _format_numbers(max(high - low) + 2 * margin_m)
    SubElement(root, "statistic", center=centre, extent=extent)


def _add_keyframes(root: Element, world: Element, time_ns: Times, poses: Floats) -> None:
    """Add a keyframe for each frame of (N, B, 7) poses, and start the bodies at the first."""
    poses = np.where(np.isfinite(poses).all(axis=-1, keepdims=True), poses, _HIDDEN_POSE)
    positions = poses[..., :3]
    quaternions = np.roll(poses[..., 3:], 1, axis=-1)  # MuJoCo puts w first.
    for index, body in enumerate(world.findall("body")):
        body.set("pos", _format_numbers(positions[0, index]))
        body.set("quat", _format_numbers(quaternions[0, index]))

    # Keyframes count from 0 s, so the scene also records when that was on the rig's clock.
    SubElement(SubElement(root, "custom"), "text", name="start_ns", data=str(time_ns[0]))
    keyframes = SubElement(root, "keyframe")
    for frame, time_s in enumerate((time_ns - time_ns[0]) / SECOND):
        SubElement(
            keyframes,
            "key",
            time=f"{time_s:.9f}",
            mpos=_format_numbers(positions[frame]),
            mquat=_format_numbers(quaternions[frame]),
        )


def _format_numbers(values: ArrayLike) -> str:
    return " ".join(f"{value:.7g}" for value in np.ravel(values).tolist())
