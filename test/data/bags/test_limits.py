"""Files that are made to take all memory or time, or to run code."""

import bz2
import io
import sqlite3
import struct
from contextlib import closing, suppress

import numpy as np
import pytest
import zstandard
from builders import MS, T0, WRENCH, image, joints, press_bag, wrench
from hostile import bounded, write_mcap, write_ros1, write_sqlite
from PIL import Image

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.compressed import decompress
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import SEPARATOR
from contact_rig.rig import message_types
from contact_rig_data.bags import Reader, ros1_storage, unpacking

ROWS = [(T0 + i * MS, wrench(T0 + i * MS)) for i in range(20)]
MAGIC, FOOTER = b"\x89MCAP0\r\n", struct.pack("<BQ20x", 2, 20)


@pytest.fixture
def refused(cli):
    def run(bag, cause, *more):
        for command in ("inspect", "events", "check"):
            with bounded(cpu_s=20, memory=700 << 20):
                result = cli(command, bag, *more)
            assert (result.status, cause in result.err) == (2, True), (command, result.err)

    return run


def zeros(mebibytes):
    return zstandard.compress(bytes(1 << 20)) * mebibytes


def chunk_file(path, stored, size):
    body = struct.pack("<QQQII4sQ", 0, 0, size, 0, 4, b"zstd", len(stored)) + stored
    path.write_bytes(MAGIC + struct.pack("<BQ", 6, len(body)) + body + FOOTER + MAGIC)
    return path


@pytest.mark.parametrize(
    ("size", "cause"),
    [(4 << 30, "limit of 256 MiB"), (2**64 - 1, "limit of 256 MiB"), (16 << 20, "broken records")],
)
def test_a_chunk_that_is_a_bomb(refused, tmp_path, size, cause):
    refused(chunk_file(tmp_path / "a.mcap", zeros(4096), size), cause)


def test_a_chunk_of_absurdly_many_messages(refused, tmp_path):
    records = struct.pack("<BQ22x", 5, 22) * 1_000_000
    refused(chunk_file(tmp_path / "a.mcap", zstandard.compress(records), len(records)), "many")


def test_a_file_that_is_a_bomb(refused, tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_RECORD_BYTES", 1 << 20)
    (tmp_path / "a.mcap.zstd").write_bytes(zeros(300))
    refused(tmp_path / "a.mcap.zstd", "1000 times")


def test_a_message_that_is_a_bomb(refused, tmp_path):
    bomb = zstandard.FRAME_HEADER + struct.pack("<BQ", 0xE0, 1 << 40) + bytes(8)
    refused(write_mcap(tmp_path / "a.mcap", {"/w": (WRENCH, [(T0, bomb)])}), "limit of 256 MiB")


def test_a_ros1_chunk_that_is_a_bomb(refused, tmp_path, monkeypatch):
    monkeypatch.setattr(ros1_storage, "MAX_RECORD_BYTES", 1 << 20)
    monkeypatch.setattr("contact_rig_data.bags.limits.MAX_RECORD_BYTES", 1 << 20)
    file = write_ros1(tmp_path / "a.bag", {"/w": (WRENCH, ROWS)}, "BZ2")
    whole, bomb = file.read_bytes(), bz2.compress(bytes(2 << 20))
    at = whole.index(b"BZh")
    file.write_bytes(whole[:at] + bomb + whole[at + len(bomb) :])
    refused(file, "more than the limit")


def test_an_image_that_is_a_bomb():
    file = io.BytesIO()
    Image.new("1", (8000, 8000)).save(file, "PNG")
    with pytest.raises(ChannelError, match="8000 x 8000"):
        decompress("png", file.getvalue())


def test_an_image_of_no_width_and_any_height(cli, tmp_path):
    data = image(T0, "16UC1", 2**32 - 1, 0, b"")
    (tmp_path / "rig.yaml").write_text("name: r\nchannels: {pad: {kind: tactile, topic: /p}}")
    bag = write_mcap(tmp_path / "a.mcap", {"/p": (message_types.IMAGE, [(T0, data)])})
    with bounded():
        result = cli("inspect", bag, "--rig", tmp_path / "rig.yaml", "--json")
    assert result.json["channels"]["pad"]["malformed"] == 1


def test_joints_that_never_stop_changing_names(refused, tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "name: r\nchannels: {arm: {kind: external_torque, topic: /j}}"
    )
    rows = [
        (T0 + i, joints(T0, [f"j{i}_{k}" for k in range(300)], effort=np.ones(300)))
        for i in range(40)
    ]
    rows += [(T0 + 99, joints(T0, []))] * 20_000
    bag = write_mcap(tmp_path / "a.mcap", {"/j": (message_types.JOINT_STATE, rows)})
    refused(bag, "too many", "--rig", tmp_path / "rig.yaml")


def test_a_receive_time_past_the_limit(refused, tmp_path):
    refused(write_mcap(tmp_path / "a.mcap", {"/w": (WRENCH, [(2**63, ROWS[0][1])])}), "2116")


def nested(depth, width):
    parts = [
        f"MSG: p/T{i}\n" + "".join(f"T{i + 1} f{k}\n" for k in range(width)) for i in range(depth)
    ]
    return "p/T0 a\n" + "".join(SEPARATOR + part for part in parts)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("geometry_msgs/WrenchStamped inner", "holds itself"),
        (nested(25, 10), "20000 fields"),
        (nested(500, 1), "nested"),
        ("string[2000000000] a", "20000 fields"),
        ("float64[99999999999999999999] a", "length"),
        ("float64 a\n" * 30_000, "longer than"),
        ("\0 = [", "not valid"),
    ],
    ids=["recursive", "laughs", "deep", "unrolled", "huge", "long", "junk"],
)
def test_hostile_definitions(cli, refused, tmp_path, text, cause):
    bag = write_mcap(tmp_path / "a.mcap", {"/w": (Schema(WRENCH, text), ROWS)})
    (tmp_path / "rig.yaml").write_text("name: r\nchannels: {w: {kind: wrench, topic: /w}}")
    refused(bag, cause, "--rig", tmp_path / "rig.yaml")
    assert cause in cli("inspect", bag, "--json").json["channels"]["w"]["notes"][0]


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("p/msg/T(print('ran'))", "float64 a", "ros2msg"),
        ("p/msg/T", "string A=\"\"\"');print('ran')#\nfloat64 a", "ros2msg"),
        ("p/msg/T", "module p { module msg { struct T { double a[print]; }; }; };", "ros2idl"),
    ],
)
def test_a_definition_is_never_run(capsys, name, text, language):
    with suppress(ChannelError):
        assert Schema(name, text, language).decode(b"\0\1" + bytes(10)).a == 0
    assert capsys.readouterr().out == ""


