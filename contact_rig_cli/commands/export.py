"""Convert bags into a LeRobot, HDF5 or RLDS dataset, with force and touch at their own rates.

The state holds force and touch, so a stock policy feels them, and the last line printed is the
command that trains one. The dataset appears only once it has been read back and compared with the
bags. After an interruption, the same command goes on where it stopped.

examples:
  contact-rig export sessions/*/ --format lerobot --out datasets/insertion
  contact-rig export run_7.mcap --format hdf5 --out datasets/run_7 --task "wipe the table"
  contact-rig export guided/*/ --format lerobot-v2 --out datasets/guided --action next-state
  contact-rig export sessions/friday --format lerobot --out datasets/insertion --append
"""

import argparse
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from contact_rig.marks import OUTCOMES
from contact_rig.progress import ProgressBar
from contact_rig_cli.options import BAG_HELP, add_labels, given_rig
from contact_rig_cli.output import add_json, print_json, print_table, say, warn
from contact_rig_data.export.formats import FORMATS
from contact_rig_data.export.reporting.report import ExportReport
from contact_rig_data.export.run import export
from contact_rig_data.export.settings import CODECS, ExportSettings
from contact_rig_data.export.state_action.action import NEXT_STATE
from contact_rig_data.export.survey.faults import faults_text
from contact_rig_data.export.workers.process_settings import give_memory_back
from contact_rig_data.export.workers.stages import ExportListener

# The most worker processes to start when --jobs is not given. Each needs memory of its own, so
# this guards against running out of it on a machine with many cores. Chosen by judgement.
_MAX_DEFAULT_JOBS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``export``. Most set the field of ``ExportSettings`` of their name."""
    parser.add_argument("bags", metavar="BAG", type=Path, nargs="+", help=BAG_HELP)
    parser.add_argument("--format", required=True, choices=FORMATS)
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="the dataset's folder"
    )
    parser.add_argument(
        "--rig", type=Path, help="the rig file (default: each session's own, or inferred)"
    )
    parser.add_argument(
        "--fps",
        metavar="N",
        type=_parse_whole_number,
        help="frames a second (default: the camera's, or 30)",
    )
    parser.add_argument(
        "--task", metavar="TEXT", help="the instruction of every episode (default: its own)"
    )
    add_labels(parser)
    parser.add_argument(
        "--append",
        action="store_true",
        help="add new episodes to DIR, and follow discards and new labels",
    )
    parser.add_argument(
        "--with-notes",
        action="store_true",
        help="include notes, reasons and the bags' names, which may name people",
    )
    parser.add_argument(
        "--gaps", choices=("hold", "nan"), help="what stands in masked frames (default: hold)"
    )
    add_json(parser)
    _add_episode_options(parser)
    _add_policy_options(parser)
    _add_video_options(parser)
    _add_worker_options(parser)


def _add_episode_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("choosing episodes")
    group.add_argument(
        "--only-outcome",
        choices=(*OUTCOMES, "unjudged"),
        action="append",
        default=[],
        help="may be repeated",
    )
    group.add_argument(
        "--only-task", metavar="LABEL", action="append", default=[], help="may be repeated"
    )
    group.add_argument(
        "--skip-unlabelled", action="store_true", help="leave out those without subtasks"
    )
    group.add_argument(
        "--keep-faulty",
        action="store_true",
        help="keep those that fail 'contact-rig check'; their bad samples are still masked",
    )
    group.add_argument(
        "--retime",
        action="store_true",
        help="keep misaligned ones, with their channels shifted by the offsets that check measures",
    )
    group.add_argument(
        "--campaign",
        metavar="FILE",
        type=Path,
        help="the campaign file, for splits and consent (default: the nearest above BAG)",
    )


def _add_policy_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("choosing what a policy sees and does")
    group.add_argument(
        "--state",
        metavar="A,B",
        type=_parse_channel_names,
        help="the channels of observation.state (default: joints, grippers, wrenches and pads)",
    )
    group.add_argument(
        "--action",
        metavar="A,B",
        type=_parse_channel_names,
        help=f"the command channels (default: all), or {NEXT_STATE} for the next frame's positions",
    )
    group.add_argument(
        "--without",
        metavar="CHANNEL",
        type=_parse_channel_names,
        action="extend",
        help="leave a channel out of the dataset; may be repeated",
    )
    group.add_argument(
        "--image-size",
        metavar="WxH",
        type=_parse_image_size,
        help="resize every image, such as 320x240",
    )


def _add_video_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("video, for lerobot")
    group.add_argument(
        "--codec", choices=CODECS, help="default: h264; av1 is LeRobot's own, and much slower"
    )
    group.add_argument(
        "--crf", metavar="N", type=int, help="from 0 to 51; lower is sharper and larger"
    )


def _add_worker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("workers")
    group.add_argument(
        "--jobs",
        metavar="N",
        type=int,
        help=f"processes (default: the cores, up to {_MAX_DEFAULT_JOBS})",
    )
    group.add_argument(
        "--ray", metavar="ADDRESS", help="run on a Ray cluster that shares the bags and DIR"
    )


def _parse_whole_number(text: str) -> int:
    """Parse a whole number, which may be written as ``30`` or as ``30.0``."""
    with suppress(ValueError):
        value = float(text)
        if value.is_integer():
            return int(value)
    raise argparse.ArgumentTypeError(f"'{text}' is not a whole number, which the formats need")


def _parse_channel_names(text: str) -> list[str]:
    """Parse names that are separated by commas."""
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("name at least one channel")
    return names


def _parse_image_size(text: str) -> tuple[int, int]:
    """Parse a width and a height in pixels, with an x or a multiplication sign between them."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*[xX\u00d7]\s*([0-9]{1,9})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a width and a height, such as 320x240")
    return int(match[1]), int(match[2])


