"""The ledger of a campaign's splits, ``splits.jsonl``.

An episode keeps its split for good, so that no model is tested on what an earlier one was trained
on. The ledger is therefore only ever appended to. A line is either the settings that hold from
there on, or one ``SplitAssignment``. ``split_assignment`` chooses the splits.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.files.json_lines import JsonObject, convert_record, extend_ledger, read_ledger
from contact_rig.yaml_schema import parse
from contact_rig_data.campaign.campaign_file import (
    SPLIT_FILE,
    Campaign,
    Split,
    SplitSettings,
    find_campaign,
)
from contact_rig_data.campaign.facts import EpisodeFacts, EpisodeKey
from contact_rig_data.campaign.split_assignment import (
    SplitAssignment,
    held_out_group,
    new_assignments,
)


@dataclass(frozen=True)
class AssignedSplits:
    """The splits of some episodes.

    Attributes:
        settings: The settings that were used.
        of: The split of each episode, by its ``key``.
        added: How many of the episodes had no split before.
        warnings: For the user.
    """

    settings: SplitSettings
    of: dict[EpisodeKey, Split]
    added: int
    warnings: list[str]


def split_settings(campaign: Campaign) -> SplitSettings | None:
    """Return the campaign file's settings, or else the ledger's; None if it has no splits."""
    if campaign.settings.splits or campaign.folder is None:
        return campaign.settings.splits
    settings, _ = _read_splits(campaign.folder / SPLIT_FILE)
    return settings


def split_folder(
    campaign: Campaign, paths: Sequence[Path], bags: Sequence[Path]
) -> tuple[Path, int]:
    """Decide in which folder the ledger of some bags belongs.

    Args:
        campaign: The campaign that is being split.
        paths: What the user named. Without a campaign this must be one folder, which gets it.
        bags: The sessions and bags that were found there.

    Returns:
        The folder, and how many of the bags would not find it without ``--campaign``.

    Raises:
        ConfigError: There is no such folder, or a bag has splits in another.
    """
    own_campaigns = {bag: find_campaign(bag) for bag in bags}
    if campaign.folder:
        folder = campaign.folder
    elif len(paths) == 1 and paths[0].is_dir():
        folder = paths[0].resolve()
    else:
        raise ConfigError(
            "These belong to no campaign, so there is no place for their splits. Name the one "
            "folder that holds them, or put a campaign.yaml above them."
        )
    for bag, own in own_campaigns.items():
        if own.folder not in (None, folder) and split_settings(own):
            raise ConfigError(
                f"{bag} gets its splits from {own.folder}, so it cannot get others from {folder}."
            )
    # If there is no campaign yet, the bags that have none either will find the new ledger.
    finding_it = sum(own.folder == campaign.folder for own in own_campaigns.values())
    return folder, len(bags) - finding_it


def assign_splits(
    folder: Path, episodes: Sequence[EpisodeFacts], settings: SplitSettings, record: bool = True
) -> AssignedSplits:
    """Look up the splits of some episodes, and assign one to each that is new.

    The ledger need not be writable unless something is new.

    Args:
        folder: Where the ledger lies, or is to be created.
        episodes: The episodes.
        settings: How to split. The seed, the shares and ``hold_out`` must be those on record.
        record: Whether to append the new assignments to the ledger.

    Raises:
        ConfigError: The ledger is damaged, has other settings, or cannot be written.
    """
    path = folder / SPLIT_FILE
    splits, lines = _plan_extension(path, episodes, settings)
    if lines and record:
        with extend_ledger(path) as new_lines:
            # Another process may have appended before this one got the lock.
            splits, lines = _plan_extension(path, episodes, settings)
            new_lines.extend(lines)
    return splits


def _plan_extension(
    path: Path, episodes: Sequence[EpisodeFacts], settings: SplitSettings
) -> tuple[AssignedSplits, list[JsonObject]]:
    """Read a ledger, and return the episodes' splits and the lines that it still lacks."""
    recorded_settings, earlier = _read_splits(path)
    if recorded_settings and _fixed_settings(recorded_settings) != _fixed_settings(settings):
        raise ConfigError(
            f"{path} was made with {_fixed_settings(recorded_settings)}, not "
            f"{_fixed_settings(settings)}. Splits never change: restore those settings, or move "
            "the file away to begin new splits."
        )
    added = new_assignments(episodes, earlier, settings)
    before = {assignment.key: assignment.split for assignment in earlier}
    after = before | {assignment.key: assignment.split for assignment in added}

    warnings = []
    if moved := sum(before[key] != after[key] for key in before):
        warnings.append(
            f"{moved} episode(s) changed split, because their object or operator is held out "
            "elsewhere. Earlier exports have them in the old one."
        )
    without_group = sum(not held_out_group(episode, settings) for episode in episodes)
    if without_group and settings.hold_out != "none":
        warnings.append(
            f"{without_group} episode(s) name no {settings.hold_out}, so they are in train, and "
            "may show one that is held out."
        )

    lines: list[JsonObject] = []
    if recorded_settings != settings:
        lines.append({"settings": asdict(settings)})
    lines += [vars(assignment) for assignment in added]
    split_of = {episode.key: after[episode.key] for episode in episodes}
    return AssignedSplits(settings, split_of, len(after) - len(before), warnings), lines


def _fixed_settings(settings: SplitSettings) -> str:
    """Describe the settings that cannot change once a ledger exists."""
    shares = "/".join(f"{100 * share:g}" for share in settings.shares.values())
    return f"seed {settings.seed}, shares {shares} and hold_out {settings.hold_out}"


def _read_splits(path: Path) -> tuple[SplitSettings | None, list[SplitAssignment]]:
    """Return a ledger's latest settings and all of its assignments; none if it does not exist."""
    settings = None
    assignments = []
    for line in read_ledger(path, dict[str, Any]):
        if "settings" in line:
            # JSON is YAML, so the campaign file's schema can check the settings.
            text = json.dumps(line["settings"], ensure_ascii=False)
            settings = parse(SplitSettings, text, f"{path}, in its settings")
        elif settings is None:
            raise _foreign_line_error(path, line)
        else:
            try:
                assignments.append(convert_record(line, SplitAssignment))
            except ValueError:
                raise _foreign_line_error(path, line) from None
    return settings, assignments


def _foreign_line_error(path: Path, line: JsonObject) -> ConfigError:
    return ConfigError(
        f"{path} is not a record of splits, as it has the line {json.dumps(line):.200}. "
        "Restore it from a backup."
    )
