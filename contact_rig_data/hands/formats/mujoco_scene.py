"""Hand and object trajectories as a MuJoCo scene: mocap bodies, and a keyframe for each frame."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from numpy.typing import ArrayLike

from contact_rig.errors import ChannelError, ConfigError
from contact_rig.files.atomic import draft_folder
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND
from contact_rig_data.hands import skeleton
from contact_rig_data.hands.frames import moved, moved_poses
from contact_rig_data.hands.mesh_file import obj_text
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.streams import HandStream, PoseStream
from contact_rig_data.recording import Recording

MAX_KEYFRAMES = 20_000
PARKED = (0.0, 0.0, -100.0, 0.0, 0.0, 0.0, 1.0)
"""The pose of a body while its own is unknown."""
_MARGIN_M = 0.05
_SKIN = {"left": "0.55 0.7 0.9 1", "right": "0.9 0.7 0.55 1", "": "0.8 0.8 0.8 1"}
_PLAYER = '''"""Play scene.xml over and over in MuJoCo's viewer: python replay.py"""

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
    """Write ``scene.xml``, its meshes and ``replay.py``. Returns notes on what is not shown."""
    scene, root = Scene(recording), Element("mujoco", model="contact_rig")
    hands = [hand for hand in scene.hands.values() if np.isfinite(hand.points).any()]
    streams: list[HandStream | PoseStream] = [*hands, *scene.poses.values()]
    if not streams:
        raise ChannelError(f"{recording.path} has no hand in metres and no object_pose channel.")
    time_ns, frame_id = (
        _times(streams[0].time_ns, span, step),
        scene.frames.root(streams[0].frame_id),
    )
    assets, world = SubElement(root, "asset"), SubElement(root, "worldbody")
    SubElement(world, "light", pos="0 0 3", dir="0 0 -1", directional="true")
    tracks, notes, reach_m = [], [], _MARGIN_M
    with draft_folder(out, "the folder") as draft:
        draft.mkdir()
        for hand in hands:
            skeleton.check_size(hand.points, f"Channel '{hand.name}'")
            placed = scene.in_frame(hand, frame_id) if len(streams) > 1 else hand
            points = moved(scene.frames.between(placed.frame_id, frame_id), placed.at(time_ns))
            tracks.append(_add_hand(world, hand, points))
        for pose in scene.poses.values():
            notes += _add_object(assets, world, scene, pose, draft)
            if (item := scene.rig.objects.get(pose.object)) and item.mesh:
                reach_m = max(reach_m, skeleton.length(scene.shape(pose.object).vertices).max())
            matrix = scene.frames.between(pose.frame_id, frame_id)
            tracks.append(moved_poses(matrix, pose.at(time_ns))[:, None])
        for stream, track in zip(streams, tracks, strict=True):
            if count := int(np.isnan(track).any(axis=(1, 2)).sum()):
                notes.append(f"'{stream.name}' is unknown in {count} frames, and is then hidden.")
        _add_motion(root, world, time_ns, np.concatenate(tracks, axis=1), reach_m)
        indent(root)
        ElementTree(root).write(draft / "scene.xml", "utf-8")
        (draft / "replay.py").write_text(_PLAYER, "utf-8")
    return notes


def _times(time_ns: Times, span: tuple[int, int] | None, step: int) -> Times:
    kept = (time_ns[(time_ns >= span[0]) & (time_ns <= span[1])] if span else time_ns)[::step]
    if not 0 < len(kept) <= MAX_KEYFRAMES:
        raise ConfigError(
            f"That is {len(kept)} frames, and a scene holds 1 to {MAX_KEYFRAMES}. Choose them with "
            "--episode and --every."
        )
    return kept


def _add_hand(world: Element, hand: HandStream, points: Floats) -> Floats:
    """A body at each keypoint, whose capsule runs along z to the bone's base. (N, 21, 7) poses."""
    known = skeleton.bone_lengths(hand.points).T
    sizes = [np.median(each[each > 0]) if (each > 0).any() else 0.001 for each in known]
    radii = [skeleton.RADII_M[0], *skeleton.RADII_M]
    for name, size, radius in zip(skeleton.NAMES, [0.001, *sizes], radii, strict=True):
        body = SubElement(world, "body", name=f"{hand.name}/{name}", mocap="true")
        ends = _numbers([0, 0, min(radius, size / 2) * name.endswith("tip"), 0, 0, size])
        look = {"size": _numbers(radius), "rgba": _SKIN[hand.side], "fromto": ends}
        SubElement(body, "geom", look, type="capsule")
    x, y, z = np.moveaxis(np.nan_to_num(-skeleton.unit(skeleton.bone_vectors(points))), -1, 0)
    turns = np.stack([-y + (z < 1e-12 - 1), x, np.zeros_like(x), 1 + z], axis=-1)
    wrists = np.tile(PARKED[3:], (len(points), 1, 1))
    return np.concatenate([points, np.concatenate([wrists, skeleton.unit(turns)], axis=1)], axis=2)


def _add_object(
    assets: Element, world: Element, scene: Scene, pose: PoseStream, folder: Path
) -> list[str]:
    body = SubElement(world, "body", name=pose.name, mocap="true")
    item = scene.rig.objects.get(pose.object)
    if item is None or item.mesh is None:
        SubElement(body, "geom", type="box", size="0.01 0.01 0.01", rgba="1 0 1 1")
        return [f"'{pose.object}' has no mesh, and is shown as a small cube."]
    shape, file = scene.shape(pose.object), f"mesh_{len(assets)}.obj"
    (folder / file).write_text(obj_text(shape.vertices, shape.faces), "utf-8")
    SubElement(assets, "mesh", name=pose.name, file=file, inertia="shell")
    untouchable = {"contype": "0", "conaffinity": "0"}
    SubElement(body, "geom", untouchable, type="mesh", mesh=pose.name, rgba="0.6 0.6 0.6 1")
    return []


def _add_motion(
    root: Element, world: Element, time_ns: Times, poses: Floats, reach_m: float
) -> None:
    """The first view takes in every place, and ``reach_m`` around it."""
    known = np.isfinite(poses.sum(axis=-1))
    if known.any():
        low, high = poses[known, :3].min(axis=0), poses[known, :3].max(axis=0)
        extent = max(high - low) + 2 * reach_m
        view = {"center": _numbers((low + high) / 2), "extent": _numbers(extent)}
        SubElement(root, "statistic", view)
    poses = np.where(known[..., None], poses, PARKED)
    places, turns = poses[..., :3], np.roll(poses[..., 3:], 1, axis=-1)  # MuJoCo puts w first.
    for body, place, turn in zip(world.findall("body"), places[0], turns[0], strict=True):
        body.attrib |= {"pos": _numbers(place), "quat": _numbers(turn)}
    SubElement(SubElement(root, "custom"), "text", name="start_ns", data=str(time_ns[0]))
    keys = SubElement(root, "keyframe")
    for seconds, place, turn in zip((time_ns - time_ns[0]) / SECOND, places, turns, strict=True):
        SubElement(keys, "key", time=f"{seconds:.9f}", mpos=_numbers(place), mquat=_numbers(turn))


def _numbers(values: ArrayLike) -> str:
    return " ".join(f"{value:.7g}" for value in np.ravel(values).tolist())
