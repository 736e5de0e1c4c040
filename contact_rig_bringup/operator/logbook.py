"""The state of a session, all of which follows from its marks."""

from collections import Counter
from collections.abc import Iterable

from contact_rig.episodes import Episode
from contact_rig.marks import Mark, marks_in_force
from contact_rig.session_plan import PlanItem, SessionPlan
from contact_rig.taxonomy import Taxonomy
from contact_rig_data.labels import by_episode, episode_of

_OPEN_END_NS = 2**63 - 1


class Logbook:
    """What a session is set up with, and what has been marked in it.

    Attributes:
        marks: Every accepted mark.
        standing: Those that were not undone.
        groups: The standing marks of each episode, by its index.
        episodes: The same as episodes. An open one has no end in sight.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        channels: Iterable[str] = (),
        plan: SessionPlan | None = None,
        operator: str = "",
    ) -> None:
        self.taxonomy, self.plan, self.operator = taxonomy, plan, operator
        self.channels = tuple(channels)
        self.marks: list[Mark] = []
        self.standing: list[Mark] = []
        self.groups: dict[int, list[Mark]] = {}
        self.episodes: dict[int, Episode] = {}

    def add(self, marks: Iterable[Mark]) -> None:
        """Take in accepted marks."""
        self.marks += marks
        self.standing, before = marks_in_force(self.marks), self.groups
        self.groups = by_episode(self.standing)
        self.episodes = {
            index: self.episodes[index]
            if group == before.get(index)
            else episode_of(group, _OPEN_END_NS)
            for index, group in self.groups.items()
        }

    @property
    def latest(self) -> Episode | None:
        """The episode that was started last."""
        return next(reversed(self.episodes.values()), None)

    @property
    def open(self) -> Episode | None:
        """The episode that is running."""
        return self.latest if self.latest and not self.latest.complete else None

    @property
    def kept(self) -> list[Episode]:
        """The episodes that were ended and not discarded."""
        return [e for e in self.episodes.values() if e.complete and not e.discarded]

    def next_subtask(self, episode: Episode) -> str:
        """What follows in the task's order, or nothing. Going back to a subtask resumes there."""
        task = self.taxonomy.tasks.get(episode.task)
        order, at = task.subtasks if task else (), -1
        for label in (m.label for m in self.groups[episode.index] if m.kind == "subtask"):
            places = [place for place, name in enumerate(order) if name == label]
            at = next((place for place in places if place > at), places[-1] if places else at)
        return order[at + 1] if at + 1 < len(order) else ""

    def item(self, number: int) -> PlanItem | None:
        """The plan's item of that number, counted from 1."""
        items = self.plan.items if self.plan else ()
        return items[number - 1] if 0 < number <= len(items) else None

    def remaining(self) -> dict[int, int]:
        """How many episodes each unfinished item of the plan still needs, in order."""
        done = Counter(episode.plan_item for episode in self.kept)
        skipped = {mark.plan_item for mark in self.standing if mark.kind == "skip"}
        items = enumerate(self.plan.items if self.plan else (), 1)
        left = {number: item.repeat - done[number] for number, item in items}
        return {n: count for n, count in left.items() if count > 0 and n not in skipped}

    @property
    def next_item(self) -> int:
        """The number of the item to collect now, or 0."""
        return next(iter(self.remaining()), 0)
