"""Spreads a pad's net force over its surface, for the taxel arrays and the optical gel.

The physics knows only the net force on each pad. Here the pad is cut into square cells, and each
cell gets a share of that force:

- Pressure is highest where the item's surface is nearest to the pad, and is modulated by the
  item's texture. Shear tilts it towards the leading edge.
- Shear is spread like the pressure, and a twist adds a swirl about the patch's centre.
- A push on the fingertip is felt by the last quarter of the rows, which wraps around the tip.

The constants were chosen by judgement, and are not fitted to a real sensor.
"""

import numpy as np

from contact_rig.quaternions import from_wxyz
from contact_rig.samples import Floats
from contact_rig_bringup.sim.friction import PATCH_RADIUS_M
from contact_rig_bringup.sim.objects import HandledItem
from contact_rig_bringup.sim.physics import StateTrace
from contact_rig_bringup.sim.scene import PAD_HALF_SIDE_M, SENSOR_TO_PADS_M

# The pad is slightly domed, so pressure falls from its centre as a Gaussian of this width.
_DOME_SIGMA_M = 0.011
# Shear acts this far above the cells, and so tilts the pressure.
_SKIN_DEPTH_M = 0.003
# The limit of a cell's shear-to-grip ratio times its offset, which bounds that tilt.
_MAX_TILT_M = 0.02
# A grip is taken as at least this strong wherever it divides.
_LEAST_GRIP_N = 1e-3
# A patch is taken as at least this wide, so that a twist on a point gives a finite swirl.
_LEAST_PATCH_RADIUS_M = 0.003

# Shear is spread as the pressure to a power. For a patch that sticks the power is this, which
# spreads it more evenly.
_STUCK_EXPONENT = 0.6
# As the friction is used up the power grows by this, to 1 for a patch that slides.
_SLIDING_EXPONENT_GAIN = 0.4

# Pressure falls by a factor of e with each "give" of gap between the pad and the item. A rigid
# item's give is the skin's own, which is this,
_SKIN_GIVE_M = 0.0004
# and a soft item adds this for each second of its ``softness_s``.
_GIVE_M_PER_SOFTNESS_S = 0.03
# That holds at about this grip. The give grows with the cube root of the grip,
_REFERENCE_GRIP_N = 5
# after this share of the reference grip is added, so that it never reaches 0.
_GRIP_FLOOR_SHARE = 0.1


