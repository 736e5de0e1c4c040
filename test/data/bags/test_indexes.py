"""The indexed, vectorised path against the mcap package and rosbags."""

import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from builders import MS, T0, WRENCH, joints, wrench, write_bag
from hostile import write_mcap, write_ros1, write_sqlite
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mcap.reader import NonSeekingReader, make_reader
from mcap.writer import CompressionType, IndexType
from rosbags.highlevel import AnyReader

from contact_rig.errors import BagError
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import message_types
from contact_rig_data.bags import Reader, mcap_storage, mcap_summary
from contact_rig_data.bags.mcap_chunks import RunReader
from contact_rig_data.recording import Recording

SETTINGS = {"suppress_health_check": [HealthCheck.function_scoped_fixture]}
ROWS = {
    topic: [(T0 + i * MS + k, wrench(T0 + i * MS, [i + k] * 6)) for i in range(120)]
    for k, topic in enumerate(("/a", "/b"))
}
STREAMS = {topic: (WRENCH, rows) for topic, rows in ROWS.items()}
ALL = sorted(((t, *row) for t, rows in ROWS.items() for row in rows), key=lambda row: row[1])
layouts = st.fixed_dictionaries(
    {
        "compression": st.sampled_from(CompressionType),
        "chunk_size": st.sampled_from([1, 200, 1500, 10**6]),
        "index_types": st.sampled_from([IndexType.ALL] * 3 + [IndexType.CHUNK, IndexType.NONE]),
        "use_chunking": st.sampled_from([True, True, False]),
        "use_statistics": st.sampled_from([True, True, False]),
        "enable_crcs": st.booleans(),
        "in_order": st.booleans(),
    }
)
pairs = st.lists(st.tuples(st.integers(0, 60), st.binary(max_size=40)), max_size=25)


@settings(max_examples=80, **SETTINGS)
@given(
    rows=st.fixed_dictionaries(dict.fromkeys(("/a", "/b", "/c"), pairs)),
    layout=layouts,
    wanted=st.sets(st.sampled_from(["/a", "/b", "/c"]), min_size=1),
    span=st.none() | st.tuples(st.integers(-5, 40), st.integers(10, 70)),
    size=st.sampled_from([1, 700, 10**7]),
)
def test_any_layout_gives_what_mcap_gives(tmp_path, monkeypatch, rows, layout, wanted, span, size):
    monkeypatch.setattr(mcap_storage, "STRETCH_BYTES", size)
    file = write_mcap(tmp_path / "a.mcap", {t: (WRENCH, r) for t, r in rows.items()}, **layout)
    with file.open("rb") as stream:
        theirs = [
            (c.topic, m.log_time, m.data) for _, c, m in NonSeekingReader(stream).iter_messages()
        ]
    first, last = span or (0, 60)
    reader = Reader(file)
    ours = list(reader.messages(wanted, span))
    assert sorted(ours) == sorted(m for m in theirs if m[0] in wanted and first <= m[1] <= last)
    assert [m.time_ns for m in ours] == sorted(m.time_ns for m in ours)
    assert (reader.count, reader.truncated) == (len(theirs), False)


@settings(max_examples=24, **SETTINGS)
@given(
    seed=st.integers(0, 2**32),
    layout=layouts,
    storage=st.sampled_from(["mcap", "mcap", "db3", "bag"]),
)
def test_channels_hold_what_rosbags_decodes(tmp_path_factory, seed, layout, storage):
    random, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("bag")
    times = (T0 + np.cumsum(random.integers(1, 2 * MS, 150))).tolist()
    frames = random.choice(["a", "b", "a longer frame"][: 1 + seed % 3], len(times))
    orders = [list(random.permutation(["j1", "j2", "elbow"])) for _ in range(1 + seed % 2)]
    forces = [
        (t, wrench(t - 5, random.normal(size=6), f)) for t, f in zip(times, frames, strict=True)
    ]
    states = [(t, joints(t - 7, orders[t % len(orders)], random.normal(size=3))) for t in times]
    streams = {"/w": (WRENCH, forces), "/j": (message_types.JOINT_STATE, states)}
    if storage == "mcap":
        bag = write_mcap(
            folder / "a.mcap",
            streams,
            **layout | {"use_statistics": True, "index_types": IndexType.ALL, "in_order": True},
        )
    else:
        bag = (
            write_sqlite(folder / "a", streams)
            if storage == "db3"
            else write_ros1(folder / "a.bag", streams, "BZ2")
        )
    ours, theirs = Recording(bag).read_all(), {"w": [], "j": []}
    with AnyReader([bag]) as reader:
        for link, _, data in reader.messages():
            theirs[link.topic[1:]].append(reader.deserialize(data, link.msgtype))
    for name, messages in theirs.items():
        assert ours[name].time_ns.tolist() == [nanoseconds(m.header.stamp) for m in messages]
        assert ours[name].receive_ns.tolist() == times
    vectors = [(m.wrench.force, m.wrench.torque) for m in theirs["w"]]
    assert ours["w"].values.tolist() == [[f.x, f.y, f.z, t.x, t.y, t.z] for f, t in vectors]
    by_name = [dict(zip(ours["j"].names("position"), row, strict=True)) for row in ours["j"].values]
    assert by_name == [dict(zip(m.name, m.position, strict=True)) for m in theirs["j"]]


