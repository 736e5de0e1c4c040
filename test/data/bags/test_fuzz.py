"""A short seeded fuzz run. CONTACT_RIG_FUZZ multiplies its length."""

import io
import os
import random
import struct
from functools import cache

import numpy as np
import pytest
from builders import MS, T0, WRENCH, image, joints, wrench
from hostile import bounded, write_mcap, write_ros1, write_sqlite
from mcap.writer import CompressionType
from PIL import Image

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import encode, header
from contact_rig.messages.wrench_block import encode_block
from contact_rig.rig import message_types, parse_rig
from contact_rig_data.session import Provenance, Session
from contact_rig_sync.clocks import ClockFitter

SCALE = int(os.environ.get("CONTACT_RIG_FUZZ", "1"))
RIG = """name: r
channels:
  wrist: {kind: wrench, topic: /w, rate_hz: 100, clock: device}
  arm: {kind: joints, topic: /j}
  pad: {kind: tactile, topic: /pad}
  scene: {kind: camera, topic: /scene/compressed}
  sound: {kind: audio, topic: /sound}
"""
EDGES = [0, 1, 2**15, 2**31 - 1, 2**31, 2**32 - 1, 2**40, 2**62 - 1, 2**63 - 1, 2**63, 2**64 - 1]


def streams(session):
    """Each topic's type and its messages, in new lists that a test may damage."""
    return {topic: (kind, list(pairs)) for topic, (kind, pairs) in _streams(bool(session)).items()}


@cache
def _streams(session):
    times, noise = [T0 + 10 * i * MS for i in range(60)], np.random.default_rng(0)
    file = io.BytesIO()
    Image.fromarray(noise.integers(0, 255, (8, 8, 3), np.uint8)).save(file, "PNG")
    png = {"format": "png", "data": np.frombuffer(file.getvalue(), np.uint8)}
    pcm = {"sample_rate": 800, "channels": 1, "samples": np.zeros(80, np.float32)}
    makers = {
        "/w": (WRENCH, 1, lambda t: wrench(t, noise.normal(size=6))),
        "/fast": (
            *(message_types.WRENCH_BLOCK, 3),
            lambda t: encode_block(t + MS * np.arange(30), noise.normal(size=(30, 6))),
        ),
        "/j": (message_types.JOINT_STATE, 3, lambda t: joints(t, "ab", noise.normal(size=2))),
        "/pad": (message_types.IMAGE, 3, lambda t: image(t, "16UC1", 2, 2, noise.bytes(8))),
        "/scene/compressed": (
            *(message_types.COMPRESSED_IMAGE, 10),
            lambda t: encode(message_types.COMPRESSED_IMAGE, header=header(t), **png),
        ),
        "/sound": (
            *(message_types.AUDIO_BLOCK, 10),
            lambda t: encode(message_types.AUDIO_BLOCK, header=header(t), **pcm),
        ),
    }
    found = {t: (kind, [(n, make(n)) for n in times[::k]]) for t, (kind, k, make) in makers.items()}
    pieces = ClockFitter("wrist").push(np.array(times), np.array(times))
    own = {
        topics.SESSION: [Session(Provenance("test", "none", software={}), parse_rig(RIG)).encode()],
        topics.CLOCK_MAPS: [piece.encode() for piece in pieces],
        topics.EPISODES: [
            encode_episode_mark(k, 0, t, "lift") for k, t in (("start", T0), ("end", T0 + 500 * MS))
        ],
    }
    return found | {t.name: (t.msgtype, [(T0, m) for m in own[t]]) for t in own if session}


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at, how = rng.randrange(len(data) or 1), rng.randrange(12)
        if how < 4:
            data[at : at + 1] = rng.randbytes(1)
        elif how < 10:
            at, size = at - at % rng.choice([1, 4]), rng.choice([4, 8])
            data[at : at + size] = struct.pack("<Q", rng.choice(EDGES))[:size]
        elif how == 10:
            data[at : at + 64] = bytes(len(data[at : at + 64]))
        else:
            del data[at : at + rng.choice([3, len(data)])]
    return bytes(data)


