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
    """Return each channel's alignment, with the stamps of ``name`` made late by ``shift_ms``."""
    seconds = {}
    for channel, times_s in excerpt.seconds.items():
        shift_s = shift_ms / 1e3 if channel == name else 0.0
        seconds[channel] = times_s + shift_s
    survey = survey_excerpt(rig, replace(excerpt, seconds=seconds))
    return alignment_from_survey(rig, survey).channels


def trials(seed: int, rig: Rig, to_shift: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    """Yield the shifts to try, each as a row's label, a channel and milliseconds.

    They are 1.5 times the tolerance, early or late. Two seeds in five get a large one too.
    """
    random = np.random.default_rng(seed)
    for name in to_shift:
        yield name, name, random.choice([-1, 1]) * 1.5 * rig.tolerance_ms
    if seed % 5 == 0:
        yield "wrist by 500 ms", "wrist", 500.0
    if seed % 5 == 1:
        yield "scene by 100 to 1000 ms", "scene", random.uniform(100, 1000)


def run(args: argparse.Namespace) -> None:
    """Judge each session as it is and with shifted channels, and print the verdicts' counts."""
    clean: dict[str, list[ChannelAlignment]] = defaultdict(list)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    sensors = [name for name, spec in CHANNELS.items() if not KINDS[spec.kind].is_command]
    to_shift = cycle(name for name in sensors if name not in args.without)
    for seed in range(args.first, args.first + args.seeds):
        rig, excerpt = session(args.cache / f"work_{seed}", work_settings(seed))
        rig = replace(
            rig, channels={n: c for n, c in rig.channels.items() if n not in args.without}
        )
        for name, channel in verdicts(rig, excerpt).items():
            if name in sensors:
                clean[name].append(channel)
        for label, name, shift_ms in trials(seed, rig, islice(to_shift, args.shifts)):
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
    print_table(head, [[name, *_unshifted_row(channels)] for name, channels in clean.items()])
    keys = ("misaligned", "unverified", "aligned", "others")
    rows = [[label, *(count[key] for key in keys)] for label, count in counts.items()]
    print_table(["shifted", "named", "unverified", "called aligned", "others blamed"], rows)


def _unshifted_row(channels: Sequence[ChannelAlignment]) -> list[int | str]:
    """Return one channel's row of the table of sessions in which nothing was shifted."""
    tally = Counter(channel.verdict for channel in channels)
    row = [tally["aligned"], tally["unverified"], tally["misaligned"]]
    measured = [(abs(c.offset_ms), c.sigma_ms) for c in channels if c.offset_ms is not None]
    if not measured:
        return [*row, "-", "-", "-"]
    errors, sigmas = np.array(measured).T
    rms = np.sqrt(np.mean(errors**2))
    within = np.mean(errors <= 2 * sigmas)
    return [*row, f"{rms:.2f}", f"{errors.max():.2f}", f"{within:.0%}"]


def main() -> None:
    """Parse the options, and run with the given cache or a temporary one."""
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
