"""How well the alignment measurement of check names a shifted channel, on simulated handling.

python benchmarks/latency_check.py [--seeds N] [--shifts N] [--cache DIR]
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from latency_sessions import session, work_settings

from contact_rig.rig import KINDS, Rig
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_cli.output import print_table
from contact_rig_sync.latency.alignment import ChannelAlignment, alignment_from_survey
from contact_rig_sync.latency.excerpt import Excerpt
from contact_rig_sync.latency.survey import survey_excerpt


def verdicts(
    rig: Rig, excerpt: Excerpt, name: str | None = None, shift_ms: float = 0.0
) -> dict[str, ChannelAlignment]:
    """The alignment of each channel, with the stamps of ``name`` made late."""
    seconds = {n: s + (n == name) * shift_ms / 1e3 for n, s in excerpt.seconds.items()}
    return alignment_from_survey(
        rig, survey_excerpt(rig, replace(excerpt, seconds=seconds))
    ).channels


def trials(seed: int, rig: Rig, victims: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    """Shifts of 1.5 times the tolerance, early or late, and now and then a large one."""
    random = np.random.default_rng(seed)
    for name in victims:
        yield name, name, random.choice([-1, 1]) * 1.5 * rig.tolerance_ms
    if seed % 5 == 0:
        yield "wrist by 500 ms", "wrist", 500.0
    if seed % 5 == 1:
        yield "scene by 100 to 1000 ms", "scene", random.uniform(100, 1000)


def run(args: argparse.Namespace) -> None:
    clean: dict[str, list[ChannelAlignment]] = defaultdict(list)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    sensors = [name for name, spec in CHANNELS.items() if not KINDS[spec.kind].is_command]
    victims = cycle(name for name in sensors if name not in args.without)
    for seed in range(args.first, args.first + args.seeds):
        rig, excerpt = session(args.cache / f"work_{seed}", work_settings(seed))
        rig = replace(
            rig, channels={n: c for n, c in rig.channels.items() if n not in args.without}
        )
        for name, channel in verdicts(rig, excerpt).items():
            if name in sensors:
                clean[name].append(channel)
        for label, name, shift_ms in trials(seed, rig, islice(victims, args.shifts)):
            found = verdicts(rig, excerpt, name, shift_ms)
            counts[label][found.pop(name).verdict] += 1
            counts[label]["others"] += sum(c.verdict == "misaligned" for c in found.values())
    head = [
        "clean",
        "aligned",
        "unverified",
        "false errors",
        "RMS ms",
        "worst ms",
        "within 2 sigma",
    ]
    print_table(head, [[name, *_clean(channels)] for name, channels in clean.items()])
    keys = ("misaligned", "unverified", "aligned", "others")
    rows = [[label, *(count[key] for key in keys)] for label, count in counts.items()]
    print_table(["shifted", "named", "unverified", "called aligned", "others blamed"], rows)


def _clean(channels: Sequence[ChannelAlignment]) -> list[int | str]:
    tally = Counter(channel.verdict for channel in channels)
    row = [tally["aligned"], tally["unverified"], tally["misaligned"]]
    measured = [(abs(c.offset_ms), c.sigma_ms) for c in channels if c.offset_ms is not None]
    if not measured:
        return [*row, "-", "-", "-"]
    errors, sigmas = np.array(measured).T
    rms, within = np.sqrt(np.mean(errors**2)), np.mean(errors <= 2 * sigmas)
    return [*row, f"{rms:.2f}", f"{errors.max():.2f}", f"{within:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=100, help="the first seed")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--shifts", type=int, default=2, help="channels shifted in each session")
    parser.add_argument("--without", nargs="*", default=[], help="channels to leave out")
    parser.add_argument("--cache", type=Path, help="keeps the simulated sessions between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.cache = args.cache or Path(scratch)
        run(args)


if __name__ == "__main__":
    main()
