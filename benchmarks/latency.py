"""The accuracy of calibrate latency. The data sets are found by CONTACT_RIG_DATA.

python benchmarks/latency.py [tap_test] [franka] [simulated] [synthetic] [--seeds N] [--cache DIR]
"""

import argparse
import csv
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from latency_sessions import session, tap_settings
from latency_synthetic import Taps

from contact_rig.rig import Rig, load_rig
from contact_rig.samples import Samples
from contact_rig.units import from_ms
from contact_rig_cli.output import print_table
from contact_rig_data.recording import Recording
from contact_rig_sync.latency import Calibration, calibrate_latency
from contact_rig_sync.latency.calibration import Latency, calibration_from_survey
from contact_rig_sync.latency.survey import survey_excerpt

DELAYS_MS = (3.0, 7.5, 41.3, 120.0, 250.0, -60.0)
Run = tuple[Calibration, Mapping[str, float]]


def report(runs: Iterable[Run]) -> None:
    """Print the errors of (calibration, true latencies) pairs, relative to the reference."""
    found: dict[str, list[tuple[float, float]]] = defaultdict(list)
    total = 0
    for result, truth in runs:
        total += 1
        for name, latency in result.latency_ms.items():
            if name != result.against:
                rows = found[name]
                if latency.value is not None and latency.sigma is not None:
                    error = latency.value - (truth[name] - truth[result.against])
                    rows.append((error, latency.sigma))
    every = [row for rows in found.values() for row in rows]
    head = [
        "channel",
        "measured",
        "mean ms",
        "RMS ms",
        "worst ms",
        "median sigma",
        "within 2 sigma",
    ]
    lines = [[name, f"{len(rows)}/{total}", *_figures(rows)] for name, rows in found.items()]
    print_table(head, [*lines, ["all", len(every), *_figures(every)]])


def _figures(rows: Sequence[tuple[float, float]]) -> list[str]:
    if not rows:
        return ["-"] * 5
    errors, sigmas = np.array(rows).T
    sizes = errors.mean(), np.sqrt(np.mean(errors**2)), np.abs(errors).max(), np.median(sigmas)
    return [*(f"{size:.2f}" for size in sizes), f"{np.mean(np.abs(errors) <= 2 * sigmas):.0%}"]


def tap_test(_: argparse.Namespace) -> None:
    folder = Path(os.environ["CONTACT_RIG_DATA"]) / "tap_test"
    recording = Recording(folder / "taps", load_rig(folder / "rig.yaml"))
    lines = csv.DictReader((folder / "latency.csv").read_text().splitlines())
    truth = {line["channel"]: float(line["latency_ms"]) for line in lines}
    report([(calibrate_latency(recording.rig, recording.blocks(), "wrist"), truth)])


def franka(_: argparse.Namespace) -> None:
    folder = Path(os.environ["CONTACT_RIG_DATA"]) / "franka_contacts"
    rig, rows = load_rig(folder / "rig.yaml"), []
    for bag in sorted(path for path in folder.iterdir() if path.is_dir()):
        channels = Recording(bag, rig).read_all()
        plain, *late = (_delayed(rig, channels, delay) for delay in (0, *DELAYS_MS))
        base = plain["arm_external"]
        moves = np.array([result["arm_external"].value for result in late], float)
        moves -= np.array(base.value, float)
        numbers = base.value, base.sigma, np.abs(moves - DELAYS_MS).max()
        rows.append([bag.name, *(f"{n:.2f}" for n in numbers)])
    print_table(["bag", "arm_external ms", "sigma", "worst error of a delay"], rows)


def _delayed(rig: Rig, channels: dict[str, Samples], delay_ms: float) -> dict[str, Latency]:
    external = channels["arm_external"]
    late = external.with_times(external.time_ns + from_ms(delay_ms))
    return calibrate_latency(rig, (channels | {"arm_external": late}).items(), "arm").latency_ms


def simulated(args: argparse.Namespace) -> None:
    def run(seed: int) -> Run:
        settings = tap_settings(seed)
        rig, excerpt = session(args.cache / f"taps_{seed}", settings)
        truth = {name: faults.latency_ms or 0.0 for name, faults in settings.faults.items()}
        return calibration_from_survey(rig, survey_excerpt(rig, excerpt), "wrist"), truth

    report(map(run, range(args.first, args.first + args.seeds)))


def synthetic(args: argparse.Namespace) -> None:
    every = map(Taps, range(args.first, args.first + args.seeds))
    report((calibrate_latency(*taps.recording(), "wrist"), taps.latency_ms) for taps in every)


def main() -> None:
    parts = {part.__name__: part for part in (tap_test, franka, simulated, synthetic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--first", type=int, default=100, help="the first seed")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--cache", type=Path, help="keeps the simulated sessions between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        args.cache = args.cache or Path(scratch)
        for name in args.parts or parts:
            print(f"\n{name}", flush=True)
            parts[name](args)


if __name__ == "__main__":
    main()
