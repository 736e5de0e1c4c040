"""A synthetic hand that reaches for a bar, lifts it by its handle, and puts it back."""

import io
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from builders import MS, T0, WRENCH, vector, wrench
from PIL import Image
from scipy.spatial.transform import Rotation

from contact_rig import topics
from contact_rig.marks import Mark
from contact_rig.messages.hands import encode_contact_map, encode_hand, encode_hand_2d
from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig.taxonomy import load_taxonomy
from contact_rig.topics import Topic
from contact_rig.yaml_syntax import yaml_text
from contact_rig_bringup.sim.cdr import camera_info, restamp
from contact_rig_data.hands.contact import touched_vertices
from contact_rig_data.hands.meshes import Shape, obj_text, require_trimesh
from contact_rig_data.session import write_session

FRAMES, RATE = 150, 30
TIMES = T0 + np.rint(np.arange(FRAMES) * 1e9 / RATE).astype(np.int64)
GRASPED, LIFTED, LOWERED, RELEASED = 45, 55, 105, 115
POSE = "geometry_msgs/msg/PoseStamped"
SIZE = np.array([0.05, 0.24, 0.05])
ZONES = {
    "handle": {"box": [[-1, -0.06, -1], [1, 1, 1]]},
    "blade": {"box": [[-1, -1, -1], [1, -0.061, 1]]},
}
WIDTH, HEIGHT, FOCAL = 160, 120, 150.0
# Where each camera is. Both look at the bar.
EYES = {"front": (0.6, 0.1, 0.3), "side": (-0.1, 0.65, 0.35)}
_KNUCKLES = [(0.089, 0.026), (0.088, 0.004), (0.089, -0.016), (0.092, -0.034)]
_PHALANGES = [
    (0.04, 0.024, 0.022),
    (0.044, 0.028, 0.024),
    (0.041, 0.026, 0.023),
    (0.033, 0.02, 0.02),
]


def hand_points(flexion=(20, 25, 10), thumb_deg=35.0, side="right"):
    """(21, 3) with the wrist at the origin, the fingers along x and the palm facing down."""
    points = [np.zeros(3), np.array([0.025, 0.022, -0.008])]
    for size, bend in zip((0.04, 0.032, 0.028), (0, 12, 24), strict=True):
        down = np.radians(thumb_deg + bend)
        points.append(points[-1] + size * np.array([np.cos(down), 0, -np.sin(down)]))
    for (x, y), sizes in zip(_KNUCKLES, _PHALANGES, strict=True):
        points.append(np.array([x, y, 0]))
        for size, down in zip(sizes, np.radians(np.cumsum(flexion)), strict=True):
            points.append(points[-1] + size * np.array([np.cos(down), 0, -np.sin(down)]))
    return np.array(points) * [1, 1 if side == "right" else -1, 1]


@cache
def bar():
    """The vertices and triangles of the bar, about its centre."""
    box = require_trimesh().creation.box(SIZE)
    return Shape(np.array(box.vertices), np.array(box.faces), {}).refined(0.016)


def _ramp(start, end):
    share = np.clip((np.arange(FRAMES) - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def pose_message(time_ns, pose, frame="world"):
    position = build("geometry_msgs/msg/Point", **dict(zip("xyz", pose[:3], strict=True)))
    turn = build("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", pose[3:], strict=True)))
    body = build("geometry_msgs/msg/Pose", position=position, orientation=turn)
    return encode(POSE, header=header(time_ns, frame), pose=body)


def pose_array(time_ns, points, frame="world"):
    turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
    places = [build("geometry_msgs/msg/Point", x=x, y=y, z=z) for x, y, z in points]
    poses = [build("geometry_msgs/msg/Pose", position=p, orientation=turn) for p in places]
    return encode(message_types.POSE_ARRAY, header=header(time_ns, frame), poses=poses)


def camera_turn(name):
    """From a camera's optical frame to the world."""
    ahead = np.array([0, 0, 0.1]) - EYES[name]
    ahead /= np.linalg.norm(ahead)
    right = np.cross(ahead, [0, 0, 1]) / np.hypot(*ahead[:2])
    return Rotation.from_matrix(np.column_stack([right, np.cross(ahead, right), ahead]))


def seen_from(name, points):
    """Pixels (..., 2) and depths (...) of points in the world."""
    local = (points - EYES[name]) @ camera_turn(name).as_matrix()
    return FOCAL * local[..., :2] / local[..., 2:] + [WIDTH / 2, HEIGHT / 2], local[..., 2]


