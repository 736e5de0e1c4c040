"""Whether a planted fault reaches a default export as valid, and whether a clean episode is lost.

./rig run python benchmarks/faults.py [--sessions N] [--first SEED] [--jobs N]

Each simulated session has one episode, with two cameras. It is exported as it is, and then with
one fault at a random time and of a random length. The kinds of fault take turns. A fault has got
through if a valid sample of a window, or a valid frame, rests on a sample that was spoilt.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from planted_faults import FAULTS, planted

from contact_rig import topics
from contact_rig.samples import Times
from contact_rig.units import FOREVER_NS, MILLISECOND, SECOND, from_s
from contact_rig_bringup.sim import SimSettings
from contact_rig_bringup.sim import write_session as simulate
from contact_rig_bringup.sim.settings import HANDLING_SCENARIOS
from contact_rig_cli.output import print_table
from contact_rig_data.export.errors import NoEpisodeError
from contact_rig_data.export.run import export
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

OUTCOMES = ("left out", "masked", "got through")


def _export_refusal(session: Path, out: Path) -> str:
    """Export a session. Return an empty string if its episode was kept, and otherwise why not."""
    try:
        export([session], out)
    except NoEpisodeError as error:
        return str(error)
    return ""


def _gets_through(dataset: Path, channel: str, spoilt_ns: Times, period_ns: float) -> bool:
    """Return whether a frame or window sample that is marked valid lies on a spoilt sample."""
    (file,) = (dataset / "data").rglob("*.parquet")
    table = pq.read_table(file)
    valid_ns = table["time_ns"].to_numpy()[table[f"valid.{channel}"].to_numpy()]
    if f"window_valid.{channel}" in table.column_names:
        times = np.array(table[f"window_time_ns.{channel}"].to_pylist())
        valid_ns = np.append(
            valid_ns, times[np.array(table[f"window_valid.{channel}"].to_pylist())]
        )
    places = np.clip(spoilt_ns.searchsorted(valid_ns), 1, len(spoilt_ns)) - 1
    following = np.minimum(places + 1, len(spoilt_ns) - 1)
    nearest_ns = np.minimum(abs(spoilt_ns[places] - valid_ns), abs(spoilt_ns[following] - valid_ns))
    return bool((nearest_ns < 0.4 * period_ns).any())


def trial(seed: int) -> tuple[str, str, str]:
    """Export one simulated session as it is, and then with a fault.

    Returns:
        Why the clean session lost its episode (empty if it did not), the fault's name, and which
        of ``OUTCOMES`` the fault had.
    """
    random = np.random.default_rng(seed)
    name = list(FAULTS)[seed % len(FAULTS)]
    fault = FAULTS[name]
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        folder = Path(scratch)
        os.environ["XDG_CACHE_HOME"] = scratch
        settings = SimSettings(
            seed=seed, episodes=1, scenario=HANDLING_SCENARIOS[seed % len(HANDLING_SCENARIOS)]
        )
        rig_text = simulate(folder / "clean", settings).rig_text
        lost = _export_refusal(folder / "clean", folder / "clean_set")
        recording = Recording(folder / "clean")
        (episode,) = recording.episodes()
        span = (0, FOREVER_NS)
        if fault.most_s:
            length_ns = from_s(random.uniform(fault.least_s, fault.most_s))
            latest_ns = episode.end_ns - length_ns - 100 * MILLISECOND
            start_ns = int(random.integers(episode.start_ns + SECOND, latest_ns))
            span = (start_ns, start_ns + length_ns)
        spoilt_ns: list[int] = []
        messages = planted(recording, fault, span, spoilt_ns)
        others = (message for message in messages if message.topic != topics.SESSION.name)
        declared = [
            topics.Topic(topic, info.schema.msgtype)
            for topic, info in recording.reader.topics.items()
            if topic != topics.SESSION.name
        ]
        write_session(folder / "spoilt", rig_text, declared, others, "simulation")
        if _export_refusal(folder / "spoilt", folder / "spoilt_set"):
            return lost, name, "left out"
        period_ns = SECOND / (recording.rig.channels[fault.channel].rate_hz or 1)
        through = _gets_through(folder / "spoilt_set", fault.channel, np.sort(spoilt_ns), period_ns)
        return lost, name, "got through" if through or not fault.most_s else "masked"


def main() -> None:
    """Run a trial for each seed, and print the outcomes by kind of fault."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.sessions)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    lost_count = 0
    with ProcessPoolExecutor(args.jobs) as pool:
        for seed, (lost, name, outcome) in zip(seeds, pool.map(trial, seeds), strict=True):
            print(f"seed {seed}, {name}: {outcome}", flush=True)
            counts[name][outcome] += 1
            if lost:
                lost_count += 1
                print(f"The clean session lost its episode. {lost}", flush=True)
    rows = [[name, *(found[each] for each in OUTCOMES)] for name, found in counts.items()]
    print_table(["fault", *OUTCOMES], rows)
    through = sum(found["got through"] for found in counts.values())
    print(f"{through} of {args.sessions} faults got through (target: 0).")
    print(f"{lost_count} of {args.sessions} clean sessions lost their episode (target: 0).")


if __name__ == "__main__":
    main()
