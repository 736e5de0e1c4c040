"""Measure how late each channel's stamps are, from taps on a rigid surface.

Tap a fingertip on the surface about twelve times, at uneven intervals and in view of the
cameras. Give a recording of that, or leave BAG out to be guided through it on the live rig.

examples:
  contact-rig calibrate latency sessions/taps --against wrist
  contact-rig calibrate latency --rig bench.yaml --write
"""

import argparse
import tempfile
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError, ContactRigError
from contact_rig.events import Event
from contact_rig.files.plots import check_format
from contact_rig.rig import Rig, load_rig
from contact_rig.rig.edit import update_channels
from contact_rig_cli import options
from contact_rig_cli.output import number, print_json, print_table, say, warn
from contact_rig_data.calibration import latency_plot
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE
from contact_rig_sync.latency import Calibration, calibrate_latency
from contact_rig_sync.latency.calibration import check_reference

TAPS = 12
_LIVE_SECONDS = 90.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_bag(parser, required=False)
    parser.add_argument(
        "--against",
        metavar="NAME",
        help="the channel that keeps its declared latency (default: a wrench that saw the taps)",
    )
    parser.add_argument("--write", action="store_true", help="store the result in the --rig file")
    parser.add_argument(
        "--plot",
        metavar="FILE",
        type=Path,
        help="a .png, .svg or .pdf for the traces (default: in the session folder, or else here)",
    )


def run(args: argparse.Namespace) -> int:
    _check(args)
    if args.bag is None:
        args.bag = _record_taps(args.rig, args.against)
    recording = options.open_recording(args)
    result = calibrate_latency(recording.rig, recording.blocks(), args.against)
    measured = result.latency_ms[result.against].value is not None
    plot = _plot(result, args.plot, recording) if result.traces else None
    if args.write and measured:
        update_channels(args.rig, _changes(recording.rig, result))
    if args.json:
        print_json(_as_json(result, plot))
    else:
        _print(result, recording.rig, plot)
    for leader in result.delay_ms:
        if leader not in recording.rig.commands:
            warn(f"{leader}: {result.latency_ms[leader].reason}.")
    if not measured:
        warn(f"Nothing was measured against '{result.against}'{', or written' * args.write}.")
    elif args.write:
        say(f"Stored in {args.rig}.")
    return 0 if measured else 1


def _check(args: argparse.Namespace) -> None:
    """Refuse what would fail at the end before anyone starts to tap."""
    if args.rig is None and args.bag is None:
        raise ConfigError("Give a BAG, or --rig FILE to calibrate the live rig.")
    if args.rig is None and args.write:
        raise ConfigError("--write needs --rig, the file to store the latencies in.")
    if args.plot:
        check_format(args.plot)
    if args.plot and not args.plot.parent.is_dir():
        raise ConfigError(f"--plot {args.plot}: there is no folder {args.plot.parent}.")


class Guide:
    """Tells the operator what to do, counts the taps, and says when there are enough."""

    def __init__(self) -> None:
        self.taps = 0

    def __call__(self, event: Event | None) -> bool:
        if event is None:
            say(
                f"Recording. Hold still for a second, then tap a fingertip on a rigid surface "
                f"{TAPS} times,\nin view of the cameras. Come down briskly, press for a moment, "
                "lift clear, and vary the pauses.\nCtrl-C ends it early."
            )
        elif event.kind == "onset":
            self.taps += 1
            say(f"  tap {self.taps} of {TAPS}")
        return event is not None and event.kind == "release" and self.taps >= TAPS


def _record_taps(rig_path: Path, against: str | None) -> Path:
    check_reference(load_rig(rig_path), against)
    from contact_rig_bringup.capture import capture  # Only a live rig needs ROS.

    out = Path(tempfile.mkdtemp(prefix="contact-rig-")) / "taps"
    capture(rig_path, out, _LIVE_SECONDS, Guide())
    say(f"The taps are kept in {out}. Measuring...")
    return out


def _plot(result: Calibration, given: Path | None, recording: Recording) -> Path | None:
    if given:
        path = given
    elif (recording.path / SESSION_FILE).is_file():
        path = latency_plot.default_path("latency", recording.path, Path())
    else:
        path = latency_plot.default_path(f"latency-{recording.path.resolve().stem}", Path())
    try:
        latency_plot.save_plot(result, path)
    except ContactRigError as error:
        if given:
            raise
        warn(str(error))
        return None
    return path


def _changes(rig: Rig, result: Calibration) -> dict[str, dict[str, Any]]:
    changes: dict[str, dict[str, Any]] = {
        name: {
            "latency_ms": round(latency.value, 2),
            "latency_sigma_ms": round(latency.sigma, 2),
            "latency_measured": date.today().isoformat(),
        }
        for name, latency in result.latency_ms.items()
        if latency.value is not None and latency.sigma is not None
    }
    reference = rig.channels[result.against]
    changes[result.against] |= {
        "latency_ms": reference.latency_ms,
        "latency_sigma_ms": reference.latency_sigma_ms or 0.0,
    }
    return changes


def _as_json(result: Calibration, plot: Path | None) -> dict[str, Any]:
    pairs = [
        {"first": e.first, "second": e.second, "law": e.law}
        | {"lag_ms": 1e3 * e.lag, "sigma_ms": 1e3 * e.sigma}
        for e in result.estimates
    ]
    return {
        "against": result.against,
        "latency_ms": {name: asdict(latency) for name, latency in result.latency_ms.items()},
        "delay_ms": {
            name: {"value": d.value, "sigma": d.sigma, "reason": d.reason, "to": d.channel}
            for name, d in result.delay_ms.items()
        },
        "pairs": pairs,
        "plot": str(plot) if plot else None,
    }


def _print(result: Calibration, rig: Rig, plot: Path | None) -> None:
    rows = []
    for name, latency in result.latency_ms.items():
        if name in result.delay_ms:
            continue
        note = "reference" if name == result.against else ""
        if latency.sigma is not None and 2 * latency.sigma > rig.tolerance_ms:
            note = f"too uncertain for the tolerance of {rig.tolerance_ms:g} ms"
        note = f"not measurable: {latency.reason}" if latency.reason else note
        numbers = number(latency.value, 2), number(latency.sigma, 2)
        rows.append([name, rig.channels[name].kind, *numbers, note])
    print_table(["channel", "kind", "latency ms", "sigma ms", ""], rows)
    if result.delay_ms:
        _print_delays(result)
    if plot:
        print(f"\nThe traces before and after are in {plot}.")


def _print_delays(result: Calibration) -> None:
    rows = []
    for name, delay in result.delay_ms.items():
        note = f"not measurable: {delay.reason}" if delay.reason else "no latency; never stored"
        rows.append([name, delay.channel or "-", number(delay.value), number(delay.sigma), note])
    print()
    print_table(["command", "drives", "delay ms", "sigma ms", ""], rows)
