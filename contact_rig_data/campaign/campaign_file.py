"""The campaign file, ``campaign.yaml``: its keys, and how the one of a bag is found.

A campaign is a folder of sessions. Its file is optional, and so is every key. Each section of the
file is a dataclass here, whose fields are the section's keys and hold their defaults.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from contact_rig.errors import ConfigError, too_new
from contact_rig.yaml_schema import Range, parse, read_yaml_text

# The names that a campaign file may have. If a folder has both, the first is used.
CAMPAIGN_FILES = ("campaign.yaml", "campaign.yml")
# The ledger of a campaign's splits. It also marks a campaign that has no campaign file.
SPLIT_FILE = "splits.jsonl"
# The latest format of campaign file that this release reads.
CAMPAIGN_FORMAT = 1

# The largest seed. Up to here, a JSON reader that uses doubles holds every integer exactly.
MAX_SEED = 2**53
# How far the sum of the shares may be from the whole, as a share of it. It admits 33, 33 and 33.
_SHARE_SUM_TOLERANCE = 0.011
# Shares are rounded to this many decimals, so that 80/10/10 and 0.8/0.1/0.1 are the same.
_SHARE_DECIMALS = 9

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")

BalanceAxis = Literal[
    "task", "outcome", "object", "material", "geometry", "operator", "grasp_type",
    "failure_cause", "recovery",
]  # fmt: skip
AuditItem = Literal[
    "joint_error", "contact_share", "contact_consistency", "dice", "objects", "rigidity", "tasks",
    "embodiment", "control_rate", "consent", "licence",
]  # fmt: skip
LicenceUse = Literal["commercial", "research"]

# A number of episodes or objects. The upper limit only catches a slip, and was chosen by judgement.
_Amount = Annotated[int, Range(0, 10_000_000)]
# A part of a whole.
_Share = Annotated[float, Range(0, 1)]


@dataclass(frozen=True)
class CellTarget:
    """The number of episodes wanted of one material and geometry, in place of ``per_cell``."""

    material: str
    geometry: str
    episodes: _Amount


@dataclass(frozen=True)
class Targets:
    """The ``targets`` section: the least number of episodes that are wanted of each sort.

    Attributes:
        per_cell: For each cell, which is a pair of a material and a geometry.
        cells: Exceptions to ``per_cell``.
        tasks: For each task.
        grasp_types: For each grasp type.
        failure_causes: For each cause of failure.
        recoveries: Episodes with a successful recovery.
        task_objects: For a task that does not suit every object, the objects that a plan may use.
        session_episodes: The most episodes that one plan asks for.
    """

    per_cell: _Amount = 1
    cells: tuple[CellTarget, ...] = ()
    tasks: dict[str, _Amount] = field(default_factory=dict)
    grasp_types: dict[str, _Amount] = field(default_factory=dict)
    failure_causes: dict[str, _Amount] = field(default_factory=dict)
    recoveries: _Amount = 0
    task_objects: dict[str, tuple[str, ...]] = field(default_factory=dict)
    session_episodes: Annotated[int, Range(1, 1000)] = 40

    def __post_init__(self) -> None:
        cells = [(cell.material, cell.geometry) for cell in self.cells]
        for cell in cells:
            if cells.count(cell) > 1:
                raise ConfigError(f"cells: {' '.join(cell)} is given twice.")


@dataclass(frozen=True)
class SplitSettings:
    """The ``splits`` section. The ledger of splits stores it too.

    Attributes:
        seed: Decides the order in which episodes are assigned, and breaks ties.
        train: With ``validation`` and ``test``, the splits' weights. They add up to 1 or to 100.
        hold_out: With ``object`` or ``operator``, each one's episodes are all in one split.
        test_objects: Objects whose episodes all go to test.
        test_operators: Operators whose episodes all go to test.
        balance: The axes whose labels are shared out among the splits in proportion.
    """

    seed: Annotated[int, Range(0, MAX_SEED)] = 0
    train: Annotated[float, Range(0, 100)] = 0.8
    validation: Annotated[float, Range(0, 100)] = 0.1
    test: Annotated[float, Range(0, 100)] = 0.1
    hold_out: Literal["none", "object", "operator"] = "none"
    test_objects: tuple[str, ...] = ()
    test_operators: tuple[str, ...] = ()
    balance: tuple[BalanceAxis, ...] = ("task", "outcome", "material", "geometry", "operator")

    def __post_init__(self) -> None:
        self._check_weights()
        self._check_hold_out()

    @property
    def shares(self) -> dict[Split, float]:
        """Each split's share of the episodes. The shares add up to 1."""
        weights = (self.train, self.validation, self.test)
        return {
            split: round(weight / sum(weights), _SHARE_DECIMALS)
            for split, weight in zip(SPLITS, weights, strict=True)
        }

    def _check_weights(self) -> None:
        # The ranges are checked again here, because the command line does not use the schema.
        in_range = all(0 <= weight <= 100 for weight in (self.train, self.validation, self.test))
        total = self.train + self.validation + self.test
        adds_up = min(abs(total - 1), abs(total / 100 - 1)) <= _SHARE_SUM_TOLERANCE
        if not (self.train > 0 and in_range and adds_up):
            raise ConfigError(
                f"train, validation and test are {self.train:g}, {self.validation:g} and "
                f"{self.test:g}. They must add up to 1 or to 100, with some for train."
            )

    def _check_hold_out(self) -> None:
        if self.hold_out == "object" and self.test_operators:
            conflicting_key = "test_operators"
        elif self.hold_out == "operator" and self.test_objects:
            conflicting_key = "test_objects"
        else:
            return
        raise ConfigError(
            f"{conflicting_key} would put one {self.hold_out} in two splits, which hold_out "
            "forbids. To hold out both, give test_objects and test_operators without hold_out."
        )


