"""Units and meanings that a log does not state, or states in its own way."""

import numpy as np
import pytest

from contact_rig.errors import ConfigError

POSE = "x,y,z,qx,qy,qz,qw\n"
WRENCH = "Fx,Fy,Fz,Tx,Ty,Tz\n"
IMU = "ax,ay,az,gx,gy,gz\n"
POUND_INCH_NM = 0.112984829


@pytest.mark.parametrize(
    ("kind", "text", "message", "units", "wanted"),
    [
        ("joints", "q1,q2\n90,-170", "'q2' .* -170, .* radians", "deg", np.radians([90, -170])),
        ("joint_command", "a,b\n90,-170", "units=deg", "degrees", np.radians([90, -170])),
        ("joints", "wheel\n500", "units=rad to keep", "rad", [500]),
        ("joints", "q1,qd1\n1,90", "units=deg/s", "deg/s", [1, np.pi / 2]),
        ("pose", POSE + "400,100,250,0,0,0,1", "'x' .* 400, .* metres", "mm", [0.4, 0.1, 0.25]),
        ("object_pose", POSE + "40,10,25,0,0,0,1", "units=cm", "cm", [0.4, 0.1, 0.25]),
        ("twist_command", "vx,vy,vz,wx,wy,wz\n50,20,0,0,0,0", "units=mm/s", "mm/s", [0.05, 0.02]),
        ("wrench", WRENCH + "1,2,3,400,0,0", "units=Nmm", "Nmm", [1, 2, 3, 0.4]),
        ("wrench", "Fx,Fy,Fz\n1e6,2e6,0", "too much for N", "mN", [1000, 2000]),
        ("wrench", "Fx (V),Fy (V),Fz (V)\n4,2,3", "'v', which cannot be converted", "N", [4, 2]),
        ("wrench", "Fx_lbf,Fy,Fz,Tx,Ty,Tz\n0,0,0,1,0,0", "lbf-in", "ft-lb", [0, 0, 0, 1.355818]),
        ("imu", IMU + "0,0,1000,0,0,0", "gravity is 9.81", "mg", [0, 0, 9.80665]),
        ("imu", IMU + "0,0,9.8,180,90,0", "units=deg/s", "dps", [0, 0, 9.8, np.pi]),
    ],
)
def test_values_that_cannot_be_si_are_refused_until_their_unit_is_given(
    load, kind, text, message, units, wanted
):
    with pytest.raises(ConfigError, match=message):
        load(text, kind, "rate=1")
    values = load(text, kind, "rate=1", f"units={units}").values[0]
    assert values[: len(wanted)] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("name", "newton_metres"),
    [
        ("Tx (in-lbf)", POUND_INCH_NM),
        ("Tx [lbf·in]", POUND_INCH_NM),
        ("Tx\uff08in-lbf\uff09", POUND_INCH_NM),
        ("Tx_in_lbs", POUND_INCH_NM),
        ("Tx (inch-pounds)", POUND_INCH_NM),
        ("Tx (ft-lb)", 12 * POUND_INCH_NM),
        ("Tx oz-in", POUND_INCH_NM / 16),
        ("Tx (kgf cm)", 0.0980665),
        ("Tx (N.mm)", 0.001),
        ("Tx_mNm", 0.001),
        ("Tx (newton metres)", 1),
    ],
)
def test_a_torque_is_converted_however_its_unit_is_spelt(load, name, newton_metres):
    samples = load(f"Fx,Fy,Fz,{name},Ty,Tz\n4,5,6,1,2,3\n", "wrench", "rate=1")
    assert samples.field("torque")[0] == pytest.approx(newton_metres * np.array([1, 2, 3]))


def test_a_unit_in_the_file_wins_over_the_option(load):
    samples = load("lift (mm),turn\n400,180\n", "joints", "rate=1", "units=deg")
    assert samples.values[0] == pytest.approx([0.4, np.pi])


def test_gravity_tells_that_an_acceleration_is_in_g(load):
    samples = load(IMU + "0,0.6,0.8,0,0,0\n0,0,1.02,0,0,0\n", "imu", "rate=1")
    assert samples.values[1, 2] == pytest.approx(1.02 * 9.80665)
    assert "read as g" in load.notes