def indexes(file):
    with file.open("rb") as stream:
        return make_reader(stream).get_summary().chunk_indexes


def test_no_change_to_a_message_index_changes_what_is_read(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", STREAMS, CompressionType.ZSTD, chunk_size=900)
    whole, chunk = file.read_bytes(), indexes(file)[3]
    start = chunk.chunk_start_offset + chunk.chunk_length
    entry = slice(start + 15, start + 31)
    lies = [
        (start + i, bytes([whole[start + i] ^ 1 << i % 8]))
        for i in range(chunk.message_index_length)
    ]
    lies += [(entry.stop, whole[entry]), (entry.start + 8, struct.pack("<Q", 2**64 - 9))]
    for at, lie in lies:
        file.write_bytes(whole[:at] + lie + whole[at + len(lie) :])
        assert list(Reader(file).messages()) == ALL, at - start


@pytest.mark.parametrize("checksum", ["stale", "made to fit"])
def test_no_change_to_a_chunk_index_changes_what_is_read(tmp_path, checksum):
    file = write_mcap(tmp_path / "a.mcap", STREAMS, chunk_size=6000)
    whole, chunk = file.read_bytes(), indexes(file)[2]
    start = whole.rindex(struct.pack("<QQ", chunk.message_start_time, chunk.message_end_time))
    (summary,), span = struct.unpack("<Q", whole[-28:-20]), (ALL[100][1], ALL[140][1])
    for at in range(start - 9, start + 84):
        data = bytearray(whole)
        data[at] ^= 1 << at % 8
        if checksum != "stale":
            data[-12:-8] = struct.pack("<I", zlib.crc32(data[summary:-12]))
        file.write_bytes(data)
        assert list(Reader(file).messages(span=span)) == ALL[100:141], at - start


def test_a_span_and_a_rare_topic_read_only_their_own_chunks(tmp_path, monkeypatch):
    file = write_mcap(
        tmp_path / "a.mcap", STREAMS | {"/rare": (WRENCH, ROWS["/a"][60:61])}, chunk_size=500
    )
    filled, fill = [], RunReader.fill
    monkeypatch.setattr(RunReader, "fill", lambda *given: filled.append(1) or fill(*given))
    reader = Reader(file)
    assert (len(indexes(file)) > 40, len(filled)) == (True, 0)
    assert (len(list(reader.messages(["/rare"]))), len(filled)) == (1, 1)
    assert list(reader.messages(span=(ALL[20][1], ALL[22][1]))) == ALL[20:23]
    assert len(filled) <= 3


def test_a_chunk_head_that_was_not_sampled_is_checked_when_read(tmp_path, monkeypatch):
    monkeypatch.setattr(mcap_summary, "MAX_HEADS_CHECKED", 1)
    file = write_mcap(tmp_path / "a.mcap", STREAMS, chunk_size=900)
    whole, at = file.read_bytes(), indexes(file)[5].chunk_start_offset
    file.write_bytes(whole[:at] + bytes(20) + whole[at + 20 :])
    with pytest.raises(BagError, match=r"damaged head.*recover"):
        list(Reader(file).messages())


def test_a_read_is_compared_with_the_count(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", STREAMS, enable_crcs=False)
    data = bytearray(file.read_bytes())
    data[data.index(ROWS["/a"][50][1]) - 22] = 9  # Its channel, which no checksum guards.
    file.write_bytes(data)
    with pytest.raises(BagError, match="counts 120 messages on /a, but 119"):
        list(Reader(file).messages())


@pytest.mark.parametrize(("gone", "cause"), [(1, "bag_1.mcap is missing"), (2, "80 of its 120")])
def test_a_split_that_is_gone_is_named(tmp_path, gone, cause):
    bag = write_bag(tmp_path / "bag", {"/a": STREAMS["/a"]})
    for split in {0, 1, 2} - {gone}:
        write_mcap(bag / f"bag_{split}.mcap", {"/a": (WRENCH, ROWS["/a"][40 * split :][:40])})
    reader = Reader(bag)
    assert (reader.count, reader.truncated) == (80, True)
    assert cause in reader.shortfall


def test_memory_is_flat_with_length(tmp_path, monkeypatch):
    monkeypatch.setattr(mcap_storage, "STRETCH_BYTES", 200_000)
    peaks, data = [], wrench(T0)
    for count in (6000, 60_000):
        rows = [(T0 + i * MS, data) for i in range(count)]
        recording = Recording(
            write_mcap(tmp_path / "a.mcap", {"/w": (WRENCH, rows)}, chunk_size=50_000)
        )
        recording.read("w", (T0, T0))
        tracemalloc.start()
        assert sum(len(samples) for _, samples in recording.blocks()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_a_chunk_whose_end_is_zeros_gives_its_whole_messages(tmp_path):
    file = write_mcap(tmp_path / "a.mcap", STREAMS, enable_crcs=False)
    whole = file.read_bytes()
    end = whole.index(ALL[100][2]) + 30
    file.write_bytes(whole[:end].ljust(len(whole), b"\0"))
    reader = Reader(file)
    assert (list(reader.messages()), reader.truncated) == (ALL[:100], True)