@dataclass(frozen=True)
class Embodiment:
    """The robot that is to be trained. The audit does not compare what is unset.

    Attributes:
        joints: Names that the ``joints`` channels must have.
        dof: Their number of joints.
        model: The ``model`` of one of those channels.
        gripper: Whether there must be a ``gripper`` channel, or must be none.
    """

    joints: tuple[str, ...] = ()
    dof: Annotated[int, Range(1, 1000)] | None = None
    model: str = ""
    gripper: bool | None = None


@dataclass(frozen=True)
class AuditSettings:
    """The ``audit`` section: the limits of the acceptance checklist.

    Attributes:
        max_joint_error_mm: The mean error of hand keypoints must be under this.
        min_contact_share: The least share of frames with a contact map, in sessions with hands.
        min_contact_consistency: The least share of the maps in contact that do not flicker.
        min_dice: The Dice coefficient of contact must be above this.
        min_objects: The least number of distinct objects that are handled.
        min_rigidity_share: The least share of the objects in each of the three classes.
        min_task_episodes: The least episodes of each task, if ``targets.tasks`` is not given.
        embodiment: The robot that every session must be of.
        min_control_hz: The least rate of the slowest command.
        use: What every licence must permit.
        licences: What a licence that is not built in permits.
        references: For a session's path, the recording that holds its true hands and contacts.
        skip: Items to report as not applicable.
    """

    max_joint_error_mm: Annotated[float, Range(0, 1000)] = 10.0
    min_contact_share: _Share = 0.2
    min_contact_consistency: _Share = 0.95
    min_dice: _Share = 0.85
    min_objects: _Amount = 50
    min_rigidity_share: Annotated[float, Range(0, 1 / 3)] = 0.1
    min_task_episodes: _Amount = 1
    embodiment: Embodiment = field(default_factory=Embodiment)
    min_control_hz: Annotated[float, Range(0, 1e6)] = 10.0
    use: LicenceUse = "commercial"
    licences: dict[str, LicenceUse] = field(default_factory=dict)
    references: dict[str, str] = field(default_factory=dict)
    skip: tuple[AuditItem, ...] = ()


@dataclass(frozen=True)
class CampaignSettings:
    """Everything that a campaign file says. Paths in it are relative to the file.

    Attributes:
        name: The title of the dataset card.
        format: The version of the file's format.
        description: The card's first paragraph.
        licence: An SPDX ID. A rig's ``capture.licence`` applies as well.
        taxonomy: The taxonomy of the coverage grid and the plan. By default the sessions' own.
        known_biases: Sentences that the card lists after the biases that it finds itself.
        splits: None if the file asks for no splits.
    """

    name: str = ""
    format: int = CAMPAIGN_FORMAT
    description: str = ""
    licence: str = ""
    taxonomy: str = ""
    known_biases: tuple[str, ...] = ()
    targets: Targets = field(default_factory=Targets)
    splits: SplitSettings | None = None
    audit: AuditSettings = field(default_factory=AuditSettings)