def test_a_glitch_is_not_taken_for_another_unit(load):
    assert load("a\n0.5\n9999\n0.5\n0.6\n", "joints", "rate=1").values[1, 0] == 9999


def test_a_gripper_keeps_its_own_unit(load):
    assert load("a,gripper\n0.5,255\n0.5,255\n", "joints", "rate=1").values[0, 1] == 255
    assert load("a (%)\n85\n", "gripper", "rate=1").values[0, 0] == 85
    assert load("a\n85\n", "gripper", "rate=1", "units=mm").values[0, 0] == pytest.approx(0.085)


def test_four_numbers_that_are_no_rotation_are_refused(load):
    with pytest.raises(ConfigError, match=r"no quaternion: their length is 54\.8"):
        load(POSE + "0.4,0.1,0.2,10,20,30,40\n", "pose", "rate=1")
    lost_and_rounded = "0,0,0,0,0,0,0\n" * 3 + "0.4,0.1,0.2,0.71,0,0,0.71\n"
    assert len(load(POSE + lost_and_rounded, "pose", "rate=1")) == 4


@pytest.mark.parametrize(
    "names",
    [
        "q1,q2,qd2,qd1,tau1,tau2",
        "q_0,q_1,dq_1,dq_0,tau_J_0,tau_J_1",
        "hip,knee,kneeVelocity,hipVelocity,hip_torque,knee_torque",
        "a (rad),b (rad),b (rad/s),a (rad/s),a (Nm),b (Nm)",
        "field.position0,field.position1,field.velocity1,field.velocity0,field.effort0,field.effort1",
    ],
)
def test_velocities_and_efforts_are_known_by_name(load, names):
    samples = load(f"{names}\n1,2,4,3,50,60\n", "joints", "rate=1")
    assert samples.field("position").tolist() == [[1, 2]]
    assert samples.field("velocity").tolist() == [[3, 4]]
    assert samples.field("effort").tolist() == [[50, 60]]


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("joints", {"position.actual_q_0": 1}),
        ("joint_command", {"position.target_q_0": 2}),
    ],
)
def test_each_kind_takes_its_own_columns_of_a_robots_log(load, kind, wanted):
    samples = load("actual_q_0,target_q_0,actual_current_0,Fx\n1,2,7,4\n", kind, "rate=1")
    assert dict(zip(samples.columns, samples.values[0], strict=True)) == wanted
    assert "left out" in load.notes


def test_an_external_torque_is_not_a_position_or_a_motors_torque(load):
    samples = load("q1,tau1,tau_ext1\n1,20,3\n", "external_torque", "rate=1")
    assert (samples.columns, samples.values.tolist()) == (("effort.tau_ext1",), [[3]])


def test_a_command_may_be_of_velocities_alone(load):
    samples = load("qd1,qd2\n0.1,0.2\n", "joint_command", "rate=1")
    assert samples.field("velocity").tolist() == [[0.1, 0.2]]
    assert not np.isfinite(samples.field("position")).any()


@pytest.mark.parametrize(
    ("text", "option", "message"),
    [
        ("qd1,tau1\n1,5\n", "start=0", "none of 'qd1', 'tau1' is a joint's position"),
        ("q1,q2,qd1\n1,5,2\n", "start=0", "do not match the joints"),
        ("q1,qd1\n" + "0.1,0.11\n0.9,0.91\n" * 20, "start=0", "follow the positions"),
        ("a\n1.5\n", "unit=deg", "give units=deg"),
        ("a\n1.5\n", "units=ms", "give unit=ms"),
        ("a\n1.5\n", "units=lbf", "no column of 'a' can be in lbf"),
        ("a\n1.5\n", "units=deg,mm", "may be in deg or mm"),
    ],
)
def test_joints_that_stay_unclear_are_refused(load, text, option, message):
    with pytest.raises(ConfigError, match=message):
        load(text, "joints", "rate=1", option)