def survives(cli, bag, run):
    """Each command gives a result, or one message and the status of bad input."""
    for command in ("inspect", "events", "check"):
        with bounded():
            result = cli(command, bag, "--json")
        if result.status == 2:
            assert "error: " in result.err, (command, run)
            return
        assert result.status in ((0, 1) if command == "check" else (0,)), (command, run)
        assert result.json


WRITERS = {
    "plain.mcap": lambda p: write_mcap(p, streams(True), chunk_size=3000, enable_crcs=False),
    "loose.mcap": lambda p: write_mcap(p, streams(False), use_chunking=False),
    "zstd.mcap": lambda p: write_mcap(p, streams(False), CompressionType.ZSTD, enable_crcs=False),
    "lz4.mcap": lambda p: write_mcap(p, streams(False), CompressionType.LZ4, enable_crcs=False),
    "sqlite.db3": lambda p: write_sqlite(p.with_suffix(""), streams(False)),
    "plain.bag": lambda p: write_ros1(p, streams(False)),
    "lz4.bag": lambda p: write_ros1(p, streams(False), "LZ4"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_files(cli, tmp_path, name):
    bag = WRITERS[name](tmp_path / name)
    whole = bag.read_bytes()
    assert cli("inspect", bag, "--json").json["messages"] >= 106
    for run in range(5 * SCALE):
        bag.write_bytes(mutated(whole, random.Random(run)))
        survives(cli, bag, run)


@pytest.mark.parametrize("session", [False, True])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_messages_and_absurd_times(cli, tmp_path, session):
    assert cli("check", write_mcap(tmp_path / "a.mcap", streams(session))).status < 2
    for run in range(10 * SCALE):
        rng, found = random.Random(run), streams(session)
        pairs = found[rng.choice(list(found))][1]
        for row in rng.choices(range(len(pairs)), k=rng.choice([1, 1, 20])):
            time_ns, data = pairs[row]
            pairs[row] = (
                (rng.choice(EDGES), data) if run % 4 == 0 else (time_ns, mutated(data, rng))
            )
        survives(cli, write_mcap(tmp_path / "a.mcap", found), run)


def test_absurd_stamps_and_clock_mappings(cli, tmp_path):
    seconds = [-(2**31), -1, 0, 1, 1_760_003_600, 1_860_000_000, 2**31 - 1]
    numbers = [struct.pack("<d", x) for x in (np.nan, np.inf, -1.0, 1e300)]
    numbers += [struct.pack("<Q", edge) for edge in EDGES]
    for run in range(9 * SCALE):
        rng, found = random.Random(run), streams(run % 3)
        topic = rng.choice([topic for topic in found if topic != topics.SESSION.name])
        pairs = found[topic][1]
        for row in rng.choices(range(len(pairs)), k=rng.choice([1, 3, 200])):
            time_ns, data = pairs[row]
            at, value = 4, struct.pack("<iI", rng.choice(seconds), rng.choice([0, 2**32 - 1]))
            if topic == topics.CLOCK_MAPS.name:
                at, value = len(data) - 8 * rng.randint(1, 6), rng.choice(numbers)
            pairs[row] = time_ns, data[:at] + value + data[at + 8 :]
        survives(cli, write_mcap(tmp_path / "a.mcap", found), run)


def test_damaged_definitions(cli, tmp_path):
    types = ["string", "uint8[]", "float64[3]", "bool", "uint64", "float32", "string[]", "time"]
    for run in range(10 * SCALE):
        rng, found = random.Random(run), streams(run % 2)
        topic = rng.choice(list(found))
        msgtype, pairs = found[topic]
        lines = Schema.standard(msgtype).text.splitlines()
        row = rng.randrange(len(lines))
        kind, _, name = lines[row].partition(" ")
        damaged = mutated(lines[row].encode(), rng).decode("latin-1")
        changes = [f"{rng.choice(types)} {name}"] * 3 + [f"{kind}[] {name}", f"{kind} other", ""]
        lines[row] = rng.choice([*changes, damaged])
        found[topic] = Schema(msgtype, "\n".join(lines)), pairs
        survives(cli, write_mcap(tmp_path / "a.mcap", found), run)
