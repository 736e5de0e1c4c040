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
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from contact_rig.marks import OUTCOMES
from contact_rig.progress import ProgressBar
from contact_rig.rig import load_rig
from contact_rig_cli.options import BAG_HELP, add_labels
from contact_rig_cli.output import add_json, print_json, print_table, warn
from contact_rig_data.export.action import NEXT_STATE
from contact_rig_data.export.allocator import give_memory_back
from contact_rig_data.export.faults import faults_text
from contact_rig_data.export.format import FORMATS
from contact_rig_data.export.progress import Listener
from contact_rig_data.export.report import ExportReport
from contact_rig_data.export.run import export
from contact_rig_data.export.settings import CODECS, ExportSettings

_MOST_JOBS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bags", metavar="BAG", type=Path, nargs="+", help=BAG_HELP)
    add("--format", required=True, choices=FORMATS)
    add("--out", metavar="DIR", type=Path, required=True, help="the dataset's folder")
    add("--rig", type=Path, help="the rig file (default: each session's own, or inferred)")
    add("--fps", metavar="N", type=_whole, help="frames a second (default: the camera's, or 30)")
    add("--task", metavar="TEXT", help="the instruction of every episode (default: its own)")
    add_labels(parser)
    add(
        "--append",
        action="store_true",
        help="add new episodes to DIR, and follow discards and new labels",
    )
    add(
        "--with-notes",
        action="store_true",
        help="include notes, reasons and the bags' names, which may name people",
    )
    add("--gaps", choices=("hold", "nan"), help="what stands in masked frames (default: hold)")
    add_json(parser)
    add = parser.add_argument_group("choosing episodes").add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    add("--only-outcome", choices=(*OUTCOMES, "unjudged"), help="may be repeated", **several)
    add("--only-task", metavar="LABEL", help="may be repeated", **several)
    add("--skip-unlabelled", action="store_true", help="leave out those without subtasks")
    add(
        "--keep-faulty",
        action="store_true",
        help="keep those that fail 'contact-rig check'; their bad samples are still masked",
    )
    add(
        "--retime",
        action="store_true",
        help="save misaligned ones by the offsets that check measures",
    )
    add("--campaign", metavar="FILE", type=Path, help="for splits and consent (default: above BAG)")
    add = parser.add_argument_group("choosing what a policy sees and does").add_argument
    add(
        "--state",
        metavar="A,B",
        type=_names,
        help="the channels of observation.state (default: joints, grippers, wrenches and pads)",
    )
    add(
        "--action",
        metavar="A,B",
        type=_names,
        help=f"the command channels (default: all), or {NEXT_STATE} for the next frame's positions",
    )
    add(
        "--without",
        metavar="CHANNEL",
        type=_names,
        action="extend",
        help="leave a channel out of the dataset; may be repeated",
    )
    add("--image-size", metavar="WxH", type=_size, help="resize every image, such as 320x240")
    add = parser.add_argument_group("video, for lerobot").add_argument
    add("--codec", choices=CODECS, help="default: h264; av1 is LeRobot's own, and much slower")
    add("--crf", metavar="N", type=int, help="from 0 to 51; lower is sharper and larger")
    add = parser.add_argument_group("workers").add_argument
    add("--jobs", metavar="N", type=int, help=f"processes (default: the cores, up to {_MOST_JOBS})")
    add("--ray", metavar="ADDRESS", help="run on a Ray cluster that shares the bags and DIR")


def _whole(text: str) -> int:
    try:
        if float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a whole number, which the formats need")


def _names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("name at least one channel")
    return names


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*[xX\u00d7]\s*([0-9]{1,9})\s*", text)
    if not match:
        raise argparse.ArgumentTypeError(f"'{text}' is not a width and a height, such as 320x240")
    return int(match[1]), int(match[2])


def run(args: argparse.Namespace) -> int:
    give_memory_back()
    given: dict[str, Any] = {
        f.name: getattr(args, f.name, f.default) for f in fields(ExportSettings)
    }
    given |= {key: tuple(value) for key, value in given.items() if isinstance(value, list)}
    given["rig"] = load_rig(args.rig) if args.rig else None
    given["jobs"] = min(_MOST_JOBS, _cores()) if args.jobs is None else args.jobs
    try:
        with ProgressBar(lasting=True) as bar:
            report = export(args.bags, args.out, ExportSettings(**given), Listener(warn, bar.show))
    except KeyboardInterrupt:
        print("\nInterrupted. The same command resumes the export.", file=sys.stderr)
        raise
    if args.json:
        print_json(asdict(report))
    else:
        _print_report(report)
    return 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _print_report(report: ExportReport) -> None:
    keys = ("kind", "samples", "invalid_frames", "repeated_frames", "unused_images")
    rows = [[name, *(each.get(key, "-") for key in keys)] for name, each in report.channels.items()]
    if rows:
        print_table(["channel", *(key.replace("_", " ") for key in keys)], rows)
    resumed = f", {report.resumed} of them written by an earlier run" * bool(report.resumed)
    print(f"{report.added} episode(s) added and verified{resumed}.")
    if report.updated:
        print(f"{report.updated} episode(s) brought up to date.")
    if report.removed:
        print(f"Removed: {', '.join(f'{n} {why}' for why, n in report.removed.items())}.")
    if report.left_out:
        print(f"Left out: {', '.join(f'{n} {why}' for why, n in report.left_out.items())}.")
    for line in faults_text(report.faulty):
        print(f"  {line}")
    print(f"State ({len(report.state)}): {', '.join(report.state) or 'none'}")
    print(f"Action ({len(report.action)}): {', '.join(report.action) or 'none'}")
    for channel, frame in report.action_frames.items():
        print(f"'{channel}' is in the frame {frame or 'that its controller assumes'}.")
    splits = ", ".join(f"{count} {split}" for split, count in report.splits.items())
    print(
        f"{report.out} holds {report.episodes} episode(s) ({splits}), {report.frames:,} frames "
        f"at {report.fps} fps."
    )
    print("", *report.next_steps, sep="\n")
