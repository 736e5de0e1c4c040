"""Friction between the pads and the item: an elastic skin that sticks, and then slides.

MuJoCo's own friction creeps under a firm grip, and pushes a sliding contact apart. This model does
neither, so it tells exactly when sliding starts.

Each pad's skin is a spring with a damper, which the item stretches as it moves over the pad. The
spring can hold no more than the normal force times the coefficient of friction. Any stretch beyond
that is given up, and that is the slide. Twisting about the pad's normal counts as a third direction
of stretch.

The code runs at every step of the physics, so it uses plain floats, which are faster than small
arrays. Its constants were chosen by judgement, and are not fitted to a real sensor.
"""

import math
from collections.abc import Sequence

from contact_rig_bringup.sim.objects import HandledItem, Material
from contact_rig_bringup.sim.scene import HAND_CENTRE_M, PAD_HALF_SIDE_M, SENSOR_TO_PADS_M, STEP_S

# The effective radius of the contact patch. It turns a twist into an equivalent slide, and a
# torque into an equivalent force.
PATCH_RADIUS_M = 0.007

# The skin's spring and damper, along its surface.
_STIFFNESS_N_PER_M = 6000.0
_DAMPING_N_S_PER_M = 6.0  # In parallel with the spring.
# Static friction fades to kinetic friction over this sliding speed (the Stribeck effect).
_STRIBECK_SPEED_M_PER_S = 0.004
# The share by which friction grows for each m/s of sliding.
_VISCOUS_S_PER_M = 2.0
# A texture is a sine wave plus an overtone. The ratio is no whole number, so the sum does not
# repeat with each grain.
_OVERTONE_RATIO = 2.37
_FUNDAMENTAL_SHARE = 0.7  # Of the texture's amplitude.
_OVERTONE_SHARE = 0.3  # The rest of it.


class PadSkin:
    """The skin of one pad. Its vectors are x, z and the twist about y, in the sensor's frame.

    Attributes:
        load_n: What the item exerts on the pad. The third value is the torque, divided by
            ``PATCH_RADIUS_M``.
        sliding_m_per_s: How fast the item slides over the pad. It is exactly 0 while it sticks.
    """

    def __init__(self, material: Material) -> None:
        self._material = material
        self._total_slide_m = 0.0
        self._stretch_m = (0.0, 0.0, 0.0)
        self.load_n = (0.0, 0.0, 0.0)
        self.sliding_m_per_s = 0.0

    def relax(self) -> None:
        """Advance by a step in which nothing touches the pad."""
        self._stretch_m = (0.0, 0.0, 0.0)
        self.load_n = (0.0, 0.0, 0.0)
        self.sliding_m_per_s = 0.0

    def drag(self, normal_n: float, speed_x: float, speed_z: float, speed_twist: float) -> None:
        """Advance by a step in which the item touches the pad.

        Args:
            normal_n: How hard the item presses on the pad. It must be above 0.
            speed_x: The velocity of the item's surface over the pad along x, in m/s.
            speed_z: The same along z.
            speed_twist: The item's spin about y times ``PATCH_RADIUS_M``, in m/s.
        """
        stretch_x, stretch_z, stretch_twist = self._stretch_m
        stretch_x += speed_x * STEP_S
        stretch_z += speed_z * STEP_S
        stretch_twist += speed_twist * STEP_S

        limit_n = normal_n * self._friction_coefficient()
        stretch_m = math.hypot(stretch_x, stretch_z, stretch_twist)
        slide_m = max(0.0, stretch_m - limit_n / _STIFFNESS_N_PER_M)
        if slide_m:
            kept_share = 1 - slide_m / stretch_m
            stretch_x *= kept_share
            stretch_z *= kept_share
            stretch_twist *= kept_share
        self._stretch_m = (stretch_x, stretch_z, stretch_twist)
        self._total_slide_m += slide_m
        # A skin that springs back as the grip eases does not slide faster than the item moves.
        self.sliding_m_per_s = min(slide_m / STEP_S, math.hypot(speed_x, speed_z, speed_twist))

        load_x = _STIFFNESS_N_PER_M * stretch_x + _DAMPING_N_S_PER_M * speed_x
        load_z = _STIFFNESS_N_PER_M * stretch_z + _DAMPING_N_S_PER_M * speed_z
        load_twist = _STIFFNESS_N_PER_M * stretch_twist + _DAMPING_N_S_PER_M * speed_twist
        # The damper may not take the load past the limit either.
        scale = limit_n / max(limit_n, math.hypot(load_x, load_z, load_twist))
        self.load_n = (load_x * scale, load_z * scale, load_twist * scale)

    def _friction_coefficient(self) -> float:
        """Return the coefficient at the present sliding speed and place on the texture."""
        material = self._material
        speed = self.sliding_m_per_s
        static = (1 - material.kinetic) * math.exp(-speed / _STRIBECK_SPEED_M_PER_S)
        phase = 2 * math.pi * self._total_slide_m / material.grain_m
        fundamental = _FUNDAMENTAL_SHARE * math.sin(phase)
        overtone = _OVERTONE_SHARE * math.sin(_OVERTONE_RATIO * phase)
        texture = material.roughness * (fundamental + overtone)
        return material.friction * (material.kinetic + static + _VISCOUS_S_PER_M * speed + texture)


