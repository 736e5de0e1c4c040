import numpy as np
import pytest

from contact_rig.errors import ConfigError


def test_a_wrench_is_ordered_by_name_and_converted_to_si(load):
    text = "Mz [Nmm],My [Nmm],Mx [Nmm],status,Fz (kN),Force Y,force.x\n6000,5000,4000,0,0.003,2,1\n"
    assert load(text, "wrench", "rate=1").values[0] == pytest.approx([1, 2, 3, 4, 5, 6])


def test_a_force_sensor_has_no_torque_rather_than_zero(load):
    samples = load("fx,fy,fz\n4,2,3\n", "wrench", "rate=1")
    assert np.isnan(samples.field("torque")).all()


def test_joints_with_velocity_and_effort(load):
    text = "hip (deg),knee (deg),v1,v2,e1,e2\n180,90,7,2,3,4\n"
    samples = load(text, "joints", "rate=1", "velocity=v1:v2", "effort=5,6")
    assert samples.names("effort") == ["hip", "knee"]
    assert samples.values[0] == pytest.approx([np.pi, np.pi / 2, 7, 2, 3, 4])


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
