"""Reading bags, beside rosbags and rerun-sdk. The bags are synthetic, and in the page cache.

./rig run python benchmarks/reading.py [numpy] [inspect] [long]

rerun-sdk (requirements/benchmarks.in) is left out where it is not installed. "long" writes 3 GB.
"""

import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import reading_peers as peers
from reading_bags import CAMERAS, START_NS, messages, write_mcap, write_sqlite
from reading_peers import JOINTS, WRENCH

from contact_rig.rig import Channel, Rig
from contact_rig.units import SECOND
from contact_rig_cli.output import format_number, print_table
from contact_rig_data.recording import Recording

NUMERIC = {"wrist": Channel("wrench", WRENCH), "arm": Channel("joints", JOINTS)}
# How often each way is timed. The least time counts.
ROUNDS = 5
# VmHWM starts anew with the program, where getrusage's peak is inherited from this process.
READ_BLOCKS = """import re, sys
from contact_rig_data.recording import Recording
for _ in Recording(sys.argv[1]).blocks(): pass
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""


def cpu_s(work: Callable[[], Any]) -> float:
    """Return the CPU time that ``work`` takes in all of this process's threads and children."""

    def now() -> float:
        return time.process_time() + sum(os.times()[2:4])

    start = now()
    work()
    return now() - start


def least_cpu_s(ways: Mapping[str, Callable[[], Any]], rounds: int = ROUNDS) -> dict[str, float]:
    """Return the least CPU time of each way. They take turns, so that a busy spell hits all."""
    times = np.array([[cpu_s(way) for way in ways.values()] for _ in range(rounds)])
    return dict(zip(ways, times.min(axis=0).tolist(), strict=True))


def run_python(*words: object) -> str:
    """Run Python with the given arguments, and return what it prints."""
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def ours(bag: Path) -> peers.Arrays:
    """Read the wrenches and the joints with contact_rig."""
    channels = Recording(bag, Rig("bench", NUMERIC)).read_all()
    return channels["wrist"].values, channels["arm"].values


def with_zlib(bag: Path) -> peers.Arrays:
    """Read as ``ours`` does but with zlib's checksum, to show what zlib-ng saves."""
    with patch("contact_rig_data.bags.mcap_chunks.crc32", zlib.crc32):
        return ours(bag)


def to_numpy(folder: Path) -> None:
    """Check that every way reads the same numbers, and print how fast each is."""
    bag = write_mcap(folder / "mixed.mcap", messages(120, (640, 480)))
    ways: dict[str, Callable[[], Any]] = {"contact_rig": partial(ours, bag)}
    ways["contact_rig, with zlib's checksum"] = partial(with_zlib, bag)
    ways["rosbags"] = partial(peers.with_rosbags, bag)
    if find_spec("rerun"):
        os.environ["XDG_CONFIG_HOME"] = str(folder)
        os.environ["XDG_DATA_HOME"] = str(folder)
        run_python("-m", "rerun", "analytics", "disable")
        ways["rerun-sdk"] = partial(peers.with_rerun, bag)
        ways["rerun-sdk, reflection only"] = partial(peers.with_rerun, bag, ["ros2_reflection"])
    expected = ours(bag)
    for way in ways.values():
        for got, wanted in zip(way(), expected, strict=True):
            np.testing.assert_array_equal(got[got[:, 0].argsort()], wanted[wanted[:, 0].argsort()])
    ways["decompress and copy"] = partial(peers.decompress_and_copy, bag, peers.chunks_of(bag))
    count = sum(map(len, expected))
    times = least_cpu_s(ways)
    print(f"\n{count} wrench and joint messages to numpy, from a zstd MCAP with two VGA cameras")
    rows = [
        (name, format_number(count / s, 0, 1000), format_number(s / times["contact_rig"], 2))
        for name, s in times.items()
    ]
    print_table(("", "thousands per CPU-second", "time against ours"), rows)


def inspect(folder: Path) -> None:
    """Print the CPU time of ``contact-rig inspect``, beside that of decoding with rosbags."""
    bags = {
        "MCAP": write_mcap(folder / "wrench.mcap", messages(600, None)),
        "SQLite": write_sqlite(folder / "wrench", messages(600, None)),
    }
    # Both sides run from cached bytecode, as after an install. The first round writes it.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder)
    rows = []
    for name, bag in bags.items():
        own = partial(run_python, "-m", "contact_rig_cli", "inspect", bag, "--json")
        times = least_cpu_s({"ours": own, "theirs": partial(run_python, peers.__file__, bag)}, 4)
        assert '"messages": 600000' in own()
        ratio = times["theirs"] / times["ours"]
        rows.append(
            (
                name,
                format_number(times["ours"], 2),
                format_number(times["theirs"], 2),
                format_number(ratio),
            )
        )
    print("\nTen minutes of a 1 kHz wrench, CPU-seconds of the whole process")
    print_table(("", "inspect", "decoding with rosbags", "ratio"), rows)


def long_recording(folder: Path) -> None:
    """Print the time to open and to seek, and the peak memory, for a short and a long bag."""
    cameras = {f"camera_{i}": Channel("camera", topic) for i, topic in enumerate(CAMERAS)}
    rig = Rig("bench", NUMERIC | cameras | {"wrist": Channel("wrench", WRENCH, clock="device")})
    rows = []
    for seconds in (360, 3600):
        bag = write_mcap(folder / "long.mcap", messages(seconds, (256, 192), True), SECOND // 5)
        start_s = time.perf_counter()
        recording = Recording(bag, rig)
        recording.episodes()
        recording.read_all(span=(START_NS, START_NS + SECOND))
        open_s = time.perf_counter() - start_s
        targets_ns = START_NS + np.random.default_rng(0).integers(seconds * SECOND, size=50)
        seeks_ms = []
        for at_ns in targets_ns.tolist():
            start_s = time.perf_counter()
            recording.read_all(span=(at_ns, at_ns + SECOND))
            seeks_ms.append(1000 * (time.perf_counter() - start_s))
        peak_mb = int(run_python("-c", READ_BLOCKS, bag)) / 1000
        figures = (
            bag.stat().st_size / 1e6,
            open_s * 1000,
            np.median(seeks_ms),
            max(seeks_ms),
            peak_mb,
        )
        rows.append((seconds // 60, *(format_number(float(figure), 0) for figure in figures)))
    print("\nA recording with a device clock: open and show, read any second, and read all blocks")
    print_table(("minutes", "MB", "open ms", "seek ms", "worst seek ms", "peak MB"), rows)


if __name__ == "__main__":
    PARTS = {"numpy": to_numpy, "inspect": inspect, "long": long_recording}
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
