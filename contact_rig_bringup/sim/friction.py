"""Friction between a pad and the object: an elastic skin that sticks, then slides.

MuJoCo's own friction creeps under a firm grip and pushes a sliding contact apart. This model does
neither, so it tells exactly when sliding starts. It runs every step, hence the plain floats.
"""

import math
from collections.abc import Sequence

from contact_rig_bringup.sim.arm import PAD_HALF, SENSOR_TO_PADS
from contact_rig_bringup.sim.objects import Item
from contact_rig_bringup.sim.scene import HAND_CENTRE, STEP_S

STIFFNESS = 6000.0  # N / m
DAMPING = 6.0  # N s / m
PATCH_RADIUS = 0.007  # m: turns twist into an equivalent slide, and torque into a force
_STRIBECK_SPEED = 0.004  # m / s: static friction fades over this speed
_VISCOUS = 2.0  # s / m: the skin's friction grows with speed


class Skin:
    """One pad's skin. Vectors are (x, z, twist about y) in the sensor's frame.

    Attributes:
        load: What the object exerts on the pad: N, N and N m / ``PATCH_RADIUS``.
        speed: How fast the object slides over it, in m/s; exactly 0 while it sticks.
    """

    def __init__(self, item: Item) -> None:
        self._material = item.material
        self._slid = 0.0
        self.let_go()

    def let_go(self) -> None:
        """Relax, as nothing touches the pad."""
        self._stretch = self.load = (0.0, 0.0, 0.0)
        self.speed = 0.0

    def drag(self, normal: float, vx: float, vz: float, twist: float) -> None:
        """Advance one step, pressed by ``normal`` newtons, with the object's relative velocity."""
        x, z, t = self._stretch
        x, z, t = x + vx * STEP_S, z + vz * STEP_S, t + twist * STEP_S
        limit = normal * self._coefficient()
        stretch = math.hypot(x, z, t)
        slide = max(0.0, stretch - limit / STIFFNESS)
        if slide:
            kept = 1 - slide / stretch
            x, z, t = x * kept, z * kept, t * kept
        self._stretch, self.speed = (x, z, t), min(slide / STEP_S, math.hypot(vx, vz, twist))
        self._slid += slide
        x, z = STIFFNESS * x + DAMPING * vx, STIFFNESS * z + DAMPING * vz
        t = STIFFNESS * t + DAMPING * twist
        scale = limit / max(limit, math.hypot(x, z, t))
        self.load = (x * scale, z * scale, t * scale)

    def _coefficient(self) -> float:
        material = self._material
        static = (1 - material.kinetic) * math.exp(-self.speed / _STRIBECK_SPEED)
        phase = 2 * math.pi * self._slid / material.grain_m
        texture = material.roughness * (0.7 * math.sin(phase) + 0.3 * math.sin(2.37 * phase))
        return material.friction * (material.kinetic + static + _VISCOUS * self.speed + texture)


class Grip:
    """Both skins, and the wrenches that they put on the hand and the object."""

    def __init__(self, item: Item) -> None:
        self.skins = (Skin(item), Skin(item))
        self._radius, self._flat = item.radius, item.flat

    def wrenches(self, motion: Sequence[float], normals: Sequence[float]) -> list[list[float]]:
        """Force and torque on the hand, then on the object, each about its centre of mass.

        ``motion`` is the object's position, velocity and spin. All is in the sensor's frame.
        """
        px, py, pz, vx, _, vz, wx, wy, wz = motion
        rx = _patch_centre(px, self._flat[0]) - px
        rz = _patch_centre(pz - SENSOR_TO_PADS, self._flat[1]) + SENSOR_TO_PADS - pz
        fx = fz = tx = ty = tz = 0.0
        sides = (-self._radius, self._radius)
        for skin, normal, ry in zip(self.skins, normals, sides, strict=True):
            if normal <= 0:
                skin.let_go()
                continue
            skin.drag(normal, vx + wy * rz - wz * ry, vz + wx * ry - wy * rx, wy * PATCH_RADIUS)
            x, z, twist = skin.load
            fx, fz = fx + x, fz + z
            tx, ty, tz = tx + ry * z, ty + rz * x - rx * z + twist * PATCH_RADIUS, tz - ry * x
        ax, ay, az = px - HAND_CENTRE[0], py - HAND_CENTRE[1], pz - HAND_CENTRE[2]
        on_hand = [tx + ay * fz, ty + az * fx - ax * fz, tz - ay * fx]
        return [[fx, 0.0, fz], on_hand, [-fx, 0.0, -fz], [-tx, -ty, -tz]]


def _patch_centre(centre: float, half: float) -> float:
    """The middle of where the span ``centre`` ± ``half`` covers the pad, along one axis."""
    low = min(max(centre - half, -PAD_HALF), PAD_HALF)
    high = min(max(centre + half, -PAD_HALF), PAD_HALF)
    return (low + high) / 2
