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
from collections.abc import Callable
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig_cli.options import add_bag, add_labels, open_recording
from contact_rig_cli.output import print_json, warn
from contact_rig_data.labels import Labels, Review, ReviewError, Side, read_labels
from contact_rig_data.labels.csv_file import csv_text
from contact_rig_data.labels.episode_edits import DISCARDED, KEPT
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.label_import import import_labels, is_studio_file, read_label_file
from contact_rig_data.labels.label_sets import FINAL, label_set
from contact_rig_data.labels.studio_export import export_tasks

# What an action returns: the object to print with --json, and the sentence to print without.
_ActionResult = tuple[dict[str, object], str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions of ``labels``, each with its arguments."""
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def add_action(
        name: str, function: Callable[[argparse.Namespace], _ActionResult]
    ) -> argparse.ArgumentParser:
        """Add an action, whose help is its function's docstring."""
        action = actions.add_parser(name, help=function.__doc__, description=function.__doc__)
        action.set_defaults(action=function)
        add_bag(action)
        add_labels(action)
        return action

    _add_discard_arguments(add_action("discard", _run_discard))
    _add_restore_arguments(add_action("restore", _run_restore))
    _add_export_arguments(add_action("export", _run_export))
    _add_import_arguments(add_action("import", _run_import))


def run(args: argparse.Namespace) -> int:
    """Run the chosen action. Return 1 if another reviewer's discard stopped a restore."""
    result, sentence = args.action(args)
    if args.json:
        print_json(result)
    else:
        print(sentence)
    return 1 if result.get("disputed") else 0


def _add_discard_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--episode", type=int, required=True, metavar="N", help="its number in inspect"
    )
    parser.add_argument(
        "--author", required=True, metavar="NAME", help="who decides, as a pseudonym"
    )
    parser.add_argument(
        "--reason", default="", metavar="TEXT", help="why; it is kept in the review file"
    )


def _run_discard(args: argparse.Namespace) -> _ActionResult:
    """Leave an episode out of every export, coverage, audit and split."""
    review = _open_without_proposals(args)
    review.discard(args.episode, args.reason)
    result = {"episode": args.episode, "author": review.reviewer, "discarded": True}
    return result, f"Episode {args.episode} is discarded. {_describe_kept(review)}"


def _add_restore_arguments(parser: argparse.ArgumentParser) -> None:
    _add_discard_arguments(parser)
    parser.add_argument(
        "--overrule", action="store_true", help="even if another reviewer has discarded it"
    )


def _run_restore(args: argparse.Namespace) -> _ActionResult:
    """Bring back an episode that the operator or a reviewer has discarded."""
    review = _open_without_proposals(args)
    dispute = review.restore(args.episode, args.reason)
    result = {"episode": args.episode, "author": review.reviewer, "discarded": False}
    if dispute and not args.overrule:
        others = " and ".join(side.by for side in dispute.sides if side.label == DISCARDED)
        sentence = (
            f"Episode {args.episode} stays discarded, as {others} discarded it. Your decision is "
            "saved as a disagreement. To settle it your way, run this again with --overrule."
        )
        return result | {"discarded": True, "disputed": True}, sentence
    if dispute:
        review.settle(dispute, Side(review.reviewer, KEPT))
    return result, f"Episode {args.episode} is restored. {_describe_kept(review)}"


def _open_without_proposals(args: argparse.Namespace) -> Review:
    """Open the author's review. A decision on a whole episode needs no proposed events."""
    return Review(open_recording(args), args.author, folder=args.labels, propose=False)


def _describe_kept(review: Review) -> str:
    episodes = review.labels.episodes
    kept = sum(not episode.discarded for episode in episodes)
    return f"Episodes kept: {kept} of {len(episodes)}."


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, help="a new file, or for Label Studio a new folder"
    )
    parser.add_argument(
        "--format", choices=("csv", "label-studio"), default="csv", help="(default: csv)"
    )
    parser.add_argument(
        "--of",
        default=FINAL,
        metavar="NAME",
        help="a reviewer, proposed, marked, reviewed, truth, or final (default: as in a dataset)",
    )
    parser.add_argument(
        "--blind", action="store_true", help="Label Studio: give the tasks no labels"
    )
    parser.add_argument(
        "--url", help="Label Studio: the folder's address (default: its local file storage)"
    )


def _run_export(args: argparse.Namespace) -> _ActionResult:
    """Write labels as CSV or as Label Studio tasks."""
    if args.format == "csv" and (args.blind or args.url):
        raise ConfigError("--blind and --url go with --format label-studio.")
    recording = open_recording(args)
    labels = read_labels(recording, args.labels)
    chosen = None if args.blind else label_set(recording, labels, args.of)
    result: dict[str, object] = {"out": str(args.out), "conflicts": 0}
    if chosen and args.of in (FINAL, "reviewed"):  # Only these sets combine several reviewers.
        result["conflicts"] = _warn_of_conflicts(labels)

    if chosen and args.format == "csv":
        _write_new_file(args.out, csv_text(chosen, labels, start_of(recording)))
        rows = len(chosen.times())
        return result | {"rows": rows}, f"Wrote {rows} label(s) to {args.out}"
    tasks, rows_left_out = export_tasks(recording, labels.episodes, chosen, args.out, args.url)
    if rows_left_out:
        warn(f"{rows_left_out} row(s) of signals are left out, where a channel has no samples.")
    result |= {"tasks": tasks, "rows_left_out": rows_left_out}
    return result, f"Wrote {tasks} task(s) to {args.out}"


def _write_new_file(path: Path, text: str) -> None:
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


def _add_import_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="CSV, or Label Studio's JSON export"
    )
    parser.add_argument(
        "--author", required=True, metavar="NAME", help="whose labels these are, as a pseudonym"
    )
    parser.add_argument(
        "--blind", action="store_true", help="they were made without seeing other labels"
    )
    parser.add_argument(
        "--complete",
        action="store_true",
        help="CSV: reject the events and clear the spans that it leaves out of its episodes",
    )
    parser.add_argument(
        "--annotator", metavar="ID", help="Label Studio: whose annotations, or 'predictions'"
    )


def _run_import(args: argparse.Namespace) -> _ActionResult:
    """Add the labels in a file under an author's name."""
    recording = open_recording(args)
    imported = read_label_file(args.file, recording, args.annotator)
    review = Review(recording, args.author, blind=args.blind, folder=args.labels)
    try:
        is_complete = args.complete or is_studio_file(args.file)
        counts = import_labels(review, imported, f"import {args.file.name}", is_complete)
    except ReviewError as error:
        raise ReviewError(f"{args.file}: {error} Nothing was imported.") from None
    conflicts = _warn_of_conflicts(read_labels(recording, args.labels))
    sentence = (
        f"Imported {counts['events']} event(s), {counts['spans']} span(s) and {counts['outcomes']} "
        f"outcome(s) as {review.reviewer}, and rejected {counts['rejected']} event(s)."
    )
    return {"author": review.reviewer, **counts, "conflicts": conflicts}, sentence


def _warn_of_conflicts(labels: Labels) -> int:
    """Warn if reviewers differ, and return in how many places they do."""
    count = len(labels.conflicts) if len(labels.reviewers) > 1 else 0
    if count:
        warn(f"reviewers differ in {count} place(s). Until settled, the latest decision stands.")
    return count
