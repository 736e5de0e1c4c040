"""Compare a campaign with its targets, and plan the session that closes the largest gaps.

The plan is made greedily, one episode at a time. A target's *need* is the share of it that is still
missing. Each episode takes the task and the object with the greatest need together, and then the
neediest grasp type and cause of failure, so that it serves as many targets as it can.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from contact_rig.errors import ConfigError, choices
from contact_rig.session_plan import PlanItem, SessionPlan
from contact_rig.taxonomy import Taxonomy
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.tally import cell_label


@dataclass(frozen=True)
class TargetProgress:
    """How far one target is met. The fields are keys of the coverage's JSON.

    Attributes:
        axis: An axis of labels, or ``cell``.
        label: A label on that axis, or a ``cell_label``.
        episodes: How many episodes have it.
        target: How many are wanted.
    """

    axis: str
    label: str
    episodes: int
    target: int

    @property
    def missing(self) -> int:
        """How many more episodes would meet the target."""
        return max(0, self.target - self.episodes)


def progress_on_targets(holdings: Holdings) -> list[TargetProgress]:
    """Return the progress on every cell, in the tally's order, and then on each other target.

    Raises:
        ConfigError: The targets name a label that neither a taxonomy nor an episode has.
    """
    targets = holdings.campaign.settings.targets
    tally = holdings.tally
    wanted_by_axis = {
        "task": targets.tasks,
        "grasp_type": targets.grasp_types,
        "failure_cause": targets.failure_causes,
        "recovery": {"recovered": targets.recoveries} if targets.recoveries else {},
    }
    _check_target_labels(holdings, wanted_by_axis)

    cell_targets = {(cell.material, cell.geometry): cell.episodes for cell in targets.cells}
    progress = []
    for cell, episodes in tally.cells.items():
        target = cell_targets.get(cell, targets.per_cell)
        progress.append(TargetProgress("cell", cell_label(*cell), episodes, target))
    for axis, wanted in wanted_by_axis.items():
        for label, target in wanted.items():
            progress.append(TargetProgress(axis, label, tally.axes[axis][label], target))
    return progress


def _check_target_labels(holdings: Holdings, wanted_by_axis: dict[str, dict[str, int]]) -> None:
    """Refuse an unknown label in the targets, since no episode could ever meet a misspelt one."""
    targets = holdings.campaign.settings.targets
    named = [(axis, label) for axis, wanted in wanted_by_axis.items() for label in wanted]
    for cell in targets.cells:
        named += [("material", cell.material), ("geometry", cell.geometry)]
    named += [("task", task) for task in targets.task_objects]
    named += [("object", name) for names in targets.task_objects.values() for name in names]
    for axis, label in named:
        known = holdings.tally.axes[axis]
        if label not in known:
            raise ConfigError(
                f"{holdings.campaign.file}: targets: there is no {axis.replace('_', ' ')} "
                f"'{label}'. {choices(label, known)}"
            )


def next_plan(holdings: Holdings, progress: Sequence[TargetProgress]) -> SessionPlan | None:
    """Return a plan for one session; None if no episode could close a gap.

    It uses the labels of the first of ``holdings.taxonomies``.

    Args:
        holdings: What the campaign holds.
        progress: What ``progress_on_targets`` gives for it.
    """
    planner = _EpisodePlanner(holdings, progress)
    repeats: Counter[PlanItem] = Counter()
    for _ in range(holdings.campaign.settings.targets.session_episodes):
        item = planner.plan_episode()
        if item is None:
            break
        repeats[item] += 1
    if not repeats:
        return None
    items = sorted(repeats, key=lambda item: (item.task, item.object, item.induce, item.grasp))
    return SessionPlan(tuple(replace(item, repeat=repeats[item]) for item in items), "next_session")


def cells_without_object(
    holdings: Holdings, progress: Sequence[TargetProgress]
) -> list[TargetProgress]:
    """Return the cells under their target for which the taxonomy has no object to plan with."""
    reachable = set(_cell_of_each_object(holdings.taxonomies[0]).values())
    short_cells = [each for each in progress if each.axis == "cell" and each.missing]
    return [cell for cell in short_cells if cell.label not in reachable]


def save_plan(plan: SessionPlan, path: Path) -> None:
    """Write a plan to a new file.

    Raises:
        ConfigError: The file exists already, or cannot be written.
    """
    items = [{key: value for key, value in asdict(item).items() if value} for item in plan.items]
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(yaml_text({"name": plan.name, "items": items}))
    except FileExistsError:
        raise ConfigError(f"{path} already exists, and is never overwritten.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write the plan {path}: {error.strerror}.") from error


def _cell_of_each_object(taxonomy: Taxonomy) -> dict[str, str]:
    return {
        name: cell_label(described.material, described.geometry)
        for name, described in taxonomy.objects.items()
    }


class _EpisodePlanner:
    """Plans episodes one by one, and counts each as if it had been recorded."""

    def __init__(self, holdings: Holdings, progress: Sequence[TargetProgress]) -> None:
        self._taxonomy = holdings.taxonomies[0]
        self._task_objects = holdings.campaign.settings.targets.task_objects
        self._cell_of_object = _cell_of_each_object(self._taxonomy)
        self._targets = {(each.axis, each.label): each.target for each in progress}
        self._episodes = Counter({(each.axis, each.label): each.episodes for each in progress})
        self._object_uses = Counter(episode.object for episode in holdings.episodes)
        self._task_uses = Counter(episode.task for episode in holdings.episodes)

    def plan_episode(self) -> PlanItem | None:
        """Return the next episode; None if it would serve no target."""
        taxonomy = self._taxonomy
        task, object_name = max(map(self._with_best_object, taxonomy.tasks), key=self._priority)
        grasp = self._neediest("grasp_type", taxonomy.grasp_types)
        cause = self._neediest("failure_cause", taxonomy.failure_causes)
        recover = bool(self._need("recovery", "recovered") and taxonomy.failure_causes)
        if recover and not cause:
            cause = taxonomy.failure_causes[0]  # A recovery needs some failure to recover from.
        served = [
            ("task", task),
            ("cell", self._cell_of_object.get(object_name, "")),
            ("grasp_type", grasp),
            ("failure_cause", cause),
            ("recovery", "recovered" if recover else ""),
        ]
        if not any(self._need(axis, label) for axis, label in served):
            return None
        self._episodes.update(served)
        self._object_uses[object_name] += 1
        return PlanItem(task, object_name, grasp=grasp, induce=cause, recover=recover)

    def _with_best_object(self, task: str) -> tuple[str, str]:
        """Return the task with the best object that suits it, or with an empty name if none."""
        allowed = self._task_objects.get(task, self._cell_of_object)
        pairs = [(task, name) for name in allowed if name in self._cell_of_object]
        return max(pairs, key=self._priority, default=(task, ""))

    def _priority(self, task_and_object: tuple[str, str]) -> tuple[float, int, int]:
        """Rank by need. Ties go to the commonest task, and then to the least used object."""
        task, object_name = task_and_object
        cell = self._cell_of_object.get(object_name, "")
        need = self._need("task", task) + self._need("cell", cell)
        return need, self._task_uses[task], -self._object_uses[object_name]

    def _need(self, axis: str, label: str) -> float:
        """Return the share of a label's target that is still missing; 0 if it has no target."""
        target = self._targets.get((axis, label), 0)
        return max(0, target - self._episodes[axis, label]) / max(1, target)

    def _neediest(self, axis: str, labels: Iterable[str]) -> str:
        """Return the label with the greatest need; empty if none has any."""
        return max(("", *labels), key=lambda label: self._need(axis, label))
