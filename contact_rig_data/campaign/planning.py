"""The next session's plan, made from the gaps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.session_plan import PlanItem, SessionPlan
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.campaign.gaps import Goal
from contact_rig_data.campaign.holdings import Holdings


def next_plan(holdings: Holdings, goals: Sequence[Goal]) -> SessionPlan | None:
    """One session's worth, the emptiest first; None if no episode could close a gap.

    Each episode serves as many targets as it can. Its labels are those of the first taxonomy.
    """
    planner, items = _Planner(holdings, goals), Counter[PlanItem]()
    for _ in range(holdings.campaign.settings.targets.session_episodes):
        if item := planner.step():
            items[item] += 1
    ordered = sorted(items, key=lambda item: (item.task, item.object, item.induce, item.grasp))
    repeated = tuple(replace(item, repeat=items[item]) for item in ordered)
    return SessionPlan(repeated, "next_session") if repeated else None


def without_object(holdings: Holdings, goals: Sequence[Goal]) -> list[Goal]:
    """The cells under their target for which the taxonomy has no object to plan with."""
    cells = {f"{o.material} {o.geometry}" for o in holdings.taxonomies[0].objects.values()}
    return [
        goal for goal in goals if goal.axis == "cell" and goal.missing and goal.label not in cells
    ]


def save_plan(plan: SessionPlan, path: Path) -> None:
    """Write a new plan file."""
    items = [{key: value for key, value in asdict(item).items() if value} for item in plan.items]
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(yaml_text({"name": plan.name, "items": items}))
    except FileExistsError:
        raise ConfigError(f"{path} already exists, and is never overwritten.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write the plan {path}: {error.strerror}.") from error


class _Planner:
    def __init__(self, holdings: Holdings, goals: Sequence[Goal]) -> None:
        self._taxonomy = taxonomy = holdings.taxonomies[0]
        self._suits = holdings.campaign.settings.targets.task_objects
        self._targets = {(goal.axis, goal.label): goal.target for goal in goals}
        self._held = Counter({(goal.axis, goal.label): goal.episodes for goal in goals})
        self._cells = {name: f"{o.material} {o.geometry}" for name, o in taxonomy.objects.items()}
        self._uses = Counter(episode.object for episode in holdings.episodes)
        self._habits = Counter(episode.task for episode in holdings.episodes)

    def step(self) -> PlanItem | None:
        """Plan one more episode."""
        task, thing = max(self._pairs(), key=self._worth)
        grasp = self._neediest("grasp_type", self._taxonomy.grasp_types)
        cause = self._neediest("failure_cause", self._taxonomy.failure_causes)
        recover = bool(self._need("recovery", "recovered") and self._taxonomy.failure_causes)
        cause = cause or (self._taxonomy.failure_causes[0] if recover else "")
        served = {"task": task, "cell": self._cells.get(thing, ""), "grasp_type": grasp}
        served |= {"failure_cause": cause, "recovery": "recovered" * recover}
        if not any(self._need(*goal) for goal in served.items()):
            return None
        self._held.update(served.items())
        self._uses[thing] += 1
        return PlanItem(task, thing, grasp=grasp, induce=cause, recover=recover)

    def _pairs(self) -> Iterable[tuple[str, str]]:
        """Each task with its best object."""
        for task in self._taxonomy.tasks:
            things = [name for name in self._suits.get(task, self._cells) if name in self._cells]
            yield max(((task, thing) for thing in things or [""]), key=self._worth)

    def _worth(self, pair: tuple[str, str]) -> tuple[float, int, int]:
        task, thing = pair
        need = self._need("task", task) + self._need("cell", self._cells.get(thing, ""))
        return need, self._habits[task], -self._uses[thing]

    def _need(self, axis: str, label: str) -> float:
        """The share of a target that is still missing."""
        target = self._targets.get((axis, label), 0)
        return max(0, target - self._held[axis, label]) / max(1, target)

    def _neediest(self, axis: str, labels: Iterable[str]) -> str:
        return max(("", *labels), key=lambda label: self._need(axis, label))
