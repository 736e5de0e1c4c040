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

# The delays that are added to a real recording's channel, to see whether each is found again.
DELAYS_MS = (3.0, 7.5, 41.3, 120.0, 250.0, -60.0)
# A calibration, and each channel's true latency in ms.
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
    lines = [
        [name, f"{len(rows)}/{total}", *_error_statistics(rows)] for name, rows in found.items()
    ]
    print_table(head, [*lines, ["all", len(every), *_error_statistics(every)]])


def _error_statistics(rows: Sequence[tuple[float, float]]) -> list[str]:
    """Format the statistics of (error, sigma) pairs, both in ms, for the table."""
    if not rows:
        return ["-"] * 5
    errors, sigmas = np.array(rows).T
    sizes = errors.mean(), np.sqrt(np.mean(errors**2)), np.abs(errors).max(), np.median(sigmas)
    return [*(f"{size:.2f}" for size in sizes), f"{np.mean(np.abs(errors) <= 2 * sigmas):.0%}"]


def tap_test(_: argparse.Namespace) -> None:
    """Measure the errors on the tap_test data set, whose latencies are known."""
    folder = Path(os.environ["CONTACT_RIG_DATA"]) / "tap_test"
    recording = Recording(folder / "taps", load_rig(folder / "rig.yaml"))
    lines = csv.DictReader((folder / "latency.csv").read_text().splitlines())
    truth = {line["channel"]: float(line["latency_ms"]) for line in lines}
    report([(calibrate_latency(recording.rig, recording.blocks(), "wrist"), truth)])


def franka(_: argparse.Namespace) -> None:
    """Delay the external torque of real recordings, and measure how well each delay is found."""
    folder = Path(os.environ["CONTACT_RIG_DATA"]) / "franka_contacts"
    rig = load_rig(folder / "rig.yaml")
    rows = []
    for bag in sorted(path for path in folder.iterdir() if path.is_dir()):
        channels = Recording(bag, rig).read_all()
        base = _latency_with_delay(rig, channels, 0)
        delayed = [_latency_with_delay(rig, channels, delay_ms) for delay_ms in DELAYS_MS]
        found_ms = np.array([latency.value for latency in delayed], float)
        found_ms -= np.array(base.value, float)
        worst_ms = np.abs(found_ms - DELAYS_MS).max()
        rows.append([bag.name, f"{base.value:.2f}", f"{base.sigma:.2f}", f"{worst_ms:.2f}"])
    print_table(["bag", "arm_external ms", "sigma", "worst error of a delay"], rows)


def _latency_with_delay(rig: Rig, channels: dict[str, Samples], delay_ms: float) -> Latency:
    """Make the external torque late, and return its measured latency against the arm."""
    external = channels["arm_external"]
    late = external.with_times(external.time_ns + from_ms(delay_ms))
    result = calibrate_latency(rig, (channels | {"arm_external": late}).items(), "arm")
    return result.latency_ms["arm_external"]


def simulated(args: argparse.Namespace) -> None:
    """Measure the errors on taps of the simulated rig."""

    def run(seed: int) -> Run:
        settings = tap_settings(seed)
        rig, excerpt = session(args.cache / f"taps_{seed}", settings)
        truth = {name: faults.latency_ms or 0.0 for name, faults in settings.faults.items()}
        return calibration_from_survey(rig, survey_excerpt(rig, excerpt), "wrist"), truth

    report(map(run, range(args.first, args.first + args.seeds)))


def synthetic(args: argparse.Namespace) -> None:
    """Measure the errors on taps that are made from formulas."""
    every = map(Taps, range(args.first, args.first + args.seeds))
    report((calibrate_latency(*taps.recording(), "wrist"), taps.latency_ms) for taps in every)


def main() -> None:
    """Run the parts that are named, or all of them."""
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
