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
from contact_rig_cli.options import add_bag, open_recording
from contact_rig_cli.output import format_number, print_json, print_table, say, warn
from contact_rig_data.calibration import latency_plot
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE
from contact_rig_sync.latency import Calibration, calibrate_latency
from contact_rig_sync.latency.calibration import check_reference

# How many taps the operator is asked for. The latency benchmarks measure accuracy with as many.
TAPS = 12
# A live recording ends after this long even if too few taps were detected. Chosen by judgement.
_MAX_RECORDING_S = 90.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``calibrate latency``."""
    add_bag(parser, required=False)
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
    """Measure, print and perhaps store the latencies. Return 1 if none could be measured."""
    _check_arguments(args)
    if args.bag is None:
        args.bag = _record_taps(args.rig, args.against)
    recording = open_recording(args)
    result = calibrate_latency(recording.rig, recording.blocks(), args.against)
    measured = result.latency_ms[result.against].value is not None
    plot = _save_traces(result, args.plot, recording) if result.traces else None
    if args.write and measured:
        update_channels(args.rig, _rig_file_changes(recording.rig, result))

    if args.json:
        print_json(_as_json(result, plot))
    else:
        _print_latencies(result, recording.rig)
        if result.delay_ms:
            _print_command_delays(result)
        if plot:
            print(f"\nThe traces before and after are in {plot}.")
    for name in result.delay_ms:
        if name not in recording.rig.commands:  # A leader arm that is not declared a command.
            warn(f"{name}: {result.latency_ms[name].reason}.")
    if not measured:
        or_written = ", or written" if args.write else ""
        warn(f"Nothing was measured against '{result.against}'{or_written}.")
        return 1
    if args.write:
        say(f"Stored in {args.rig}.")
    return 0


def _check_arguments(args: argparse.Namespace) -> None:
    """Refuse arguments that would fail at the end, before anyone starts to tap."""
    if args.rig is None and args.bag is None:
        raise ConfigError("Give a BAG, or --rig FILE to calibrate the live rig.")
    if args.rig is None and args.write:
        raise ConfigError("--write needs --rig, the file to store the latencies in.")
    if args.plot:
        check_format(args.plot)
        if not args.plot.parent.is_dir():
            raise ConfigError(f"--plot {args.plot}: there is no folder {args.plot.parent}.")


class TapGuide:
    """Tells the operator what to do during a live recording, and counts their taps.

    Attributes:
        taps: How many contact onsets have been proposed so far.
    """

    def __init__(self) -> None:
        self.taps = 0

    def __call__(self, event: Event | None) -> bool:
        """Take a proposed event, or None when recording begins. Return whether to stop."""
        if event is None:
            say(
                f"Recording. Hold still for a second, then tap a fingertip on a rigid surface "
                f"{TAPS} times,\nin view of the cameras. Come down briskly, press for a moment, "
                "lift clear, and vary the pauses.\nCtrl-C ends it early."
            )
            return False
        if event.kind == "onset":
            self.taps += 1
            say(f"  tap {self.taps} of {TAPS}")
        return event.kind == "release" and self.taps >= TAPS


def _record_taps(rig_path: Path, against: str | None) -> Path:
    """Guide the operator through the taps on the live rig, and return the new session's folder."""
    check_reference(load_rig(rig_path), against)
    from contact_rig_bringup.capture import capture  # Only a live rig needs ROS.

    out = Path(tempfile.mkdtemp(prefix="contact-rig-")) / "taps"
    capture(rig_path, out, _MAX_RECORDING_S, TapGuide())
    say(f"The taps are kept in {out}. Measuring...")
    return out


def _save_traces(result: Calibration, given: Path | None, recording: Recording) -> Path | None:
    """Save the plot and return its path. Failing is only a warning unless ``--plot`` was given."""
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


def _rig_file_changes(rig: Rig, result: Calibration) -> dict[str, dict[str, Any]]:
    """Return the rig file's new keys for each channel that was measured."""
    changes: dict[str, dict[str, Any]] = {
        name: {
            "latency_ms": round(latency.value, 2),
            "latency_sigma_ms": round(latency.sigma, 2),
            "latency_measured": date.today().isoformat(),
        }
        for name, latency in result.latency_ms.items()
        if latency.value is not None and latency.sigma is not None
    }
    # The reference keeps what was declared for it, unrounded.
    reference = rig.channels[result.against]
    changes[result.against] |= {
        "latency_ms": reference.latency_ms,
        "latency_sigma_ms": reference.latency_sigma_ms or 0.0,
    }
    return changes


def _as_json(result: Calibration, plot: Path | None) -> dict[str, Any]:
    delays = {
        name: {
            "value": delay.value,
            "sigma": delay.sigma,
            "reason": delay.reason,
            "to": delay.channel,
        }
        for name, delay in result.delay_ms.items()
    }
    pairs = [
        {
            "first": estimate.first,
            "second": estimate.second,
            "law": estimate.law,
            "lag_ms": 1e3 * estimate.lag,
            "sigma_ms": 1e3 * estimate.sigma,
        }
        for estimate in result.estimates
    ]
    return {
        "against": result.against,
        "latency_ms": {name: asdict(latency) for name, latency in result.latency_ms.items()},
        "delay_ms": delays,
        "pairs": pairs,
        "plot": str(plot) if plot else None,
    }


def _print_latencies(result: Calibration, rig: Rig) -> None:
    rows = []
    for name, latency in result.latency_ms.items():
        if name in result.delay_ms:
            continue
        if latency.reason:
            note = f"not measurable: {latency.reason}"
        elif latency.sigma is not None and 2 * latency.sigma > rig.tolerance_ms:
            note = f"too uncertain for the tolerance of {rig.tolerance_ms:g} ms"
        elif name == result.against:
            note = "reference"
        else:
            note = ""
        figures = [format_number(latency.value, 2), format_number(latency.sigma, 2)]
        rows.append([name, rig.channels[name].kind, *figures, note])
    print_table(["channel", "kind", "latency ms", "sigma ms", ""], rows)


def _print_command_delays(result: Calibration) -> None:
    """Print how long each command takes to become motion."""
    rows = []
    for name, delay in result.delay_ms.items():
        note = f"not measurable: {delay.reason}" if delay.reason else "no latency; never stored"
        figures = [format_number(delay.value), format_number(delay.sigma)]
        rows.append([name, delay.channel or "-", *figures, note])
    print()
    print_table(["command", "drives", "delay ms", "sigma ms", ""], rows)
