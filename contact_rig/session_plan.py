"""A session plan: what to collect, in order, including deliberate failures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from contact_rig.errors import ConfigError
from contact_rig.taxonomy import Taxonomy
from contact_rig.yaml_schema import Range, parse, read_yaml_text


@dataclass(frozen=True)
class PlanItem:
    """``repeat`` episodes of one kind.

    Attributes:
        induce: A failure cause to bring about on purpose.
        recover: Whether to try to recover from it.
    """

    task: str
    object: str = ""
    repeat: Annotated[int, Range(1, 100_000)] = 1
    grasp: str = ""
    induce: str = ""
    recover: bool = False
    note: str = ""

    def __post_init__(self) -> None:
        if self.recover and not self.induce:
            raise ConfigError("recover needs a failure to recover from, such as 'induce: drop'.")

    def describe(self) -> str:
        """The item as the operator is told it."""
        ending = "recover" if self.recover else "do not recover"
        parts = (
            f"{self.task} {self.object}".strip(),
            self.grasp and f"{self.grasp} grasp",
            self.induce and f"INDUCE {self.induce} and {ending}",
            self.note,
        )
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class SessionPlan:
    """The content of a plan file."""

    items: tuple[PlanItem, ...]
    name: str = ""

    def __post_init__(self) -> None:
        if not self.items:
            raise ConfigError("items is empty. A plan needs at least one.")

    @property
    def total(self) -> int:
        """How many episodes it asks for."""
        return sum(item.repeat for item in self.items)

    def check(self, taxonomy: Taxonomy, source: str = "The plan") -> None:
        """Raise ``ConfigError`` for a label that is not in ``taxonomy``."""
        for number, item in enumerate(self.items, 1):
            place = f"{source}: item {number}: "
            taxonomy.check("tasks", item.task, place)
            given = {"objects": item.object, "grasp_types": item.grasp}
            for group, label in (given | {"failure_causes": item.induce}).items():
                if label:
                    taxonomy.check(group, label, place)


def load_plan(path: Path | str, taxonomy: Taxonomy) -> SessionPlan:
    """Read a plan file, and check its labels."""
    plan = parse(SessionPlan, read_yaml_text(Path(path)), str(path))
    plan.check(taxonomy, str(path))
    return plan
