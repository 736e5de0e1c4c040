"""Event proposals on the simulated rig: accuracy, free motion and cost.

python benchmarks/events_simulated.py episodes [--cache DIR] [--tuned] [--shape capsule]
python benchmarks/events_simulated.py free [--minutes 60]
python benchmarks/events_simulated.py cost
"""

import argparse
import pickle
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, pairwise
from pathlib import Path
from typing import cast

import numpy as np
from events_baseline import best_threshold

from contact_rig.events import Event
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.rig import Rig
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig_bringup.sim import SHAPES, SimSettings, Simulation, write_session
from contact_rig_bringup.sim.settings import HANDLING_SCENARIOS
from contact_rig_cli.reports import print_scores
from contact_rig_data.recording import Recording
from contact_rig_events import ContactState, Proposer, pool, propose, score
from contact_rig_sync.clocks.timeline import RigTimeline

# The detectors were developed on seeds under 100, on TUNED, at 0.5, 1 and 2 times the noise.
TUNED = ("wood", "steel", "foam")
HELD_OUT = ("plastic", "glass", "rubber")
# The multiples of the usual noise that are scored. None of them was used in development.
NOISES = (0.7, 1.4, 2.5, 0.35)
# The episodes in one simulation.
PER_RUN = 5

Block = tuple[str, Samples]
Simulated = tuple[SimSettings, Rig, list[Block], list[Event]]


def decoded_blocks(run: Simulation) -> Iterator[Block]:
    """Yield the blocks of a simulation, decoded and placed in time as a bag's would be."""
    types = {topic.name: topic.msgtype for topic in run.topics}
    timeline = RigTimeline(run.rig, fit=run.rig.channels)
    decoders = {}
    for name in Proposer(run.rig).channels:
        channel = run.rig.channels[name]
        msgtype = types[channel.topic]
        decoders[channel.topic] = name, Decoder(name, channel, Schema.standard(msgtype))
    messages = run.messages()
    while batch := list(islice(messages, 8192)):
        for topic, (name, decoder) in decoders.items():
            if own := [(m.data, m.time_ns) for m in batch if m.topic == topic]:
                samples = decoder.decode([data for data, _ in own], [time for _, time in own])
                yield name, timeline.place(name, samples, final=True)