def test_an_idl_definition_decodes():
    text = '#include "x.idl"\nmodule p { module msg { struct T { double a[2]; }; }; };'
    schema = Schema("p/msg/T", f"{SEPARATOR}IDL: p/msg/T\n{text}", "ros2idl")
    assert schema.decode(b"\0\1\0\0" + struct.pack("<2d", 1, 2)).a.tolist() == [1, 2]


def test_our_own_topics_with_other_fields(refused, tmp_path):
    other = Schema(topics.SESSION.msgtype, "int32 data"), [(T0, b"\0\1\0\0\0\0\0\0")]
    refused(write_mcap(tmp_path / "a.mcap", {topics.SESSION.name: other}), "usual field 'data'")


def test_an_sqlite_view_that_never_ends(refused, tmp_path):
    file = write_sqlite(tmp_path / "a", {"/w": (WRENCH, ROWS)})
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "DROP TABLE messages; CREATE VIEW messages AS WITH RECURSIVE n(i) AS (SELECT 1 UNION "
            "ALL SELECT i + 1 FROM n) SELECT i id, 1 topic_id, i timestamp, x'00' data FROM n"
        )
    refused(file, "is computed")


LAUGHS = "".join(f"  a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(30))


@pytest.mark.parametrize(
    "body",
    [
        f"  a0: &a0 [x]\n{LAUGHS}  relative_file_paths: [*a30]\n",
        "  relative_file_paths: " + "[" * 100_000,
        "  relative_file_paths: [../../other.mcap, /etc/hostname, 7, {a: b}]\n",
        "  relative_file_paths: 7\n  message_count: " + "9" * 10_000,
        "  message_count: !!python/object/apply:builtins.print [ran]\n",
        "  message_count: \udcff\0",
        "  x: y\n" * 500_000,
    ],
    ids=["laughs", "deep", "paths", "numbers", "tag", "bytes", "long"],
)
def test_hostile_metadata_is_passed_over(tmp_path, capsys, body):
    bag = press_bag(tmp_path / "bag", seconds=0.1)
    text = f"rosbag2_bagfile_information:\n{body}"
    (bag / "metadata.yaml").write_text(text, "utf-8", "surrogateescape")
    with bounded(cpu_s=10):
        reader = Reader(bag)
    assert (reader.count, reader.truncated, capsys.readouterr().out) == (50, False, "")
