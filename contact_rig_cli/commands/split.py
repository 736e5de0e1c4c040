"""Assign episodes to train, validation and test splits, which every export then honours.

Splits are seeded and balanced. They are appended to splits.jsonl in the campaign's folder, so an
episode keeps its split when sessions are added, moved or renamed. The settings come from the
campaign file's "splits" section, or from the options on the first run.

examples:
  contact-rig split sessions --seed 7 --shares 80 10 10
  contact-rig split sessions --hold-out object --dry-run
"""

import argparse
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError, choices
from contact_rig_cli.campaigns import add_folders, open_sessions, print_totals, totals_as_json
from contact_rig_cli.output import print_json, print_table, warn
from contact_rig_data.campaign.campaign_file import MAX_SEED, SPLIT_FILE, SPLITS, SplitSettings
from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.splits import (
    AssignedSplits,
    assign_splits,
    split_folder,
    split_settings,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``split``."""
    add_folders(parser)
    parser.add_argument("--seed", type=int, help="default: 0")
    parser.add_argument(
        "--shares",
        type=float,
        nargs=3,
        metavar=("TRAIN", "VALIDATION", "TEST"),
        help="adding up to 1 or to 100 (default: 80 10 10)",
    )
    parser.add_argument(
        "--hold-out",
        choices=("none", "object", "operator"),
        help="keep all episodes of each object, or of each operator, in one split",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show the splits, and record nothing"
    )


def run(args: argparse.Namespace) -> int:
    """Give each new episode a split, print the splits' sizes and balance, and return 0."""
    sessions = open_sessions(args)
    bags = [member.path for member in sessions.members]
    folder, outside_campaign = split_folder(sessions.campaign, args.folders, bags)
    settings = _settings_with_options(args, sessions, folder)
    splits = assign_splits(folder, sessions.episodes, settings, record=not args.dry_run)
    counts = Counter(splits.of[episode.key] for episode in sessions.episodes)
    sizes = {split: counts[split] for split in SPLITS}

    for text in splits.warnings:
        warn(text)
    for split, share in settings.shares.items():
        if share and not counts[split]:
            warn(f"There is too little data for any episode to be in {split}.")
    if outside_campaign:
        warn(
            f"{outside_campaign} session(s) lie outside the campaign: export them with --campaign."
        )
    _warn_of_unknown_test_names(sessions, settings)

    balance = _count_by_label(sessions, splits)
    if args.json:
        print_json(
            {
                **totals_as_json(sessions),
                "file": None if args.dry_run else str(folder / SPLIT_FILE),
                "settings": asdict(settings),
                "added": splits.added,
                "splits": sizes,
                "balance": balance,
                "assignments": _assignments_as_json(sessions, splits),
            }
        )
        return 0
    print_totals(sessions)
    rows = [["all", "", *sizes.values()]]
    for axis, labels in balance.items():
        for label, by_split in labels.items():
            rows.append([axis, label, *by_split.values()])
    print()
    print_table(["", "", *SPLITS], rows)
    recorded = "Nothing is recorded." if args.dry_run else f"Splits: {folder / SPLIT_FILE}"
    print(f"\n{splits.added} episode(s) are new. {recorded}")
    return 0


def _settings_with_options(
    args: argparse.Namespace, sessions: Holdings, folder: Path
) -> SplitSettings:
    """Return the campaign's split settings or the defaults, changed by the options given."""
    given: dict[str, Any] = {}
    if args.seed is not None:
        if not 0 <= args.seed <= MAX_SEED:
            raise ConfigError(f"--seed is {args.seed}. It must be from 0 to {MAX_SEED}.")
        given["seed"] = args.seed
    if args.hold_out is not None:
        given["hold_out"] = args.hold_out
    if args.shares:
        given.update(zip(SPLITS, args.shares, strict=True))
    if given and sessions.campaign.settings.splits and not args.dry_run:
        raise ConfigError(
            f"{sessions.campaign.file} has a 'splits' section. Change that, and give no options."
        )
    stored = split_settings(replace(sessions.campaign, folder=folder))
    return replace(stored or SplitSettings(), **given)


def _warn_of_unknown_test_names(sessions: Holdings, settings: SplitSettings) -> None:
    """Warn of test objects and operators that the campaign lacks: a typo holds nothing out."""
    names_by_axis = {"object": settings.test_objects, "operator": settings.test_operators}
    for axis, names in names_by_axis.items():
        known = list(sessions.tally.axes[axis])
        normalised = {canonical_name(name) for name in known}
        for name in names:
            if canonical_name(name) not in normalised:
                warn(f"test_{axis}s: there is no '{name}' yet. {choices(name, known)}")


def _count_by_label(
    sessions: Holdings, splits: AssignedSplits
) -> dict[str, dict[str, dict[str, int]]]:
    """Count the episodes by axis, label and split, for each axis that is balanced or held out."""
    balance: dict[str, dict[str, dict[str, int]]] = {}
    for axis in dict.fromkeys((*splits.settings.balance, splits.settings.hold_out)):
        if axis == "none":
            continue
        counts = Counter(
            (label, splits.of[episode.key])
            for episode in sessions.episodes
            for label in episode.labels(axis)
        )
        balance[axis] = {
            label: {split: counts[label, split] for split in SPLITS}
            for label, total in sessions.tally.axes[axis].items()
            if total
        }
    return balance


def _assignments_as_json(sessions: Holdings, splits: AssignedSplits) -> list[dict[str, Any]]:
    return [
        {
            "path": str(member.path),
            "session": episode.session,
            "episode": episode.index,
            "split": splits.of[episode.key],
        }
        for member in sessions.members
        for episode in member.episodes
    ]
