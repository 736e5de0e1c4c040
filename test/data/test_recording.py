import shutil

import numpy as np
import pytest
from builders import MS, T0, WRENCH, press_bag, wrench, write_bag

from contact_rig import topics
from contact_rig.episodes import Episode, encode_episode_mark
from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.message import Message
from contact_rig.messages.types import encode, stamp
from contact_rig.rig import parse_rig
from contact_rig.topics import Topic
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

RIG = "name: '007'\nchannels:\n  wrist: {kind: wrench, topic: /wrench, latency_ms: 2}\n"


@pytest.fixture
def session(tmp_path):
    marks = {2: ("start", 0), 4: ("end", 0), 6: ("start", 1)}
    messages = [Message("/wrench", T0 + i * MS, wrench(T0 + i * MS)) for i in range(10)]
    messages += [
        Message(
            topics.EPISODES.name,
            T0 + i * MS,
            encode_episode_mark(*mark, T0 + i * MS, "lift", "success"),
        )
        for i, mark in marks.items()
    ]
    declared = [Topic("/wrench", WRENCH), topics.EPISODES]
    write_session(tmp_path / "s", RIG, declared, sorted(messages, key=lambda m: m.time_ns), "test")
    return tmp_path / "s"


def test_a_session_and_its_bag_alone_know_their_rig(session, tmp_path):
    alone = shutil.copy(session / "bag" / "bag_0.mcap", tmp_path)
    assert Recording(session).rig == Recording(alone).rig == parse_rig(RIG)


def test_latency_is_removed_and_the_raw_stamp_kept(session):
    samples = Recording(session).read("wrist")
    assert (samples.stamp_ns[0], samples.time_ns[0]) == (T0, T0 - 2 * MS)


def test_an_episode_without_an_end_runs_to_the_end_of_the_bag(session):
    assert Recording(session).episodes() == [
        Episode(0, T0 + 2 * MS, T0 + 4 * MS, "lift", "success"),
        Episode(1, T0 + 6 * MS, T0 + 9 * MS, "lift", complete=False),
    ]


def test_a_newer_session_format_is_refused(session):
    file = session / "session.yaml"
    file.write_text(file.read_text().replace("format_version: 1", "format_version: 2\nnew: key"))
    with pytest.raises(BagError, match=r"format 2.*Upgrade"):
        Recording(session)


def test_a_zero_stamp_takes_its_receive_time_and_is_counted(tmp_path):
    rows = [(T0 + i * MS + 5, wrench(0 if i == 1 else T0 + i * MS)) for i in range(3)]
    recording = Recording(write_bag(tmp_path / "b", {"/wrench": (WRENCH, rows)}))
    assert (recording.read("wrench").time_ns - T0).tolist() == [0, MS + 5, 2 * MS]
    assert recording.timeline.unstamped["wrench"] == 1
    assert recording.episodes() == [Episode(0, T0 + 5, T0 + 2 * MS + 5)]


def test_a_device_clock_without_a_recorded_mapping_is_fitted(tmp_path):
    bag = press_bag(tmp_path / "b", device_offset_ns=-T0 + 5_000 * MS)
    samples = Recording(bag, parse_rig(RIG.replace("latency_ms: 2", "clock: device"))).read("wrist")
    np.testing.assert_array_equal(samples.time_ns, samples.receive_ns)


def test_simulated_time_places_unstamped_samples(tmp_path):
    ticks = [
        (T0 + 10 * i * MS, encode(topics.SIM_CLOCK.msgtype, clock=stamp((i + 1) * MS)))
        for i in range(4)
    ]
    streams = {"/wrench": (WRENCH, [(T0 + 25 * MS, wrench(0))])}
    rig = parse_rig(RIG.replace(", latency_ms: 2", "") + "use_sim_time: true")
    with pytest.raises(ChannelError, match="no /clock"):
        Recording(write_bag(tmp_path / "a", streams), rig).read("wrist")
    bag = write_bag(tmp_path / "b", streams | {"/clock": (topics.SIM_CLOCK.msgtype, ticks)})
    assert Recording(bag, rig).read("wrist").time_ns.tolist() == [3 * MS]


def test_ros1_images_decode_and_their_kinds_are_inferred(data):
    folder = data("bag_formats/image_encodings")
    raw, packed = (Recording(folder / name) for name in ("raw.bag", "compressedDepth.bag"))
    (name,) = raw.rig.of_kind("depth")
    (other,) = packed.read_all().values()
    assert len(raw.rig.of_kind("camera")) == 3
    np.testing.assert_array_equal(raw.read(name).payloads[0].pixels(), other.payloads[0].pixels())