class GripFriction:
    """The friction of both pads on one item.

    Attributes:
        skins: The left pad's skin, and the right one's.
    """

    def __init__(self, item: HandledItem) -> None:
        self.skins = (PadSkin(item.material), PadSkin(item.material))
        self._pad_offsets_y_m = (-item.radius_m, item.radius_m)
        self._flat_half_width_m = item.flat_half_width_m
        self._flat_half_height_m = item.flat_half_height_m

    def step(self, item_motion: Sequence[float], normals_n: Sequence[float]) -> list[list[float]]:
        """Advance both skins by a step, and return the wrenches that they exert.

        All vectors are in the sensor's frame.

        Args:
            item_motion: Nine values: the item's position (m), velocity (m/s) and spin (rad/s).
            normals_n: How hard the left pad and the right pad press on the item.

        Returns:
            Four vectors: the force (N) and the torque (N m) on the hand, and then those on the
            item. Each torque is about that body's centre of mass.
        """
        item_x, item_y, item_z, speed_x, _, speed_z, spin_x, spin_y, spin_z = item_motion
        # The lever from the item's centre to a pad's contact patch.
        lever_x = _patch_centre_m(item_x, self._flat_half_width_m) - item_x
        patch_z = _patch_centre_m(item_z - SENSOR_TO_PADS_M, self._flat_half_height_m)
        lever_z = patch_z + SENSOR_TO_PADS_M - item_z

        # The wrench on both pads, about the item's centre.
        force_x = 0.0
        force_z = 0.0
        torque_x = 0.0
        torque_y = 0.0
        torque_z = 0.0
        pads = zip(self.skins, normals_n, self._pad_offsets_y_m, strict=True)
        for skin, normal_n, lever_y in pads:
            if normal_n <= 0:
                skin.relax()
                continue
            surface_speed_x = speed_x + spin_y * lever_z - spin_z * lever_y
            surface_speed_z = speed_z + spin_x * lever_y - spin_y * lever_x
            skin.drag(normal_n, surface_speed_x, surface_speed_z, spin_y * PATCH_RADIUS_M)
            load_x, load_z, load_twist = skin.load_n
            force_x += load_x
            force_z += load_z
            torque_x += lever_y * load_z
            torque_y = torque_y + lever_z * load_x - lever_x * load_z + load_twist * PATCH_RADIUS_M
            torque_z -= lever_y * load_x

        # The same wrench about the hand's centre.
        from_hand_x = item_x - HAND_CENTRE_M[0]
        from_hand_y = item_y - HAND_CENTRE_M[1]
        from_hand_z = item_z - HAND_CENTRE_M[2]
        torque_on_hand = [
            torque_x + from_hand_y * force_z,
            torque_y + from_hand_z * force_x - from_hand_x * force_z,
            torque_z - from_hand_y * force_x,
        ]
        return [
            [force_x, 0.0, force_z],
            torque_on_hand,
            [-force_x, 0.0, -force_z],
            [-torque_x, -torque_y, -torque_z],
        ]


def _patch_centre_m(item_centre_m: float, flat_half_m: float) -> float:
    """Return the middle of where the item's flat part covers the pad, along one of the pad's axes.

    Places are measured from the pad's centre.
    """
    low_m = min(max(item_centre_m - flat_half_m, -PAD_HALF_SIDE_M), PAD_HALF_SIDE_M)
    high_m = min(max(item_centre_m + flat_half_m, -PAD_HALF_SIDE_M), PAD_HALF_SIDE_M)
    return (low_m + high_m) / 2
