import io

import numpy as np
import pytest
from builders import MS, T0, WRENCH, image, joints, wrench
from hostile import write_mcap
from PIL import Image

from contact_rig.messages.schema import Schema
from contact_rig.messages.types import encode, header, stamp
from contact_rig.rig import load_rig, message_types
from contact_rig_bringup.sim.cdr import camera_info

ARM = ["shoulder", "no", "épaule: #2", "1e3"]


def every(period_ms, make):
    return [(t, make(t)) for t in range(T0, T0 + 1000 * MS, period_ms * MS)]


def jpeg(time_ns, form="jpeg"):
    file = io.BytesIO()
    Image.new("L", (8, 8)).save(file, "JPEG")
    data = np.frombuffer(file.getvalue(), np.uint8)
    return encode(
        message_types.COMPRESSED_IMAGE, header=header(time_ns, "eye"), format=form, data=data
    )


@pytest.fixture
def init(cli, tmp_path):
    def run(streams):
        bag, out = write_mcap(tmp_path / "a.mcap", streams), tmp_path / "bench.yaml"
        result = cli("init", bag, "--out", out, "--json")
        assert result.status == 0, result.err
        assert cli("inspect", bag, "--rig", out).status == 0
        return load_rig(out), result.json

    return run


def test_rates_joints_links_grids_and_clocks(init):
    states = every(4, lambda t: joints(t, ARM, [1, 2, 3, 4]))
    states += every(50, lambda t: joints(t, ["left_finger"], [0.1]))
    rig, report = init(
        {
            "/wrench": (WRENCH, every(2, lambda t: wrench(t - T0 + 5000 * MS))),
            "/joint_states": (message_types.JOINT_STATE, states),
            "/arm_cmd": (
                message_types.JOINT_STATE,
                every(10, lambda t: joints(t, ARM[::-1], [1] * 4)),
            ),
            "/pad": (message_types.IMAGE, every(10, lambda t: image(t, "16UC1", 2, 3, bytes(12)))),
            "/quiet": (WRENCH, []),
        }
    )
    found = {name: (c.kind, c.rate_hz, c.clock) for name, c in rig.channels.items()}
    assert found == {
        "arm_cmd": ("joint_command", 100, "rig"),
        "joint_states": ("joints", 250, "rig"),
        "gripper": ("gripper", 20, "rig"),
        "pad": ("tactile", 100, "rig"),
        "wrench": ("wrench", 500, "device"),
    }
    assert (rig.name, rig.channels["joint_states"].joints) == ("bench", tuple(ARM))
    assert (rig.channels["arm_cmd"].of, rig.channels["pad"].grid) == ("joint_states", (2, 3))
    assert report["left_out"] == {"/quiet": "it is silent."}


def test_a_camera_gets_one_transport_and_its_camera_info(init):
    info = camera_info("eye", (8, 8), np.eye(3))
    grey = every(100, lambda t: jpeg(t, "yuv422_yuy2; jpeg compressed mono8"))
    rig, report = init(
        {
            "/eye/image": (
                message_types.IMAGE,
                every(100, lambda t: image(t, "mono8", 1, 1, b"a")),
            ),
            "/eye/image/compressed": (message_types.COMPRESSED_IMAGE, every(100, jpeg)),
            "/calibration/eye": (message_types.CAMERA_INFO, [(T0, info)]),
            "/usb/image/compressed": (message_types.COMPRESSED_IMAGE, grey),
        }
    )
    assert list(rig.channels) == ["eye_image_compressed", "usb_image_compressed"]
    assert rig.channels["eye_image_compressed"].camera_info == "/calibration/eye"
    assert "same images" in report["left_out"]["/eye/image"]
    assert "to grey" in report["channels"]["usb_image_compressed"]["hints"][0]


def test_the_hint_for_an_unknown_topic_makes_a_channel(cli, init, tmp_path):
    schema = Schema("vendor/msg/Pad", "uint8 id\nfloat32[] cells")
    pad = schema.types.types[schema.msgtype](1, np.ones(16, np.float32))
    rows = [(T0, bytes(schema.types.serialize_cdr(pad, schema.msgtype)))]
    odd = {"/x\nuse_sim_time: true": ("std_msgs/msg/String", [])}
    rig, report = init({"/wrench": (WRENCH, every(10, wrench)), "/pad": (schema, rows), **odd})
    assert not rig.use_sim_time
    hinted = tmp_path / "hinted.yaml"
    hinted.write_text(f"name: r\nchannels:\n  pad: {report['left_out']['/pad'].partition(': ')[2]}")
    result = cli("inspect", tmp_path / "a.mcap", "--rig", hinted, "--json")
    assert result.json["channels"]["pad"]["messages"] == 1


def test_simulated_time_is_no_device_clock(init):
    clock = "rosgraph_msgs/msg/Clock"
    ticks = every(10, lambda t: encode(clock, clock=stamp(t - T0 + MS)))
    rig, _ = init(
        {"/w": (WRENCH, every(10, lambda t: wrench(t - T0 + MS))), "/clock": (clock, ticks)}
    )
    assert (rig.use_sim_time, rig.channels["w"].clock) == (True, "rig")


def test_nothing_is_overwritten_and_no_empty_rig_is_written(cli, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", {"/chatter": ("std_msgs/msg/String", [])})
    result = cli("init", bag, "--out", tmp_path / "rig.yaml")
    assert (result.status, "/chatter" in result.err) == (2, True)
    assert not (tmp_path / "rig.yaml").exists()
    before = bag.read_bytes()
    result = cli("init", bag, "--out", bag)
    assert (result.status, "never overwritten" in result.err, bag.read_bytes()) == (2, True, before)
