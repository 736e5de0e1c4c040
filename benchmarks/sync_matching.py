"""The aligner beside message_filters on one synthetic input, with no transport and no decoding.

./rig run python benchmarks/sync_matching.py
"""

import time
from itertools import pairwise
from typing import Any

import numpy as np
from stock_filter import QUEUE, MessageFilters

from contact_rig.errors import exit_status_of
from contact_rig.rig import parse_rig
from contact_rig.samples import Samples
from contact_rig.units import FOREVER_NS, SECOND
from contact_rig_cli.output import print_table
from contact_rig_sync.align import Aligner

RIG = parse_rig("""
name: benchmark
channels:
  wrist: {kind: wrench, topic: /w, rate_hz: 1000, latency_ms: 2}
  arm: {kind: joints, topic: /j, rate_hz: 500, latency_ms: 4}
  pad: {kind: tactile, topic: /p, rate_hz: 400, latency_ms: 9}
  scene: {kind: camera, topic: /s, rate_hz: 30, latency_ms: 45}
""")
# How many numbers a sample of each channel has.
WIDTHS = {"wrist": 6, "arm": 18, "pad": 48, "scene": 0}
FAST = ("wrist", "arm", "pad")
SECONDS = 10  # The length of the input.
ROUNDS = 3  # How often each is timed. The least time counts.
Result = tuple[float, int, int]  # CPU seconds, frames, fast samples in those frames.


def make_streams() -> dict[str, Samples]:
    """Return random samples for each channel, at its rate and with its latency."""
    random = np.random.default_rng(0)
    streams = {}
    for name, channel in RIG.channels.items():
        assert channel.rate_hz
        count = round(SECONDS * channel.rate_hz)
        seconds = (np.arange(count) + random.random()) / channel.rate_hz
        times = 1000 * SECOND + (seconds * SECOND + random.normal(0, 3e4, count)).astype(np.int64)
        stamps = times + channel.latency_ns
        columns = [f"x.{i}" for i in range(WIDTHS[name])]
        values = random.normal(size=(count, len(columns)))
        streams[name] = Samples(times, stamps, stamps + 200_000, values, tuple(columns))
    return streams


def run_aligner(streams: dict[str, Samples]) -> Result:
    """Time our aligner. Blocks are cut as the node cuts them: at each image."""
    wakes = [0, *streams["scene"].receive_ns.tolist(), FOREVER_NS]
    rounds = []
    for span in pairwise(wakes):
        cuts = {n: np.searchsorted(s.receive_ns, span, side="right") for n, s in streams.items()}
        rounds.append((span[1], [(n, streams[n][slice(*cut)]) for n, cut in cuts.items()]))
    aligner = Aligner(RIG)
    frames = []
    began_s = time.process_time()
    for now_ns, blocks in rounds:
        for name, block in blocks:
            aligner.push(name, block)
        frames += aligner.advance(now_ns)
    cost = time.process_time() - began_s
    carried = sum(len(frame.channels[name].sample_times_ns) for frame in frames for name in FAST)
    return cost, sum(not frame.missing for frame in frames), carried


def run_stock(streams: dict[str, Samples], library: MessageFilters, queue: int) -> Result:
    """Time message_filters, which gets one message at a time in the order of arrival."""
    sets: list[Any] = []
    inputs = library.inputs(RIG, lambda *messages: sets.append(messages), queue)
    rows = sorted(
        (receive_ns, name, time_ns)
        for name, s in streams.items()
        for receive_ns, time_ns in zip(s.receive_ns.tolist(), s.time_ns.tolist(), strict=True)
    )
    calls = [(inputs[name].signalMessage, library.stamped(time_ns)) for _, name, time_ns in rows]
    began_s = time.process_time()
    for signal, message in calls:
        signal(message)
    return time.process_time() - began_s, len(sets), len(sets) * len(FAST)


def main() -> None:
    """Time both on the same input, and print what each keeps and costs."""
    library = MessageFilters()
    streams = make_streams()
    total = sum(map(len, streams.values()))
    fast = sum(len(streams[name]) for name in FAST)
    results = {"contact_rig": min(run_aligner(streams) for _ in range(ROUNDS))}
    for queue in (10, QUEUE // 2, QUEUE):
        runs = (run_stock(streams, library, queue) for _ in range(ROUNDS))
        results[f"message_filters, queue {queue}"] = min(runs)
    print(f"{library.name}, fed corrected stamps; {total} messages; best of {ROUNDS}\n")
    ours = results["contact_rig"][0]
    print_table(
        ["", f"frames of {len(streams['scene'])}", "fast samples %", "us per message", "ratio"],
        [
            [
                name,
                frames,
                f"{100 * kept / fast:.1f}",
                f"{1e6 * cost / total:.1f}",
                f"{cost / ours:.1f}",
            ]
            for name, (cost, frames, kept) in results.items()
        ],
    )


if __name__ == "__main__":
    raise SystemExit(exit_status_of(main))
