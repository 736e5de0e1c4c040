"""Decide whether contacts with friction can hold an object.

A contact can push in any direction within its friction cone, and can never pull. We replace each
cone by a few of its edges, and write each edge as a wrench: a force and its torque about the
object's centre of mass. The contacts can then exert exactly the sums of those wrenches with weights
of 0 or more, and non-negative least squares tells whether a given wrench is such a sum.
"""

import numpy as np
from scipy.optimize import nnls

from contact_rig.samples import Floats
from contact_rig_data.hands.geometry import unit_vectors, vector_lengths

# Three of force, and three of torque.
_WRENCH_AXES = 6
# Each friction cone is taken as the pyramid with this many edges inside it. Chosen by judgement.
_CONE_EDGES = 8
# For wrenches of about unit size, a residual or singular value below this is rounding error. Chosen
# by judgement.
_TOLERANCE = 1e-6
# The solver raises an error when it runs out of steps, so it gets plenty. Chosen by judgement.
_SOLVER_STEPS_PER_WRENCH = 30


def contact_wrenches(
    points: Floats, normals: Floats, friction: float, pad_m: float = 0.0
) -> Floats:
    """Return the wrenches whose non-negative sums are all that some contacts can exert.

    Args:
        points: (N, 3) the contacts, in metres from the object's centre of mass.
        normals: (N, 3) the object's outward normals there.
        friction: Coulomb's coefficient.
        pad_m: The radius of a soft finger's pad, which also resists twist. 0 is a point contact.

    Returns:
        (6, M) wrenches as columns, force first. Torques are divided by the longest lever, so that
        they are of about the same size as the forces.
    """
    inward = -unit_vectors(normals)
    # The coordinate axis that is least along the normal gives a tangent that cannot be zero.
    least_aligned_axes = np.eye(3)[np.abs(inward).argmin(axis=1)]
    first_tangents = unit_vectors(np.cross(inward, least_aligned_axes))
    second_tangents = np.cross(inward, first_tangents)
    angles_rad = (2 * np.pi * np.arange(_CONE_EDGES) / _CONE_EDGES)[:, None, None]
    tangents = np.cos(angles_rad) * first_tangents + np.sin(angles_rad) * second_tangents

    # After the cone's edges come two straight pushes, with the pad twisting one way and the other.
    forces = np.concatenate([inward + friction * tangents, [inward, inward]])
    torques = np.cross(points, forces)
    torques[-2:] += friction * pad_m * np.array([inward, -inward])
    longest_lever_m = vector_lengths(points).max(initial=0) or 1.0
    wrenches = np.concatenate([forces, torques / longest_lever_m], axis=-1)
    return wrenches.reshape(-1, _WRENCH_AXES).T


def is_force_closure(wrenches: Floats) -> bool:
    """Return whether (6, M) contact wrenches can resist a disturbance in any direction.

    They can if they span all six axes, and can cancel out with every one of them pushing.
    """
    if wrenches.shape[1] <= _WRENCH_AXES:
        return False
    if np.linalg.matrix_rank(wrenches, _TOLERANCE) < _WRENCH_AXES:
        return False
    return can_exert(wrenches, -wrenches.mean(axis=1))


def can_exert(wrenches: Floats, wanted: Floats) -> bool:
    """Return whether (6, M) contact wrenches can add up to a (6,) wrench of about unit size."""
    if not wrenches.size:
        return False
    _, residual = nnls(wrenches, wanted, maxiter=_SOLVER_STEPS_PER_WRENCH * wrenches.shape[1])
    return bool(residual < _TOLERANCE)
