"""A synthetic bag for the export benchmark: a 1 kHz wrench, 500 Hz joints and two VGA cameras."""

import io
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.bags import Writer

FPS = 30  # Of each camera.
WIDTH = 640  # Pixels.
HEIGHT = 480  # Pixels.
LOOP = 90  # The pictures repeat after this many frames.
CAMERAS = ("scene", "hand")
# Any time will do, as long as it is the same in each run.
_START_NS = 1_760_000_000 * SECOND
_WRENCH = "geometry_msgs/msg/WrenchStamped"


@cache
def _backdrop() -> Image.Image:
    """Return a picture with texture at every scale, and rectangles for sharp edges."""
    random = np.random.default_rng(0)
    size = (2 * WIDTH, 2 * HEIGHT)
    pixels = np.full((size[1], size[0], 3), 120.0)
    for cell in (2, 4, 8, 16, 32, 64, 128):
        layer = random.normal(0, 1, (size[1] // cell, size[0] // cell)).astype(np.float32)
        grown = np.asarray(Image.fromarray(layer).resize(size, Image.Resampling.BICUBIC))
        pixels += grown[..., None] * 2.5 * cell**0.45 * random.uniform(0.7, 1, 3)
    image = Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8))
    for x, y, w, h, *colour in random.integers(0, [*size, 90, 90, 256, 256, 256], (60, 7)).tolist():
        ImageDraw.Draw(image).rectangle((x, y, x + w, y + h), tuple(colour))
    return image


@cache
def jpeg(camera: str, frame: int) -> bytes:
    """Return one of ``LOOP`` noisy frames. The camera ``scene`` is fixed, and ``hand`` moves."""
    angle = 2 * np.pi * frame / LOOP
    x = WIDTH / 2 + 100 * np.cos(angle)
    y = HEIGHT / 2 + 70 * np.sin(angle)
    left = x if camera == "hand" else 0
    top = y if camera == "hand" else 0
    box = left, top, left + WIDTH, top + HEIGHT
    image = _backdrop().resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC, box)
    if camera == "scene":
        image.paste(_backdrop().crop((900, 500, 1060, 800)), (round(x), round(y) - 170))
    noise = np.random.default_rng([frame, len(camera)]).normal(0, 2, (HEIGHT, WIDTH, 3))
    noisy = np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(noisy).save(file, "JPEG", quality=85)
    return file.getvalue()


def pixels(camera: str, frame: int) -> NDArray[np.uint8]:
    """Return the image that the bag holds for a frame, decoded to (HEIGHT, WIDTH, 3)."""
    return np.asarray(Image.open(io.BytesIO(jpeg(camera, frame % LOOP))))


def write_bag(path: Path, seconds: int) -> None:
    """Write the bag. It has no marks, and so is one episode however long it is."""
    types = {
        "/wrist": _WRENCH,
        "/arm": message_types.JOINT_STATE,
        "/arm_command": message_types.JOINT_STATE,
    }
    types |= {f"/{camera}": message_types.COMPRESSED_IMAGE for camera in CAMERAS}
    with Writer(path) as writer:
        for topic, msgtype in types.items():
            writer.add_topic(topic, Schema.standard(msgtype))
        for second in range(seconds):
            for message in sorted(_messages_of_second(second), key=lambda message: message.time_ns):
                writer.write(message)
            writer.flush()


def _messages_of_second(second: int) -> Iterator[Message]:
    """Yield the messages of one second. The wrench feels a press in one second out of four."""
    start_ns = _START_NS + second * SECOND
    random = np.random.default_rng(second)
    press_n = 10 if second % 4 == 2 else 0
    for i, (fx, fy, fz, tx, ty, tz) in enumerate(random.normal(0, 0.05, (1000, 6)).tolist()):
        time_ns = start_ns + i * MILLISECOND
        force = build("geometry_msgs/msg/Vector3", x=fx, y=fy, z=fz + press_n)
        torque = build("geometry_msgs/msg/Vector3", x=tx, y=ty, z=tz)
        wrench = build("geometry_msgs/msg/Wrench", force=force, torque=torque)
        yield Message("/wrist", time_ns, encode(_WRENCH, header=header(time_ns), wrench=wrench))
        if i % 2 == 0:
            angles = np.sin(second + i / 1000 + np.arange(6))
            none = np.empty(0)
            arrays = {"name": list("abcdef"), "position": angles, "velocity": none, "effort": none}
            data = encode(message_types.JOINT_STATE, header=header(time_ns), **arrays)
            yield from (Message(topic, time_ns, data) for topic in ("/arm", "/arm_command"))
    for i in range(FPS):
        time_ns = start_ns + i * SECOND // FPS
        for camera in CAMERAS:
            coded = np.frombuffer(jpeg(camera, (second * FPS + i) % LOOP), np.uint8)
            data = encode(
                message_types.COMPRESSED_IMAGE, header=header(time_ns), format="jpeg", data=coded
            )
            yield Message(f"/{camera}", time_ns, data)
