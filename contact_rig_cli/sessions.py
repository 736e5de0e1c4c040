"""What ``demo``, ``record`` and ``simulate`` share.

They take options that say how a session is recorded or simulated, and they end by reading the new
session back, to show what it holds and to check that no message is missing.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import RunError
from contact_rig.units import MILLISECOND
from contact_rig_bringup.plan import RunOptions
from contact_rig_bringup.recorder.backends import RECORDERS
from contact_rig_bringup.sim import MATERIALS, SCENARIOS, SHAPES, SimSettings
from contact_rig_bringup.sim.objects import EXTRA_SHAPES
from contact_rig_cli.reports import print_inspection
from contact_rig_data.checks.inspection import summarise
from contact_rig_data.recording import Recording
from contact_rig_data.recording.delivery import check_delivery
from contact_rig_data.session import SESSION_FILE
from contact_rig_rqt.window import add_theme


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how a session is recorded, and whether a window shows it."""
    parser.add_argument("--taxonomy", type=Path, help="the labels allowed (default: the built-in)")
    parser.add_argument("--plan", type=Path, help="a session plan: what to collect, in order")
    parser.add_argument("--operator", default="", metavar="PSEUDONYM", help="who demonstrates")
    parser.add_argument(
        "--consent", default="", metavar="TEXT", help="a reference to their consent"
    )
    parser.add_argument(
        "--override", default="", metavar="REASON", help="record a live rig with no preflight pass"
    )
    parser.add_argument(
        "--recorder",
        choices=RECORDERS,
        default="auto",
        help="default: rosbag2 where it is installed, and the embedded one otherwise",
    )
    parser.add_argument(
        "--gui", action="store_true", help="show the Monitor and the Session panel in a window"
    )
    add_theme(parser)


def run_options(args: argparse.Namespace) -> RunOptions:
    """Return the options of a run, from the arguments of ``add_run_options``."""
    options = RunOptions(
        recorder=args.recorder,
        taxonomy=args.taxonomy,
        plan=args.plan,
        operator=args.operator,
        consent=args.consent,
        override=args.override.strip(),
    )
    if args.gui:
        return replace(options, gui="window", theme=args.theme)
    return options


def add_simulation_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of the simulated rig."""
    group = parser.add_argument_group("the simulated rig")
    group.add_argument(
        "--episodes",
        type=int,
        default=SimSettings.episodes,
        metavar="N",
        help="default: %(default)s",
    )
    group.add_argument(
        "--seed",
        type=int,
        default=SimSettings.seed,
        metavar="N",
        help="the same seed gives the same session",
    )
    group.add_argument("--scenario", action="append", choices=SCENARIOS, help="may be repeated")
    group.add_argument("--material", choices=list(MATERIALS), help="of the object in every episode")
    group.add_argument(
        "--shape", choices=[*SHAPES, *EXTRA_SHAPES], help="of the object in every episode"
    )
    group.add_argument("--audio", action="store_true", help="add a contact microphone")
    group.add_argument("--optical", action="store_true", help="add an optical tactile pad")
    group.add_argument(
        "--hide-latency", action="store_true", help="leave the true latencies out of its rig file"
    )


def simulation_settings(args: argparse.Namespace) -> SimSettings:
    """Return the simulator's settings, from the arguments of ``add_simulation_options``."""
    return SimSettings(
        episodes=args.episodes,
        seed=args.seed,
        scenario=args.scenario or SimSettings.scenario,
        material=args.material,
        shape=args.shape,
        audio=args.audio,
        optical=args.optical,
        declare_latency=not args.hide_latency,
    )


def report_session(out: Path, has_source: bool) -> Recording:
    """Open a session that was just recorded, and print what it holds.

    Args:
        out: The session's folder.
        has_source: Whether a replay or the simulated rig published its messages. Those count what
            they publish, so the bag can be checked against that count.

    Returns:
        The session's recording.

    Raises:
        RunError: Nothing was recorded, or the source's messages are not all there.
    """
    if not (out / SESSION_FILE).exists():
        raise RunError("The run was stopped before recording began. Nothing was written.")
    recording = Recording(out)
    print_inspection(summarise(recording))
    if not has_source:
        return recording
    delivery = check_delivery(recording)
    if delivery is None:
        raise RunError(f"{out} lacks the source's own count, so it may not be complete.")
    if delivery.missing:
        counts = ", ".join(f"{count} on {topic}" for topic, count in delivery.missing.items())
        raise RunError(f"Published messages are missing from {out}: {counts}.")
    print(
        f"\nAll {delivery.published} published messages are in the bag. None was sent more than "
        f"{delivery.max_late_ns / MILLISECOND:.0f} ms behind real time."
    )
    return recording
