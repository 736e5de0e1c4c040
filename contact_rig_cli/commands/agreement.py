"""Measure how well sets of labels agree, and list where they do not.

LABELS is a CSV file with the columns kind and time_s, a JSON export of Label Studio, a session
or a bag (its reviewers), or BAG:NAME, where NAME is a reviewer, proposed, marked, reviewed, final
or truth. A session may still be recording. Several sessions are pooled.

examples:
  contact-rig agreement first.csv second.csv --tolerance-ms 50
  contact-rig agreement sessions/*/ --tolerance-ms 50 --out disagreements.json
  contact-rig agreement sessions/monday:op_07 sessions/monday:proposed --tolerance-ms 50
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.units import SECOND, from_ms
from contact_rig_cli.options import add_labels, given_rig
from contact_rig_cli.output import add_json, format_number, print_json, print_table, warn
from contact_rig_data.agreement import Comparison, gather, measure
from contact_rig_data.labels import Disagreement
from contact_rig_data.labels.disagreements import write_disagreements
from contact_rig_data.labels.label_files import FORMAT_VERSION

# How many disagreements, and how many pairs of confused labels, are printed. They keep the
# output short, and were chosen by judgement. --json gives them all.
_DISAGREEMENTS_SHOWN = 10
_CONFUSIONS_SHOWN = 3
# One hour. It guards against a tolerance that overflows as nanoseconds; chosen by judgement.
_MAX_TOLERANCE_MS = 3_600_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``agreement``."""
    parser.add_argument(
        "sources", metavar="LABELS", nargs="+", help="a file, a session, or BAG:NAME"
    )
    parser.add_argument(
        "--tolerance-ms",
        type=float,
        default=100,
        metavar="N",
        help="how far apart two times of one event may be (default: 100)",
    )
    parser.add_argument(
        "--of",
        action="append",
        default=[],
        metavar="NAME",
        help="a set to take from every session; may be repeated",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write the disagreements, for review to open"
    )
    add_labels(parser)
    parser.add_argument(
        "--rig", type=Path, help="the rig file (default: the session's own, or inferred)"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Compare the sets of labels and print the figures. Return 0, however well they agree."""
    if not 0 <= args.tolerance_ms <= _MAX_TOLERANCE_MS:
        raise ConfigError(
            f"--tolerance-ms is {args.tolerance_ms:g}; it must be from 0 to {_MAX_TOLERANCE_MS}."
        )
    set_names = list(dict.fromkeys(args.of))
    comparisons = gather(args.sources, set_names, args.labels, given_rig(args))
    figures, disagreements = measure(comparisons, from_ms(args.tolerance_ms))
    if args.out:
        write_disagreements(args.out, disagreements)
    for note in figures["notes"]:
        warn(note)

    if args.json:
        print_json(
            {
                **figures,
                "tolerance_ms": args.tolerance_ms,
                "format_version": FORMAT_VERSION,
                "disagreements": [disagreement.record() for disagreement in disagreements],
            }
        )
        return 0
    _print_event_agreement(figures, args.tolerance_ms)
    _print_category_agreement(figures)
    _print_disagreements(disagreements, comparisons)
    print(f"{len(disagreements)} open disagreement(s), {figures['settled']} settled")
    if disagreements and not args.out:
        print("Add --out FILE for the whole list, which review opens.")
    return 0


def _print_event_agreement(figures: dict[str, Any], tolerance_ms: float) -> None:
    """Print a row for each pair of label sets and each kind of event, and one for all kinds."""
    f1 = "undefined" if figures["event_f1"] is None else format_number(figures["event_f1"], 3)
    print(f"Event F1 within {tolerance_ms:g} ms: {f1}, over {figures['recordings']} recording(s)\n")
    rows = []
    for pair in figures["pairs"]:
        for kind, result in (*pair["kinds"].items(), ("all", pair)):
            counts = [*result["events"], result["matched"]]
            timing = [format_number(value_ms) for value_ms in result["timing_ms"].values()]
            kind_f1 = format_number(result["event_f1"], 3)
            rows.append([*pair["parties"], kind, *counts, kind_f1, *timing])
    headings = ["A", "B", "kind", "of A", "of B", "matched", "F1"]
    headings += ["B-A ms", "SD", "median |ms|", "p95", "max"]
    print_table(headings, rows)
    for confusion in figures["confused_events"][:_CONFUSIONS_SHOWN]:
        print(f"{' and '.join(confusion['labels'])} were confused {confusion['events']} time(s).")


def _print_category_agreement(figures: dict[str, Any]) -> None:
    """Print a row for each group of labels that last for a time, such as subtasks."""
    rows = []
    for group, result in figures["categories"].items():
        seconds = format_number(result["seconds"])
        ratios = [format_number(result[key], 3) for key in ("agreed", "kappa", "alpha")]
        remark = ", ".join(
            f"{'/'.join(confusion['labels'])} {confusion['seconds']:.2f} s"
            for confusion in result["confused"][:_CONFUSIONS_SHOWN]
        )
        if not remark and result["undefined"]:
            remark = f"undefined: {result['undefined']}"
        rows.append([group.replace("_", " "), seconds, *ratios, remark])
    print()
    print_table(["labels", "seconds", "agreed", "kappa", "alpha", "most confused"], rows)
    print()


def _print_disagreements(
    disagreements: Sequence[Disagreement], comparisons: Sequence[Comparison]
) -> None:
    """Print the first disagreements, with times in seconds from their recording's start."""
    starts_ns = {}
    for comparison in comparisons:
        recording = comparison.recording
        name = str(recording.path.resolve()) if recording else comparison.name
        starts_ns[name] = comparison.start_ns or 0
    rows = [
        [
            Path(disagreement.recording).name or "-",
            format_number(disagreement.start_ns - starts_ns[disagreement.recording], 3, SECOND),
            disagreement.group.replace("_", " "),
            disagreement.describe(),
        ]
        for disagreement in disagreements[:_DISAGREEMENTS_SHOWN]
    ]
    if rows:
        print_table(["recording", "time s", "labels", "disagreement"], rows)
