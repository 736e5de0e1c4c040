import numpy as np
import pytest

from contact_rig.errors import ConfigError


def test_a_wrench_is_ordered_by_name_and_converted_to_si(load):
    text = "Mz [Nmm],My [Nmm],Mx [Nmm],status,Fz (kN),Force Y,force.x\n6000,5000,4000,0,3,2,1\n"
    assert load(text, "wrench", "rate=1").values[0] == pytest.approx([1e3, 2e3, 3e3, 4, 5, 6])


def test_a_force_sensor_has_no_torque_rather_than_zero(load):
    samples = load("fx,fy,fz\n4,2,3\n", "wrench", "rate=1")
    assert np.isnan(samples.field("torque")).all()


def test_joints_with_velocity_and_effort(load):
    text = "hip (deg),knee (deg),v1,v2,e1,e2\n180,90,7,2,3,4\n"
    samples = load(text, "joints", "rate=1", "velocity=v1:v2", "effort=5,6")
    assert samples.names("effort") == ["hip", "knee"]
    assert samples.values[0] == pytest.approx([np.pi, np.pi / 2, *np.radians([7, 2]), 3, 4])


def test_external_torque_goes_in_effort(load):
    assert load("j1\n0.5\n", "external_torque", "rate=1").columns == ("effort.j1",)


@pytest.mark.parametrize(("shear", "normal"), [("interleaved", [3, 6]), ("planar", [5, 6])])
def test_taxels_with_shear(load, shear, normal):
    samples = load("t_s,0,1,2,3,4,5\n0.5,1,2,3,4,5,6.0\n", "tactile", "grid=2x1", f"shear={shear}")
    assert (samples.grid, samples.field("normal")[0].tolist()) == ((2, 1), normal)


def test_a_quaternions_order_is_never_guessed(load):
    assert load("x,y,z,qw,qx,qy,qz\n1,2,3,1,0,0,0\n", "pose", "rate=1").values[0, 6] == 1
    text = "x,y,z,q0,q1,q2,q3\n1,2,3,1,0,0,0\n"
    with pytest.raises(ConfigError, match="qx, qy, qz, qw"):
        load(text, "pose", "rate=1")
    assert load(text, "pose", "rate=1", "columns=x:z,q1:q3,q0").values[0, 6] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wrench", "rate=1"], "wrench is not clear"),
        (["tactile", "rate=1", "grid=4x4"], "2 columns .* needs 16"),
        (["joints", "rate=1", "columns=left,rihgt"], "no column 'rihgt'. The nearest is 'right'"),
        (["joints", "rat=1"], "The nearest is 'rate'"),
        (["joints", "rate=0"], "'rate=0' is not valid"),
        (["joints", "rate=1", "rate=2"], "Give it once"),
        (["force"], "'force' cannot be imported"),
    ],
)
def test_bad_options(load, words, message):
    with pytest.raises(ConfigError, match=message):
        load("left,right\n1.5,2.5\n", *words)


@pytest.mark.parametrize(
    ("kind", "text", "values"),
    [
        (
            "pose_command",
            "qw,qx,qy,qz,x (mm),y (m),z (m)\n1,0,0,0,100,2,3\n",
            [0.1, 2, 3, 0, 0, 0, 1],
        ),
        ("wrench_command", "tx,ty,tz,fx,fy,fz\n4,5,6,1,2,3\n", [1, 2, 3, 4, 5, 6]),
        (
            "twist_command",
            "wx (deg/s),wy (rad/s),wz (rad/s),vx [mm/s],vy,vz\n180,5,6,1000,2000,3000\n",
            [1, 2, 3, np.pi, 5, 6],
        ),
        (
            "twist_command",
            "linear.x,linear.y,linear.z,angular.x,angular.y,angular.z\n1,2,3,4,5,6\n",
            [1, 2, 3, 4, 5, 6],
        ),
    ],
)
def test_cartesian_commands_are_ordered_by_name_and_converted(load, kind, text, values):
    assert load(text, kind, "rate=1").values[0] == pytest.approx(values)


def test_an_imu_is_converted_and_has_no_orientation_unless_the_log_does(load):
    head = "gyro_x (dps),gyro_y_rad_s,gyro_z (rad/s),accel_x_g,accel_y (m/s^2),accel_z [m/s²]"
    samples = load(f"{head}\n180,5,6,2,2,3\n", "imu", "rate=1")
    assert samples.field("linear_acceleration")[0] == pytest.approx([2 * 9.80665, 2, 3])
    assert samples.field("angular_velocity")[0] == pytest.approx([np.pi, 5, 6])
    assert not np.isfinite(samples.field("orientation")).any()
    assert not load.notes
    samples = load(f"qw,qx,qy,qz,{head}\n1,0,0,0,180,5,6,2,2,3\n", "imu", "rate=1")
    assert samples.field("orientation")[0].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("kind", ["twist_command", "imu"])
def test_the_order_of_two_vectors_is_never_guessed(load, kind):
    text = "a,b,c,d,e,f\n4,5,6,1,2,3\n"
    with pytest.raises(ConfigError, match="Add columns="):
        load(text, kind, "rate=1")
    assert load(text, kind, "rate=1", "columns=d:f,a:c").values[0, :6].tolist() == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]


def test_a_signal_keeps_its_units_and_each_rows_time(load):
    samples = load("t_s,gap (mm),mode\n0,5,1\n0.5,6,1\n1.5,8,2\n1,7,2\n2,9,2\n", "signal")
    assert samples.values.tolist() == [[5, 1], [6, 1], [7, 2], [8, 2], [9, 2]]
    assert np.diff(samples.time_ns).tolist() == [500_000_000] * 4