@dataclass
class Grasp:
    """Change the arrays to plant a fault, and then ``write`` the session."""

    seed: int = 0
    noise_m: float = 0.0005
    maps: bool = True
    cameras: tuple = ()
    depth: bool = False
    pixels: dict = field(default_factory=dict)
    force: np.ndarray | None = None

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        closed = _ramp(25, GRASPED) - _ramp(RELEASED, 130)
        away = 1 - _ramp(0, 35) + _ramp(125, FRAMES)
        lift = _ramp(LIFTED, 80) - _ramp(80, LOWERED)
        self.poses = np.tile([0, 0, SIZE[2] / 2, 0, 0, 0, 1.0], (FRAMES, 1))
        self.poses[:, :3] += lift[:, None] * [0.02, 0.03, 0.15]
        shapes = [hand_points((10 + 25 * c, 25 + 25 * c, 10 + 5 * c), 82 - 22 * c) for c in closed]
        wrist = self.poses[:, :3] + [-0.088, 0.02, 0.078] + away[:, None] * [0, 0, 0.15]
        self.right = np.array(shapes) + wrist[:, None]
        sway = np.sin(np.arange(FRAMES) / 17)[:, None, None] * [0.02, 0.01, 0]
        self.left = hand_points(side="left") + np.array([-0.15, 0.25, 0.12]) + sway
        self.contact = self.true_contact() if self.maps else None
        self.filmed = self.right.copy()
        self.right += self.random.normal(0, self.noise_m, self.right.shape)
        self.left += self.random.normal(0, self.noise_m, self.left.shape)
        self.poses[:, :3] += self.random.normal(0, self.noise_m / 5, (FRAMES, 3))
        self.confidence = self.random.uniform(0.8, 1, (FRAMES, 21))
        self.occluded = np.zeros((FRAMES, 21), bool)
        self.occluded[GRASPED:RELEASED, 20] = True
        steps = {"reach": 0, "grasp": 30, "transport": LIFTED, "place": 90, "retreat": 125}
        self.marks = [
            Mark("start", "pick_place", int(TIMES[0]), object="wood_box"),
            *(Mark("subtask", label, int(TIMES[frame])) for label, frame in steps.items()),
            Mark("end", "success", int(TIMES[-1])),
        ]

    def true_contact(self):
        shape = Shape(*bar(), {})
        contact = np.zeros((FRAMES, len(shape.vertices)))
        for row, points, pose in zip(contact, self.right, self.poses, strict=True):
            row[touched_vertices(points - pose[:3], shape)] = 1
        return contact

    def press(self, first, last):
        """Give the right hand a force sensor, which is loaded between two frames."""
        times = np.arange(TIMES[0], TIMES[-1], 4 * MS)
        ends = TIMES[[first, first, last, last]] + np.array([0, 20, -20, 0]) * MS
        self.force = self.random.normal(0, [0.05] * 3 + [0.002] * 3, (len(times), 6))
        self.force[:, 2] += 8 * np.interp(times - T0, ends - T0, [0, 1, 1, 0])

    def rig(self, folder):
        """The rig, whose mesh is written to ``folder``."""
        mesh = Path(folder, "bar.obj")
        mesh.write_text(obj_text(*bar()))
        channels = {
            "right": {"kind": "hand", "topic": "/hands", "hand": "right"},
            "left": {"kind": "hand", "topic": "/hands", "hand": "left"},
            "bar": {"kind": "object_pose", "topic": "/bar/pose", "object": "wood_box"},
        }
        if self.contact is not None:
            keys = {"hand": "right", "object": "wood_box"}
            channels["touch"] = {"kind": "contact_map", "topic": "/bar/contact", **keys}
        for name in self.cameras:
            channels[name] = {"kind": "camera", "topic": f"/{name}/image/compressed"}
            if self.depth:
                channels[f"{name}_depth"] = {"kind": "depth", "topic": f"/{name}/depth"}
        for name in self.pixels:
            keys = {"hand": "right", "of": name}
            channels[f"right_{name}"] = {"kind": "hand_2d", "topic": f"/{name}/hand", **keys}
        if self.force is not None:
            channels["glove"] = {"kind": "wrench", "topic": "/glove", "hand": "right"}
        objects = {"wood_box": {"mesh": str(mesh), "zones": ZONES}}
        capture = {"method": "human", "licence": "CC-BY-4.0"}
        return {"name": "hands", "channels": channels, "objects": objects, "capture": capture}

    def messages(self):
        """Each as (topic, type, time, data)."""
        for i, t in enumerate(TIMES.tolist()):
            flags = {"confidence": self.confidence[i], "occluded": self.occluded[i]}
            yield (
                "/hands",
                message_types.HAND,
                t,
                encode_hand(t, self.right[i], "right", "world", **flags),
            )
            yield "/hands", message_types.HAND, t, encode_hand(t, self.left[i], "left", "world")
            yield "/bar/pose", POSE, t, pose_message(t, self.poses[i])
            if self.contact is not None:
                data = encode_contact_map(t, self.contact[i], "wood_box", "right")
                yield "/bar/contact", message_types.CONTACT_MAP, t, data
            for name, pixels in self.pixels.items():
                yield (
                    f"/{name}/hand",
                    message_types.HAND_2D,
                    t,
                    encode_hand_2d(t, pixels[i], "right"),
                )
            for name in self.cameras:
                yield from self._view(name, i, t)
        for i, values in enumerate(() if self.force is None else self.force):
            yield "/glove", WRENCH, T0 + 4 * MS * i, wrench(T0 + 4 * MS * i, values)
        for name in self.cameras:
            yield "/tf_static", "tf2_msgs/msg/TFMessage", T0, _extrinsics(name)
            yield f"/{name}/camera_info", message_types.CAMERA_INFO, T0, _intrinsics(name)
        for number, mark in enumerate(self.marks, 1):
            mark = Mark(**vars(mark) | {"id": number, "episode": max(0, mark.episode)})
            yield topics.MARKS.name, topics.MARKS.msgtype, mark.time_ns, mark.encode()

    def write(self, path, without=()):
        """Write the session ``path``, without some of its channels."""
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        rig, rows = self.rig(path.parent), sorted(self.messages(), key=lambda row: row[2])
        rig["channels"] = {k: v for k, v in rig["channels"].items() if k not in without}
        declared = {Topic(topic, msgtype, topic == "/tf_static") for topic, msgtype, _, _ in rows}
        messages = [Message(topic, time_ns, data) for topic, _, time_ns, data in rows]
        write_session(path, yaml_text(rig), sorted(declared), messages, "test", load_taxonomy())
        return path

    def _view(self, name, frame, time_ns):
        """The bar and the hands as dots in front of a wall."""
        things = np.vstack(
            [bar()[0][::4] + self.poses[frame, :3], self.left[frame], self.filmed[frame]]
        )
        pixels, depths = seen_from(name, things)
        depth = np.full((HEIGHT, WIDTH), 1500, np.uint16)
        colour = self.random.integers(40, 44, (HEIGHT, WIDTH), np.uint8)
        for i in np.argsort(-depths):
            u, v = np.rint(pixels[i]).astype(int).clip(2)
            spot = np.s_[v - 2 : v + 3, u - 2 : u + 3]
            depth[spot], colour[spot] = 1000 * depths[i] - 8, 230 if i >= len(things) - 42 else 120
        file = io.BytesIO()
        Image.fromarray(colour).convert("RGB").save(file, "JPEG", quality=90)
        head, data = header(time_ns, name), np.frombuffer(file.getvalue(), np.uint8)
        jpeg = encode(message_types.COMPRESSED_IMAGE, header=head, format="jpeg", data=data)
        yield f"/{name}/image/compressed", message_types.COMPRESSED_IMAGE, time_ns, jpeg
        if self.depth:
            depth += self.random.integers(0, 2, depth.shape, np.uint16)
            size = {"height": HEIGHT, "width": WIDTH, "step": 2 * WIDTH, "is_bigendian": 0}
            data = depth.ravel().view(np.uint8)
            raw = encode(message_types.IMAGE, header=head, encoding="16UC1", data=data, **size)
            yield f"/{name}/depth", message_types.IMAGE, time_ns, raw


def _extrinsics(name):
    turn = dict(zip("xyzw", camera_turn(name).as_quat(), strict=True))
    parts = {
        "translation": vector(*EYES[name]),
        "rotation": build("geometry_msgs/msg/Quaternion", **turn),
    }
    link = build(
        "geometry_msgs/msg/TransformStamped",
        header=header(T0, "world"),
        child_frame_id=name,
        transform=build("geometry_msgs/msg/Transform", **parts),
    )
    return encode("tf2_msgs/msg/TFMessage", transforms=[link])


def _intrinsics(name):
    k = np.array([[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]])
    return restamp(camera_info(name, (WIDTH, HEIGHT), k), T0)
