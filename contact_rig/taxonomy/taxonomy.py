"""What a taxonomy holds, how it is read, and how one version may differ from the next.

A taxonomy lists labels in groups: tasks, subtasks, failure causes and so on. The fields of the
dataclasses are the keys of its YAML file. Exports store a label as its position in its group, so a
newer version may only add labels at the end. Old labels then keep their meaning and their number.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from contact_rig.errors import ConfigError, choices
from contact_rig.yaml_schema import Range, parse, read_yaml_text

# The taxonomy that is shipped with the package.
DEFAULT_FILE = Path(__file__).with_name("default.yaml")

# A reserved word that is no label. Marking it ends a subtask, a phase, a primitive, a grasp or a
# contact state without starting another.
NONE = "none"

# The groups of labels, each with what messages call one of its labels.
GROUPS = {
    "tasks": "task",
    "subtasks": "subtask",
    "phases": "phase",
    "contact_states": "contact state",
    "grasp_types": "grasp type",
    "primitives": "primitive",
    "failure_causes": "failure cause",
    "materials": "material",
    "geometries": "geometry",
    "objects": "object",
}

# A label holds letters, digits, "_", "." and "-", and starts with neither of the last two.
_FORBIDDEN_CHARACTER = re.compile(r"^\W|[^\w.-]")


@dataclass(frozen=True)
class Task:
    """What an episode sets out to do.

    Attributes:
        instruction: What a policy is told. ``{object}`` stands for the object's name.
        subtasks: Its steps, in the order in which the pedal goes through them.
    """

    instruction: str = ""
    subtasks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if re.search(r"[{}]", self.instruction.replace("{object}", "")):
            raise ConfigError(f"in '{self.instruction}', only {{object}} may stand in braces.")


@dataclass(frozen=True)
class Object:
    """A thing that is handled. Its material and its geometry are labels of the taxonomy."""

    material: str
    geometry: str
    rigidity: Literal["rigid", "articulated", "deformable"] = "rigid"


@dataclass(frozen=True)
class Taxonomy:
    """Groups of labels. Each of ``GROUPS`` is a field.

    Attributes:
        name: What messages call the taxonomy.
        version: Its version, from 1. Any change to the labels needs a higher one.
        previous: The file of the version before, relative to this one, or ``default`` for the
            shipped taxonomy. ``load_taxonomy`` checks this version against it.
    """

    name: str
    version: Annotated[int, Range(1, 1_000_000)]
    tasks: dict[str, Task]
    previous: str = ""
    subtasks: tuple[str, ...] = ()
    phases: tuple[str, ...] = ("approach", "contact", "manipulate", "release")
    contact_states: tuple[str, ...] = ("free", "touching", "grasped", "slipping")
    grasp_types: tuple[str, ...] = ("pinch", "power", "precision", "lateral", "tool")
    primitives: tuple[str, ...] = ("push", "pull", "twist", "lift", "slide")
    failure_causes: tuple[str, ...] = ("slip", "drop", "other")
    materials: tuple[str, ...] = ()
    geometries: tuple[str, ...] = ()
    objects: dict[str, Object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.tasks:
            raise ConfigError("tasks is empty. A taxonomy needs at least one.")
        for group in GROUPS:
            _check_spelling(group, self.labels(group))
        for name, task in self.tasks.items():
            if self.subtasks and not task.subtasks:
                raise ConfigError(f"tasks.{name}: list its subtasks, as the taxonomy has some.")
            for subtask in task.subtasks:
                self.check("subtasks", subtask, f"tasks.{name}: ")
        for name, thing in self.objects.items():
            self.check("materials", thing.material, f"objects.{name}: ")
            self.check("geometries", thing.geometry, f"objects.{name}: ")

    def labels(self, group: str) -> tuple[str, ...]:
        """Return the labels of one of ``GROUPS``, in order."""
        return tuple(getattr(self, group))

    def check(self, group: str, label: str, place: str = "") -> None:
        """Raise ``ConfigError`` unless ``label`` is in ``group``.

        Args:
            group: One of ``GROUPS``.
            label: The label to look for.
            place: The start of the message, which says where the label was given.
        """
        valid = self.labels(group)
        if not label:
            raise ConfigError(f"{place}Name the {GROUPS[group]}. Valid: {', '.join(valid)}.")
        if label not in valid:
            raise ConfigError(
                f"{place}The taxonomy '{self.name}' has no {GROUPS[group]} '{label}'. "
                f"{choices(label, valid)}"
            )

    def instruction(self, task: str, thing: str = "") -> str:
        """Return the sentence that a policy is told for one episode.

        Args:
            task: The episode's task. If it has no instruction, its name serves as one.
            thing: The label of the episode's object. Without it, the sentence says "object".
        """
        template = self.tasks[task].instruction or task.replace("_", " ")
        object_name = thing.replace("_", " ") or "object"
        return template.replace("{object}", object_name)


def _check_spelling(group: str, labels: Iterable[str]) -> None:
    """Raise ``ConfigError`` for a label that is empty, badly spelt, reserved or repeated."""
    seen: set[str] = set()
    for label in labels:
        if not label:
            raise ConfigError(f"{group}: a label is empty.")
        if forbidden := _FORBIDDEN_CHARACTER.search(label):
            character = forbidden[0]
            character_name = unicodedata.name(character, repr(character)).lower()
            raise ConfigError(
                f"{group}: '{label}' may hold only letters, digits, _, . and -. Remove the "
                f"{character_name} at character {forbidden.end()}."
            )
        folded = label.casefold()
        if folded == NONE:
            raise ConfigError(f"{group}: '{label}' is reserved for the absence of a label.")
        if folded in seen:
            raise ConfigError(f"{group}: '{label}' is repeated.")
        seen.add(folded)


def parse_taxonomy(text: str, source: str = "the taxonomy") -> Taxonomy:
    """Build a taxonomy from YAML or JSON text, without looking at its ``previous`` version.

    Raises:
        ConfigError: If the text is not a valid taxonomy. The message calls it ``source``.
    """
    return parse(Taxonomy, text, source)


def load_taxonomy(path: Path | str | None = None) -> Taxonomy:
    """Read a taxonomy file, or the shipped default if ``path`` is None.

    Raises:
        ConfigError: If the file is not valid, or does more than add to its ``previous`` version.
    """
    file = DEFAULT_FILE if path is None else Path(path)
    taxonomy = _read_file(file)
    if not taxonomy.previous:
        return taxonomy
    older_file = DEFAULT_FILE if taxonomy.previous == "default" else file.parent / taxonomy.previous
    try:
        check_growth(_read_file(older_file), taxonomy)
    except ConfigError as error:
        raise ConfigError(f"{file}: previous: {error}") from error
    return taxonomy


@cache
def default_taxonomy() -> Taxonomy:
    """Return the shipped taxonomy, which is read only once in a process."""
    return load_taxonomy()


def _read_file(file: Path) -> Taxonomy:
    return parse_taxonomy(read_yaml_text(file), str(file))


def check_growth(old: Taxonomy, new: Taxonomy) -> None:
    """Check that ``new`` is the same as ``old``, or only adds to it and has a higher version.

    Raises:
        ConfigError: If it does not. The message lists every breach.
    """
    problems = [*_lost_or_moved_labels(old, new), *_changed_definitions(old, new)]
    has_same_content = replace(new, name=old.name, previous=old.previous) == old
    if new.version <= old.version and not has_same_content:
        problems.append(f"its version must be above {old.version}")
    if problems:
        raise ConfigError(
            f"'{new.name}' version {new.version} may only add to '{old.name}' version "
            f"{old.version}, but {'; '.join(problems)}."
        )


def _lost_or_moved_labels(old: Taxonomy, new: Taxonomy) -> Iterator[str]:
    """Yield a complaint for each group that does not start with its old labels, in order."""
    for group in GROUPS:
        old_labels = old.labels(group)
        new_labels = new.labels(group)
        lost = [label for label in old_labels if label not in new_labels]
        moved = [was for was, now in zip(old_labels, new_labels, strict=False) if was != now]
        if lost:
            yield f"{group} has lost {', '.join(lost)}"
        elif moved:
            yield f"{moved[0]} has moved in {group} (add labels at the end)"


def _changed_definitions(old: Taxonomy, new: Taxonomy) -> Iterator[str]:
    """Yield a complaint for each task and object that has kept its name but not its meaning."""
    for name, task in old.tasks.items():
        if name in new.tasks and new.tasks[name] != task:
            yield f"the task {name} has changed (give the new one a new name)"
    for name, thing in old.objects.items():
        if name in new.objects and new.objects[name] != thing:
            yield f"the object {name} has changed (give the new one a new name)"
