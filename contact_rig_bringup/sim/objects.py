"""The things that the gripper handles."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig_bringup.sim.seeds import Random


class Material(NamedTuple):
    """A material, as the pads feel it.

    Attributes:
        friction: Static coefficient against a pad.
        kinetic: Sliding friction as a share of static friction.
        softness_s: Time constant of its contacts; a larger one is softer.
        roughness: Share by which its texture modulates friction.
        grain_m: Wavelength of that texture.
        ring_hz: Pitch of an impact.
    """

    friction: float
    kinetic: float
    mass_kg: tuple[float, float]
    softness_s: float
    roughness: float
    grain_m: float
    ring_hz: float
    colour: str


MATERIALS = {
    "wood": Material(0.7, 0.92, (0.09, 0.18), 0.006, 0.10, 0.0011, 1400, ".80 .55 .25"),
    "plastic": Material(0.55, 0.90, (0.08, 0.14), 0.006, 0.05, 0.0007, 2100, ".85 .20 .18"),
    "steel": Material(0.45, 0.90, (0.25, 0.40), 0.004, 0.03, 0.0005, 4200, ".55 .60 .68"),
    "glass": Material(0.6, 0.82, (0.15, 0.25), 0.004, 0.01, 0.0005, 5200, ".35 .72 .70"),
    "rubber": Material(1.1, 0.85, (0.12, 0.22), 0.010, 0.06, 0.0015, 500, ".20 .35 .75"),
    "foam": Material(0.85, 0.97, (0.06, 0.09), 0.014, 0.12, 0.0018, 300, ".95 .80 .20"),
}
SHAPES = ("box", "cylinder", "sphere")
EXTRA_SHAPES = ("capsule",)  # Only when asked for by name. It lies on its side, along x.
ROUND = ("sphere", "capsule")


@dataclass(frozen=True)
class Item:
    """One object, upright on the table at ``place`` (x and y in metres, yaw in radians)."""

    shape: str
    material: Material
    mass_kg: float
    radius: float
    half_height: float
    place: tuple[float, float, float]

    @property
    def flat(self) -> tuple[float, float]:
        """Half the width and half the height of the part that lies flat on a pad."""
        width = {"box": self.radius, "capsule": self.radius / 2}.get(self.shape, 0.0)
        return width, 0.0 if self.shape in ROUND else self.half_height

    def distance(self, points: Floats) -> Floats:
        """(...) signed distance from the surface to (..., 3) points in the object's frame."""
        x, y, z = np.abs(np.moveaxis(points, -1, 0))
        if self.shape in ROUND:
            x = np.maximum(x - self.flat[0], 0)
            return np.asarray(np.sqrt(x * x + y * y + z * z) - self.radius)
        across = np.maximum(x, y) if self.shape == "box" else np.hypot(x, y)
        return np.asarray(np.maximum(across - self.radius, z - self.half_height))


def draw_item(random: Random, shape: str, material_name: str) -> Item:
    """An object of random size and mass, somewhere on the arm's right."""
    material = MATERIALS[material_name]
    radius, half_height = random.uniform(0.017, 0.021), random.uniform(0.028, 0.034)
    if shape in ROUND:
        radius = half_height = radius + 0.006
    x, y, yaw = random.uniform([0.37, -0.08, -0.3], [0.43, -0.04, 0.3]).tolist()
    return Item(
        shape, material, random.uniform(*material.mass_kg), radius, half_height, (x, y, yaw)
    )
