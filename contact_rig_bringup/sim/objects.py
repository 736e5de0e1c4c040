"""The materials and shapes that the gripper handles.

The code calls the handled object an "item", since ``object`` is Python's own word. All figures
here were chosen by judgement, and are not measurements.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats


class Material(NamedTuple):
    """A material, as the sensors perceive it.

    Attributes:
        friction: The coefficient of static friction against a pad.
        kinetic: Sliding friction, as a share of static friction.
        mass_kg: The least and the greatest mass of an item that is made of it.
        softness_s: The time constant of its contacts in MuJoCo. A larger one is softer.
        roughness: The share by which its texture modulates friction.
        grain_m: The wavelength of that texture.
        ring_hz: The pitch of an impact.
        colour: Red, green and blue from 0 to 1, as MuJoCo's model text gives them.
    """

    friction: float
    kinetic: float
    mass_kg: tuple[float, float]
    softness_s: float
    roughness: float
    grain_m: float
    ring_hz: float
    colour: str


# The columns are friction, kinetic, mass_kg, softness_s, roughness, grain_m, ring_hz and colour.
MATERIALS = {
    "wood": Material(0.7, 0.92, (0.09, 0.18), 0.006, 0.10, 0.0011, 1400, ".80 .55 .25"),
    "plastic": Material(0.55, 0.90, (0.08, 0.14), 0.006, 0.05, 0.0007, 2100, ".85 .20 .18"),
    "steel": Material(0.45, 0.90, (0.25, 0.40), 0.004, 0.03, 0.0005, 4200, ".55 .60 .68"),
    "glass": Material(0.6, 0.82, (0.15, 0.25), 0.004, 0.01, 0.0005, 5200, ".35 .72 .70"),
    "rubber": Material(1.1, 0.85, (0.12, 0.22), 0.010, 0.06, 0.0015, 500, ".20 .35 .75"),
    "foam": Material(0.85, 0.97, (0.06, 0.09), 0.014, 0.12, 0.0018, 300, ".95 .80 .20"),
}

# The shapes that a seed chooses from.
SHAPES = ("box", "cylinder", "sphere")
# Shapes that are used only when asked for by name, so that detectors can be tried on a shape that
# they were not tuned on. A capsule lies on its side, along its x axis.
EXTRA_SHAPES = ("capsule",)
# The shapes that can roll on the table.
ROUND_SHAPES = ("sphere", "capsule")

# The sizes of a box or a cylinder, which fit between the open pads.
_RADIUS_RANGE_M = (0.017, 0.021)
_HALF_HEIGHT_RANGE_M = (0.028, 0.034)  # Taller than it is wide.
# A round item is only as tall as it is wide, so it is made this much larger.
_ROUND_EXTRA_RADIUS_M = 0.006
# The least and the greatest x (m), y (m) and yaw (rad) at which an item starts: on the arm's right.
_START_PLACE_RANGE = ([0.37, -0.08, -0.3], [0.43, -0.04, 0.3])


@dataclass(frozen=True)
class HandledItem:
    """The object of one episode.

    Attributes:
        shape: One of ``SHAPES`` or ``EXTRA_SHAPES``.
        material: What it is made of.
        mass_kg: Its mass.
        radius_m: Half its width between the pads.
        half_height_m: The height of its centre when it rests on the table.
        start_x_m: Where it stands at first, in the world. Likewise ``start_y_m``.
        start_yaw_rad: How it is turned about the vertical at first.
    """

    shape: str
    material: Material
    mass_kg: float
    radius_m: float
    half_height_m: float
    start_x_m: float
    start_y_m: float
    start_yaw_rad: float

    @property
    def is_round(self) -> bool:
        """Whether it can roll on the table."""
        return self.shape in ROUND_SHAPES

    @property
    def flat_half_width_m(self) -> float:
        """Half the width of the part that lies flat on a pad, or 0 if it is curved that way."""
        if self.shape == "box":
            return self.radius_m
        if self.shape == "capsule":
            return self.radius_m / 2
        return 0.0

    @property
    def flat_half_height_m(self) -> float:
        """Half the height of the part that lies flat on a pad, or 0 if it is curved that way."""
        return 0.0 if self.is_round else self.half_height_m

    def distance_m(self, points_m: Floats) -> Floats:
        """Return how far points are outside the surface. Inside it, the distance is negative.

        Args:
            points_m: (..., 3) points in the item's frame.

        Returns:
            (...) distances.
        """
        x, y, z = np.abs(np.moveaxis(points_m, -1, 0))
        if self.is_round:
            x = np.maximum(x - self.flat_half_width_m, 0)
            return np.asarray(np.sqrt(x * x + y * y + z * z) - self.radius_m)
        from_axis_m = np.maximum(x, y) if self.shape == "box" else np.hypot(x, y)
        return np.asarray(np.maximum(from_axis_m - self.radius_m, z - self.half_height_m))


def draw_item(random: np.random.Generator, shape: str, material_name: str) -> HandledItem:
    """Return an item of the given shape and material, with a random size, place and mass."""
    material = MATERIALS[material_name]
    radius_m = random.uniform(*_RADIUS_RANGE_M)
    half_height_m = random.uniform(*_HALF_HEIGHT_RANGE_M)
    if shape in ROUND_SHAPES:
        radius_m += _ROUND_EXTRA_RADIUS_M
        half_height_m = radius_m
    x_m, y_m, yaw_rad = random.uniform(*_START_PLACE_RANGE).tolist()
    mass_kg = random.uniform(*material.mass_kg)
    return HandledItem(shape, material, mass_kg, radius_m, half_height_m, x_m, y_m, yaw_rad)
