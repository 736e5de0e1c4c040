"""Which joint each number of an array command drives, from the values alone."""

import numpy as np

from contact_rig import angles
from contact_rig.samples import Floats, Samples
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.commands.held import HeldCommand, filled, held_command

# The delays after which a joint may follow its command.
_DELAYS_NS = np.arange(0, 501, 50) * MILLISECOND
_FEWEST_SAMPLES = 10
_MOST_SAMPLES = 2000  # More only take longer.
# A joint follows a number if their RMS difference is under this, in rad or rad/s, plus a share of
# the number's own standard deviation.
_TRACKING_ERROR = {"place": 0.05, "speed": 0.01}
_TRACKING_SHARE = 0.5
# Another order must cut the differences by this factor, and by two tracking errors.
_CLEARLY_BETTER = 3.0
# Of joints that fit equally well, a number keeps the one that it is named after. In rad or rad/s.
_TIE = 0.002


def find_joint_order(command: Samples, joints: Samples) -> list[str] | None:
    """The joints that a command's numbers drive, in the order of those numbers.

    Args:
        command: Positions or velocities, in the joints' unit. Its columns may have any names.
        joints: The measured positions, in order of time. There may be more joints than numbers.

    Returns:
        What the command's ``joints:`` should list. It departs from the command's own names, or
        from the joints' order if it has none, only where the values clearly demand it. None if the
        joints do not follow the command in any order, or if it commands efforts.
    """
    held = held_command(command)
    return joint_order(held, joints) if held else None


def joint_order(command: HeldCommand, joints: Samples) -> list[str] | None:
    """The same as ``find_joint_order``, for a command that is already a held signal."""
    known = np.asarray(np.isfinite(joints.field("position")).any(axis=0))
    names = [name for name, has in zip(joints.names("position"), known, strict=True) if has]
    if command.meaning == "load" or len(command.columns) > len(names):
        return None
    errors = _errors(command, joints, filled(joints.field("position")[:, known]), names)
    if errors is None:
        return None
    numbers = np.arange(len(command.columns))
    declared = numbers
    if set(command.items) <= set(names):
        declared = np.array([names.index(item) for item in command.items])
    order = declared
    if (errors[numbers, order] > errors.min(axis=1) + _TIE).any():
        order = _better_order(errors, declared, 2 * _TRACKING_ERROR[command.meaning])
    bearable = _TRACKING_ERROR[command.meaning] + _TRACKING_SHARE * command.values.std(axis=0)
    follows = errors[numbers, order] <= bearable
    # A few joints may be held back, as a finger is by the object that it grasps.
    if 2 * follows.sum() <= len(follows) or not follows[order != declared].all():
        return None
    return [names[joint] for joint in order]


def _errors(
    command: HeldCommand, joints: Samples, positions: Floats, names: list[str]
) -> Floats | None:
    """(numbers, joints) RMS differences, each at the delay that suits it best."""
    time_ns, rows = np.unique(joints.time_ns, return_index=True)
    columns = [f"position.{name}" for name in names]
    measured = positions[rows]
    continuous = angles.unwrapped(measured, columns)
    turn = angles.RADIANS * angles.per_radian(float(np.abs(measured).max()))
    if command.meaning == "speed":
        measured = np.diff(continuous, axis=0) / (np.diff(time_ns)[:, None] / SECOND)
        time_ns = time_ns[:-1] + np.diff(time_ns) // 2
    rows = np.flatnonzero(time_ns >= command.time_ns[0] + _DELAYS_NS[-1])
    if len(rows) < _FEWEST_SAMPLES:
        return None
    rows = rows[:: len(rows) // _MOST_SAMPLES + 1]
    errors = []
    with np.errstate(over="ignore", invalid="ignore"):  # Absurd values fit no joint.
        for delay_ns in _DELAYS_NS:
            sent = command.at(time_ns[rows] - delay_ns)
            differences = sent[:, :, None] - measured[rows, None, :]
            if command.meaning == "place":
                differences -= turn * np.rint(differences / turn)
            errors.append(np.sqrt(np.square(differences).mean(axis=0)))
    least: Floats = np.min(errors, axis=0)
    return least if np.isfinite(least).all() else None


def _better_order(errors: Floats, declared: np.ndarray, least_gain: float) -> np.ndarray:
    """The best order if it is clearly better than the ``declared`` one; else that one."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    costs = errors.copy()
    costs[np.arange(len(declared)), declared] -= _TIE
    best: np.ndarray = linear_sum_assignment(costs)[1]
    moved = np.flatnonzero(best != declared)
    before = errors[moved, declared[moved]].sum()
    after = errors[moved, best[moved]].sum()
    is_clear = before > _CLEARLY_BETTER * after and before - after > least_gain
    return best if is_clear else declared