class PadFootprint:
    """A square grid of cells on one pad, in row-major order.

    Columns run along the wrist sensor's x. Rows run along its z, towards the fingertip.

    Args:
        finger: ``left`` or ``right``.
        cells_per_side: The number of rows, and of columns.
    """

    def __init__(self, finger: str, cells_per_side: int) -> None:
        self._finger = finger
        self._y_sign = -1 if finger == "left" else 1
        centres_m = ((np.arange(cells_per_side) + 0.5) / cells_per_side * 2 - 1) * PAD_HALF_SIDE_M
        # Each cell's offset from the pad's centre.
        self._x_m = np.tile(centres_m, cells_per_side)
        self._z_m = np.repeat(centres_m, cells_per_side)
        self._cells_in_hand_m = np.column_stack(
            [self._x_m, np.zeros_like(self._x_m), self._z_m + SENSOR_TO_PADS_M]
        )
        self._dome = np.exp(-(self._x_m**2 + self._z_m**2) / (2 * _DOME_SIGMA_M**2))
        tip_weights = np.where(self._z_m > PAD_HALF_SIDE_M / 2, self._dome, 0.0)
        self._tip_shares = tip_weights / tip_weights.sum()

    def forces(self, trace: StateTrace, times_s: Floats) -> Floats:
        """Return the force on each cell at (N,) times.

        Returns:
            (N, 3, cells) newtons: the normal force, the shear along x, and the shear along z. Over
            the cells, they add up to the net force on the pad.
        """
        forces_n = np.zeros((len(times_s), 3, len(self._x_m)))
        if trace.item and trace.signals[f"{self._finger}_face"].any():
            forces_n += self._forces_from_item(trace, times_s, trace.item)
        if trace.signals[f"{self._finger}_tip"].any():
            forces_n += self._forces_on_tip(trace, times_s)
        return forces_n

    def _forces_on_tip(self, trace: StateTrace, times_s: Floats) -> Floats:
        """Return the (N, 3, cells) forces from the fingertip touching the table or the fixture."""
        in_world_n = trace.at(times_s, f"{self._finger}_tip")
        hand_rotation = from_wxyz(trace.at(times_s, "tool_rotation"))
        x_n, y_n, z_n = (in_world_n[:, None] @ hand_rotation)[:, 0].T
        # The skin turns a corner here, so a push along the finger is normal to it.
        net_n = np.column_stack([-z_n, x_n, -self._y_sign * y_n])
        return np.asarray(net_n[:, :, None] * self._tip_shares)

    def _forces_from_item(self, trace: StateTrace, times_s: Floats, item: HandledItem) -> Floats:
        """Return the (N, 3, cells) forces from the item between the pads."""
        normal_by_step_n = np.linalg.norm(
            trace.signals[f"{self._finger}_face"], axis=1, keepdims=True
        )
        normal_n = trace.interpolate(times_s, normal_by_step_n)
        grip_n = np.maximum(normal_n, _LEAST_GRIP_N)
        state = trace.at(times_s, f"{self._finger}_load", "item_position", "item_rotation")
        load_n = state[:, :3]
        shear_x_n = load_n[:, 0:1]
        shear_z_n = load_n[:, 1:2]
        twist_n = load_n[:, 2:3]

        untilted = self._relative_pressure(item, grip_n, state[:, 3:6], state[:, 6:])
        tilt_m = (shear_x_n * self._x_m + shear_z_n * self._z_m) / grip_n
        tilt_m = np.clip(tilt_m, -_MAX_TILT_M, _MAX_TILT_M)
        pressure_shares = _shares(untilted * np.exp(tilt_m * _SKIN_DEPTH_M / PATCH_RADIUS_M**2))

        friction_limit_n = item.material.friction * grip_n
        friction_used = np.linalg.norm(load_n, axis=1, keepdims=True) / friction_limit_n
        exponent = _STUCK_EXPONENT + _SLIDING_EXPONENT_GAIN * np.minimum(friction_used, 1)
        shear_shares = _shares(pressure_shares**exponent)

        swirl_x_n, swirl_z_n = self._swirl(shear_shares, twist_n)
        planes = [
            normal_n * pressure_shares,
            shear_shares * (shear_x_n + swirl_x_n),
            shear_shares * (shear_z_n - swirl_z_n),
        ]
        return np.stack(planes, axis=1)

    def _swirl(self, shear_shares: Floats, twist_n: Floats) -> tuple[Floats, Floats]:
        """Return the shear along +x and along -z that a twist adds, each as (N, cells).

        It runs around the patch's centre and grows with the distance from it. Weighted by
        ``shear_shares``, it has the twist's torque and no net force.
        """
        from_centre_x_m = self._x_m - (shear_shares @ self._x_m)[:, None]
        from_centre_z_m = self._z_m - (shear_shares @ self._z_m)[:, None]
        squared_m2 = from_centre_x_m * from_centre_x_m + from_centre_z_m * from_centre_z_m
        spread_m2 = (shear_shares * squared_m2).sum(axis=1, keepdims=True)
        n_per_m = twist_n * PATCH_RADIUS_M / np.maximum(spread_m2, _LEAST_PATCH_RADIUS_M**2)
        return n_per_m * from_centre_z_m, n_per_m * from_centre_x_m

    def _relative_pressure(
        self, item: HandledItem, grip_n: Floats, position_m: Floats, rotation: Floats
    ) -> Floats:
        """Return (N, cells) weights that fall with each cell's gap to the item's surface.

        Args:
            item: The held item.
            grip_n: (N, 1) normal force on the pad.
            position_m: (N, 3) position of the item in the sensor's frame.
            rotation: (N, 4) its quaternion in that frame, as w, x, y, z.
        """
        from_item_m = self._cells_in_hand_m - position_m[:, None]
        from_item_m[:, :, 1] = self._y_sign * item.radius_m  # The pad lies against its side.
        cells_on_item_m = from_item_m @ from_wxyz(rotation)
        gap_m = item.distance_m(cells_on_item_m)

        reference_give_m = _SKIN_GIVE_M + _GIVE_M_PER_SOFTNESS_S * item.material.softness_s
        give_m = reference_give_m * np.cbrt(grip_n / _REFERENCE_GRIP_N + _GRIP_FLOOR_SHARE)
        nearness = (gap_m.min(axis=1, keepdims=True) - gap_m) / give_m
        bumps = 2 * item.material.roughness * _surface_bumps(cells_on_item_m)
        return np.asarray(self._dome * np.exp(nearness + bumps))


def _surface_bumps(points_m: Floats) -> Floats:
    """Return an uneven pattern from -1 to 1 at (N, cells, 3) points in the item's frame.

    It is fixed to the item, so it travels over the pad during a slip. The wave numbers are
    arbitrary, in rad/m, and give bumps of about a centimetre.
    """
    across_m = points_m[:, :, 0] + points_m[:, :, 1]
    up_m = points_m[:, :, 2]
    return np.asarray(np.sin(310 * up_m + 170 * across_m) * np.cos(130 * up_m - 240 * across_m + 1))


def _shares(weights: Floats) -> Floats:
    """Scale each row of (N, cells) weights so that it adds up to 1."""
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