def simulate(
    index: int, materials: tuple[str, ...], shape: str | None, cache: Path | None
) -> Simulated:
    """Simulate one run, or load it from the cache. Return its settings, rig, blocks and truth."""
    settings = SimSettings(
        seed=5000 + index,
        episodes=PER_RUN,
        scenario=[
            HANDLING_SCENARIOS[(index * PER_RUN + i) % len(HANDLING_SCENARIOS)]
            for i in range(PER_RUN)
        ],
        material=materials[(index + index // 6) % 3],
        shape=shape or SHAPES[(index // 3 + index // 9) % 3],
        noise_scale=NOISES[(index + index // 12) % 4],
        cameras=False,
    )
    path = cache and cache / f"{settings.material}_{settings.shape}_{settings.seed}.pickle"
    if path and path.exists():
        return cast(Simulated, pickle.loads(path.read_bytes()))
    run = Simulation(settings)
    blocks = list(decoded_blocks(run))
    result = settings, run.rig, blocks, run.truth
    if path:
        cast(Path, cache).mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(result))
    return result


def pad_signals(blocks: Iterable[Block]) -> tuple[Times, Floats, Floats]:
    """Return the left pad's times, its normal force, and its ratio of shear to normal force."""
    pad = concatenate([samples for name, samples in blocks if name == "left_tip"])
    net = pad.values.reshape(len(pad), 3, -1).sum(axis=2)
    net -= net[:100].mean(axis=0)
    ratio = np.hypot(net[:, 1], net[:, 2]) / np.maximum(net[:, 0], 0.3)
    return pad.time_ns, net[:, 0], np.convolve(ratio, np.ones(8) / 8)[: len(ratio)]


def episodes(args: argparse.Namespace) -> None:
    """Score the proposals by material and by noise, and then the best fixed thresholds."""
    scores = defaultdict(list)
    loads = []
    ratios = []
    for index in range(args.episodes // PER_RUN):
        settings, rig, blocks, truth = simulate(
            index, TUNED if args.tuned else HELD_OUT, args.shape, args.cache
        )
        result = score(propose(rig, blocks), truth)
        for group in ("all", cast(str, settings.material), f"noise x {settings.noise_scale}"):
            scores[group].append(result)
        times, normal, ratio = pad_signals(blocks)
        loads.append((times, normal, truth))
        ratios.append((times, ratio, truth))
    for group in sorted(scores):
        print(f"\n{group}: {len(scores[group]) * PER_RUN} episodes")
        print_scores(pool(scores[group]))
    print("\nthe best fixed thresholds on a pad's load, and on its ratio of shear to load")
    print_scores(best_threshold(loads) | best_threshold(ratios, ("slip", None), 80))


def free(args: argparse.Namespace) -> None:
    """Count the false events while a heavy tool moves and touches nothing."""
    settings = SimSettings(
        seed=2000, episodes=args.minutes, scenario="free_motion", free_motion_s=60, cameras=False,
        tool_mass_kg=2.0, wrench_drift_n_per_min=0.8, noise_scale=1.4,
    )  # fmt: skip
    run = Simulation(settings)
    events = propose(run.rig, decoded_blocks(run))
    print(f"{len(events)} false event(s) in {args.minutes} minutes", *events, sep="\n")


def least_cpu_s(work: Callable[..., object]) -> float:
    """Return the least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def sliced(channels: Mapping[str, Samples], step_ns: int) -> list[Block]:
    """Cut the samples into the blocks that a node would push if it woke every ``step_ns``."""
    first = min(samples.receive_ns[0] for samples in channels.values())
    blocks = []
    for name, samples in channels.items():
        wakes = (samples.receive_ns - first) // step_ns
        cuts = [0, *(np.flatnonzero(np.diff(wakes)) + 1), len(samples)]
        blocks += [(wakes[a], name, samples[a:b]) for a, b in pairwise(cuts)]
    return [block[1:] for block in sorted(blocks, key=lambda block: block[0])]


def propose_as_node(rig: Rig, blocks: Iterable[Block]) -> None:
    """Do the event node's work on the blocks, up to encoding what it would publish."""
    proposer = Proposer(rig)
    for name, samples in blocks:
        for item in (*proposer.push(name, samples), *proposer.take_states()):
            cast("Event | ContactState", item).encode()


def cost(_: argparse.Namespace) -> None:
    """Print the CPU time of proposing, offline and in the small blocks of a live node."""
    with tempfile.TemporaryDirectory() as folder:
        write_session(Path(folder) / "s", SimSettings(seed=3000, episodes=6, cameras=False))
        recording = Recording(Path(folder) / "s")
        rig = recording.rig
        names = Proposer(rig).channels
        seconds = np.diff(cast(tuple[int, int], recording.reader.span))[0] / 1e9
        reading = least_cpu_s(lambda: list(recording.blocks(names)))
        blocks = list(recording.blocks(names))
        channels = recording.read_all(names)
    proposing = least_cpu_s(lambda: propose(rig, blocks))
    print(f"offline: {seconds / proposing:.0f} x real time", end="; ")
    print(f"with reading the bag, {seconds / (proposing + reading):.0f} x")
    for step_ms in (5, 10):
        small = sliced(channels, step_ms * 10**6)
        share = least_cpu_s(lambda small=small: propose_as_node(rig, small)) / seconds
        print(f"pushed every {step_ms} ms: {share:.1%} of a core")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("episodes", "free", "cost"))
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--tuned", action="store_true", help=f"use {', '.join(TUNED)}")
    parser.add_argument("--shape", help="one shape only; capsule had no part in development")
    parser.add_argument(
        "--cache", type=Path, help="a folder of your own, to keep the simulations in"
    )
    parser.add_argument("--minutes", type=int, default=60)
    arguments = parser.parse_args()
    {"episodes": episodes, "free": free, "cost": cost}[arguments.what](arguments)
