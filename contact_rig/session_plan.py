"""A session plan: the episodes to collect, in order, including deliberate failures.

The fields of the dataclasses are the keys of the plan's YAML file.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from contact_rig.errors import ConfigError
from contact_rig.taxonomy import Taxonomy
from contact_rig.yaml_schema import Range, parse, read_yaml_text


@dataclass(frozen=True)
class PlanItem:
    """A run of episodes that are all alike. Its labels come from the taxonomy.

    Attributes:
        task: The task to perform.
        object: The object to handle.
        repeat: How many episodes to collect.
        grasp: The grasp type to use.
        induce: A failure cause to bring about on purpose.
        recover: Whether to try to recover from that failure.
        note: Free text to show to the operator.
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
        """Return the operator's prompt, such as ``pick_place cup, INDUCE drop and recover``."""
        parts = [f"{self.task} {self.object}".strip()]
        if self.grasp:
            parts.append(f"{self.grasp} grasp")
        if self.induce:
            ending = "recover" if self.recover else "do not recover"
            parts.append(f"INDUCE {self.induce} and {ending}")
        parts.append(self.note)
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class SessionPlan:
    """The content of a plan file: at least one item, and an optional name."""

    items: tuple[PlanItem, ...]
    name: str = ""

    def __post_init__(self) -> None:
        if not self.items:
            raise ConfigError("items is empty. A plan needs at least one.")

    @property
    def total(self) -> int:
        """How many episodes the plan asks for."""
        return sum(item.repeat for item in self.items)

    def check(self, taxonomy: Taxonomy, source: str = "The plan") -> None:
        """Raise ``ConfigError`` for a label that is not in ``taxonomy``.

        ``source`` names the plan in the message.
        """
        for number, item in enumerate(self.items, 1):
            place = f"{source}: item {number}: "
            taxonomy.check("tasks", item.task, place)
            if item.object:
                taxonomy.check("objects", item.object, place)
            if item.grasp:
                taxonomy.check("grasp_types", item.grasp, place)
            if item.induce:
                taxonomy.check("failure_causes", item.induce, place)


def load_plan(path: Path | str, taxonomy: Taxonomy) -> SessionPlan:
    """Read a plan file.

    Raises:
        ConfigError: If the file is not valid, or uses a label that is not in ``taxonomy``.
    """
    plan = parse(SessionPlan, read_yaml_text(Path(path)), str(path))
    plan.check(taxonomy, str(path))
    return plan