def run(args: argparse.Namespace) -> int:
    """Export the bags, print what the dataset holds, and return 0."""
    give_memory_back()
    settings = _settings_from(args)
    try:
        with ProgressBar(lasting=True) as bar:
            report = export(args.bags, args.out, settings, ExportListener(warn, bar.show))
    except KeyboardInterrupt:
        say("\nInterrupted. The same command resumes the export.")
        raise
    if args.json:
        print_json(asdict(report))
    else:
        _print_channels(report)
        _print_changes(report)
        _print_contents(report)
    return 0


def _settings_from(args: argparse.Namespace) -> ExportSettings:
    """Return the export's settings. Each field takes the argument of its name, if there is one."""
    values: dict[str, Any] = {}
    for field in fields(ExportSettings):
        value = getattr(args, field.name, field.default)
        values[field.name] = tuple(value) if isinstance(value, list) else value
    values["rig"] = given_rig(args)
    if args.jobs is None:
        values["jobs"] = min(_MAX_DEFAULT_JOBS, _usable_cores())
    return ExportSettings(**values)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _print_channels(report: ExportReport) -> None:
    keys = ("kind", "samples", "invalid_frames", "repeated_frames", "unused_images")
    rows = []
    for name, figures in report.channels.items():
        rows.append([name, *(figures.get(key, "-") for key in keys)])
    if rows:
        print_table(["channel", *(key.replace("_", " ") for key in keys)], rows)


def _print_changes(report: ExportReport) -> None:
    """Print which episodes this run added, updated, removed and left out."""
    resumed = f", {report.resumed} of them written by an earlier run" if report.resumed else ""
    print(f"{report.added} episode(s) added and verified{resumed}.")
    if report.updated:
        print(f"{report.updated} episode(s) brought up to date.")
    if report.removed:
        print(f"Removed: {_list_counts(report.removed)}.")
    if report.left_out:
        print(f"Left out: {_list_counts(report.left_out)}.")
    for line in faults_text(report.faulty):
        print(f"  {line}")


def _print_contents(report: ExportReport) -> None:
    """Print the dataset's state, action and size, and how to train on it."""
    print(f"State ({len(report.state)}): {', '.join(report.state) or 'none'}")
    print(f"Action ({len(report.action)}): {', '.join(report.action) or 'none'}")
    for channel, frame in report.action_frames.items():
        print(f"'{channel}' is in the frame {frame or 'that its controller assumes'}.")
    print(
        f"{report.out} holds {report.episodes} episode(s) ({_list_counts(report.splits)}), "
        f"{report.frames:,} frames at {report.fps} fps."
    )
    print()
    for line in report.next_steps:
        print(line)


def _list_counts(counts: Mapping[str, int]) -> str:
    """Format counts by name, such as ``8 train, 2 test``."""
    return ", ".join(f"{count} {name}" for name, count in counts.items())
