"""Discard or restore an episode, or exchange a recording's labels as CSV or with Label Studio.

A discarded episode is left out of every export, coverage, audit and split. Nothing is deleted.
An import is one decision under its author's name. It is checked against the taxonomy and saved
whole or not at all, and undo in review takes it back.

examples:
  contact-rig labels discard sessions/monday --episode 3 --author op_07 --reason "cable in view"
  contact-rig labels restore sessions/monday --episode 3 --author op_07
  contact-rig labels export sessions/monday --out monday.csv
  contact-rig labels export sessions/monday --format label-studio --out monday_tasks
  contact-rig labels import sessions/monday monday.csv --author op_07
"""

import argparse
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig_cli import options
from contact_rig_cli.output import print_json, warn
from contact_rig_data.labels import Labels, Review, ReviewError, Side, read_labels
from contact_rig_data.labels.csv_file import csv_text
from contact_rig_data.labels.discards import DISCARDED, KEPT
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.intake import is_tasks, read_file, take_in
from contact_rig_data.labels.sets import FINAL, label_set
from contact_rig_data.labels.studio_export import export_tasks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    by_name = {"discard": _discard, "restore": _restore, "export": _export, "import": _import}
    for name, action in by_name.items():
        sub = actions.add_parser(name, help=action.__doc__, description=action.__doc__)
        sub.set_defaults(action=action)
        options.add_bag(sub)
        options.add_labels(sub)
    for name in ("discard", "restore"):
        add = actions.choices[name].add_argument
        add("--episode", type=int, required=True, metavar="N", help="its number in inspect")
        add("--author", required=True, metavar="NAME", help="who decides, as a pseudonym")
        add("--reason", default="", metavar="TEXT", help="why; it is kept in the review file")
    actions.choices["restore"].add_argument(
        "--overrule", action="store_true", help="even if another reviewer has discarded it"
    )
    add = actions.choices["export"].add_argument
    add("--out", type=Path, required=True, help="a new file, or for Label Studio a new folder")
    add("--format", choices=("csv", "label-studio"), default="csv", help="(default: csv)")
    add(
        "--of",
        default=FINAL,
        metavar="NAME",
        help="a reviewer, proposed, marked, reviewed, truth, or final (default: as in a dataset)",
    )
    add("--blind", action="store_true", help="Label Studio: give the tasks no labels")
    add("--url", help="Label Studio: the folder's address (default: its local file storage)")
    add = actions.choices["import"].add_argument
    add("file", metavar="FILE", type=Path, help="CSV, or Label Studio's JSON export")
    add("--author", required=True, metavar="NAME", help="whose labels these are, as a pseudonym")
    add("--blind", action="store_true", help="they were made without seeing other labels")
    add(
        "--complete",
        action="store_true",
        help="CSV: reject the events and clear the spans that it leaves out of its episodes",
    )
    add("--annotator", metavar="ID", help="Label Studio: whose annotations, or 'predictions'")


def run(args: argparse.Namespace) -> int:
    result, sentence = args.action(args)
    if args.json:
        print_json(result)
    else:
        print(sentence)
    return 1 if result.get("disputed") else 0


def _discard(args: argparse.Namespace) -> tuple[dict[str, object], str]:
    """Leave an episode out of every export, coverage, audit and split."""
    review = _open_review(args)
    review.discard(args.episode, args.reason)
    result = {"episode": args.episode, "author": review.reviewer, "discarded": True}
    return result, f"Episode {args.episode} is discarded. {_remaining(review)}"


def _restore(args: argparse.Namespace) -> tuple[dict[str, object], str]:
    """Bring back an episode that the operator or a reviewer has discarded."""
    review = _open_review(args)
    dispute = review.restore(args.episode, args.reason)
    result = {"episode": args.episode, "author": review.reviewer, "discarded": False}
    if dispute and not args.overrule:
        others = " and ".join(side.by for side in dispute.sides if side.label == DISCARDED)
        return result | {"discarded": True, "disputed": True}, (
            f"Episode {args.episode} stays discarded, as {others} discarded it. Your decision is "
            "saved as a disagreement. To settle it your way, run this again with --overrule."
        )
    if dispute:
        review.settle(dispute, Side(review.reviewer, KEPT))
    return result, f"Episode {args.episode} is restored. {_remaining(review)}"


def _open_review(args: argparse.Namespace) -> Review:
    return Review(options.open_recording(args), args.author, folder=args.labels, propose=False)


def _remaining(review: Review) -> str:
    episodes = review.labels.episodes
    kept = sum(not episode.discarded for episode in episodes)
    return f"Episodes kept: {kept} of {len(episodes)}."


def _export(args: argparse.Namespace) -> tuple[dict[str, object], str]:
    """Write labels as CSV or as Label Studio tasks."""
    if args.format == "csv" and (args.blind or args.url):
        raise ConfigError("--blind and --url go with --format label-studio.")
    recording = options.open_recording(args)
    labels = read_labels(recording, args.labels)
    chosen = None if args.blind else label_set(recording, labels, args.of)
    counts = {"conflicts": _conflicts(labels) if chosen and args.of in (FINAL, "reviewed") else 0}
    if chosen and args.format == "csv":
        _write_new(args.out, csv_text(chosen, labels, start_of(recording)))
        counts["rows"] = len(chosen.times())
        return {"out": str(args.out), **counts}, f"Wrote {counts['rows']} label(s) to {args.out}"
    tasks, dropped = export_tasks(recording, labels.episodes, chosen, args.out, args.url)
    if dropped:
        warn(f"{dropped} row(s) of signals are left out, where a channel has no samples.")
    counts |= {"tasks": tasks, "rows_left_out": dropped}
    return {"out": str(args.out), **counts}, f"Wrote {tasks} task(s) to {args.out}"


def _import(args: argparse.Namespace) -> tuple[dict[str, object], str]:
    """Add the labels in a file under an author's name."""
    recording = options.open_recording(args)
    given = read_file(args.file, recording, args.annotator)
    review = Review(recording, args.author, blind=args.blind, folder=args.labels)
    try:
        counts = take_in(
            review, given, f"import {args.file.name}", args.complete or is_tasks(args.file)
        )
    except ReviewError as error:
        raise ReviewError(f"{args.file}: {error} Nothing was imported.") from None
    counts["conflicts"] = _conflicts(read_labels(recording, args.labels))
    return {"author": review.reviewer, **counts}, (
        f"Imported {counts['events']} event(s), {counts['spans']} span(s) and {counts['outcomes']} "
        f"outcome(s) as {review.reviewer}, and rejected {counts['rejected']} event(s)."
    )


def _conflicts(labels: Labels) -> int:
    count = len(labels.conflicts) if len(labels.reviewers) > 1 else 0
    if count:
        warn(f"reviewers differ in {count} place(s). Until settled, the latest decision stands.")
    return count


def _write_new(path: Path, text: str) -> None:
    try:
        file = path.open("x", encoding="utf-8")
        try:
            with file:
                file.write(text)
        except OSError:
            path.unlink()  # A part would look like all the labels.
            raise
    except FileExistsError:
        raise ConfigError(f"{path} already exists, and is never overwritten.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
