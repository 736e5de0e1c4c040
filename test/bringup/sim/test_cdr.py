"""Templates give the same bytes as the general serialiser."""

import numpy as np
import pytest

from contact_rig.messages.types import decode, nanoseconds, standard_types
from contact_rig_bringup.sim import cdr

STAMPS = np.array([5, 1_700_000_000_999_999_999])
CASES = {
    "geometry_msgs/msg/WrenchStamped": (
        lambda: cdr.wrench_template("odd"),
        lambda m: [getattr(v, axis) for v in (m.wrench.force, m.wrench.torque) for axis in "xyz"],
        6,
    ),
    "geometry_msgs/msg/PoseStamped": (
        lambda: cdr.pose_template("world"),
        lambda m: (
            [getattr(m.pose.position, axis) for axis in "xyz"]
            + [getattr(m.pose.orientation, axis) for axis in "xyzw"]
        ),
        7,
    ),
    "sensor_msgs/msg/JointState": (
        lambda: cdr.joint_state_template(["a", "bcd"], "position", "effort"),
        lambda m: [*m.position, *m.velocity, *m.effort],
        4,
    ),
    "contact_rig_msgs/msg/TactileArray": (
        lambda: cdr.taxel_template("pad", 4),
        lambda m: [*m.normal, *m.shear_x, *m.shear_y],
        48,
    ),
    "contact_rig_msgs/msg/AudioBlock": (
        lambda: cdr.audio_template("", 8000, 9),
        lambda m: m.samples,
        9,
    ),
}


@pytest.mark.parametrize("msgtype", CASES)
def test_a_filled_template_round_trips(msgtype):
    template, numbers, width = CASES[msgtype]
    values = np.arange(2.0 * width).reshape(2, width) / 4
    for data, stamp, row in zip(template().fill(STAMPS, values), STAMPS, values, strict=True):
        message = decode(msgtype, data)
        assert nanoseconds(message.header.stamp) == stamp
        assert list(numbers(message)) == row.tolist()
        assert bytes(standard_types().serialize_cdr(message, msgtype)) == data