@dataclass(frozen=True)
class Campaign:
    """A campaign's settings, and where it lies. ``Campaign()`` stands for belonging to none.

    Attributes:
        settings: What its file says, or the defaults.
        file: Its campaign file, if it has one.
        folder: Where its splits are recorded, if anywhere.
    """

    settings: CampaignSettings = field(default_factory=CampaignSettings)
    file: Path | None = None
    folder: Path | None = None

    @property
    def references(self) -> dict[Path, Path]:
        """The audit's reference recording for each session that has one, with links resolved."""
        return {
            self.path(session).resolve(): self.path(reference).resolve()
            for session, reference in self.settings.audit.references.items()
        }

    def path(self, name: str) -> Path:
        """Return the path that ``name`` means in the campaign file."""
        base = self.file.parent if self.file else Path()
        return base / name


def load_campaign(path: Path | str) -> Campaign:
    """Read a campaign file, or the one in a folder.

    Raises:
        ConfigError: It is missing, invalid, or from a later release.
    """
    file = Path(path)
    if file.is_dir():
        file = _campaign_file_in(file)
    settings = _parse_settings(read_yaml_text(file), str(file))
    return Campaign(settings, _absolute(file), file.parent.resolve())


def find_campaign(bag: Path | str, given: Path | str | None = None) -> Campaign:
    """Return the campaign of a bag.

    Its settings are those of the nearest campaign file in or above the bag. Its splits are in the
    nearest ledger of splits up to there, or else belong beside that file.

    Args:
        bag: A bag, a session, or a folder of them.
        given: A campaign file to use instead of searching.
    """
    if given is not None:
        return load_campaign(given)
    splits_folder = None
    for folder in folders_above(bag):
        file = _campaign_file_in(folder)
        if os.path.lexists(file):
            campaign = load_campaign(file)
            return Campaign(campaign.settings, campaign.file, splits_folder or campaign.folder)
        if splits_folder is None and os.path.lexists(folder / SPLIT_FILE):
            splits_folder = folder.resolve()
    return Campaign(folder=splits_folder)


def common_campaign(bags: Iterable[Path], given: Path | str | None = None) -> Campaign:
    """Return the one campaign of several bags or folders, or that of the file ``given``.

    Raises:
        ConfigError: They belong to different campaigns.
    """
    if given is not None:
        return load_campaign(given)
    by_file: dict[Path | None, Campaign] = {}
    for bag in bags:
        campaign = find_campaign(bag)
        real_file = campaign.file.resolve() if campaign.file else None
        by_file[real_file] = campaign
    if len(by_file) > 1:
        names = ", ".join(sorted(str(file or "none") for file in by_file))
        raise ConfigError(
            f"These folders belong to different campaigns: {names}. Choose one with --campaign."
        )
    return next(iter(by_file.values()), Campaign())


def folders_above(bag: Path | str) -> list[Path]:
    """Return ``bag`` and the folders above it, nearest first.

    Those on the path as it was named come first, and then any others behind its symbolic links.
    """
    as_named = _absolute(Path(bag))
    real = Path(bag).resolve()
    return list(dict.fromkeys([as_named, *as_named.parents, real, *real.parents]))


def _campaign_file_in(folder: Path) -> Path:
    """Return a folder's campaign file, or the usual path for one if it has none."""
    for name in CAMPAIGN_FILES:
        if os.path.lexists(folder / name):
            return folder / name
    return folder / CAMPAIGN_FILES[0]


def _absolute(path: Path) -> Path:
    """Make a path absolute, and keep its links unless a ``..`` in it would give false parents."""
    return path.resolve() if ".." in path.parts else path.absolute()


@lru_cache(maxsize=16)
def _parse_settings(text: str, source: str) -> CampaignSettings:
    """Parse a campaign file. The result is cached, because each session of a campaign asks."""
    lines = [line.lstrip() for line in text.splitlines()]
    if all(not line or line.startswith("#") for line in lines):
        return CampaignSettings()  # The file only marks the folder.
    # The format comes first, because a later one may have keys that the schema would refuse.
    stated_format = re.search(r"^format: *(\d{1,9})\b", text, re.MULTILINE)
    if stated_format and int(stated_format[1]) > CAMPAIGN_FORMAT:
        raise ConfigError(too_new(source, int(stated_format[1]), CAMPAIGN_FORMAT))
    return parse(CampaignSettings, text, source)
