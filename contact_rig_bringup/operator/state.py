"""The state of a session that is being marked: its episodes, and its progress through the plan.

All of it is derived from the accepted marks. So an undo needs no code of its own here, and a
restarted session node gets the same state back by reading the marks from the disk.
"""

from collections import Counter
from collections.abc import Iterable

from contact_rig.episodes import Episode
from contact_rig.marks import Mark, marks_in_force
from contact_rig.session_plan import PlanItem, SessionPlan
from contact_rig.taxonomy import Taxonomy
from contact_rig.units import FOREVER_NS
from contact_rig_data.labels import by_episode, episode_of


class SessionState:
    """What a session is set up with, and what has been marked in it.

    Attributes:
        taxonomy: The labels that are allowed.
        channels: The names of the rig's channels.
        plan: The episodes to collect, if there is a plan.
        operator: The operator's pseudonym.
        marks: Every accepted mark, in order.
        marks_in_force: Those of them that have not been undone, without the ``undo`` marks.
        marks_by_episode: The marks in force of each episode, by its index. The start comes first.
        episodes: The episodes by index, in order. An open one ends at ``FOREVER_NS``.
    """

    def __init__(
        self,
        taxonomy: Taxonomy,
        channels: Iterable[str] = (),
        plan: SessionPlan | None = None,
        operator: str = "",
    ) -> None:
        self.taxonomy = taxonomy
        self.channels = tuple(channels)
        self.plan = plan
        self.operator = operator
        self.marks: list[Mark] = []
        self.marks_in_force: list[Mark] = []
        self.marks_by_episode: dict[int, list[Mark]] = {}
        self.episodes: dict[int, Episode] = {}

    def add(self, marks: Iterable[Mark]) -> None:
        """Take in accepted marks, and bring the episodes up to date."""
        self.marks += marks
        self.marks_in_force = marks_in_force(self.marks)
        marks_by_episode = by_episode(self.marks_in_force)
        episodes = {}
        for index, episode_marks in marks_by_episode.items():
            # Only a changed episode is built again, so that a long session stays quick.
            if episode_marks == self.marks_by_episode.get(index):
                episodes[index] = self.episodes[index]
            else:
                episodes[index] = episode_of(episode_marks, FOREVER_NS)
        self.marks_by_episode = marks_by_episode
        self.episodes = episodes

    @property
    def latest_episode(self) -> Episode | None:
        """The episode that was started last, or None before the first."""
        return next(reversed(self.episodes.values()), None)

    @property
    def open_episode(self) -> Episode | None:
        """The episode that is running, or None."""
        latest = self.latest_episode
        return latest if latest and not latest.complete else None

    @property
    def kept_episodes(self) -> list[Episode]:
        """The episodes that were ended and not discarded."""
        return [each for each in self.episodes.values() if each.complete and not each.discarded]

    def next_subtask(self, episode: Episode) -> str:
        """Return the subtask that follows the marked ones in the task's order, or "" at its end.

        A task may list a subtask several times. Each mark moves on to the next place of its label.
        If there is none ahead, the operator has gone back, and the order resumes from the label's
        last place. A label that the task does not list changes nothing.
        """
        task = self.taxonomy.tasks.get(episode.task)
        order = task.subtasks if task else ()
        position = -1
        for mark in self.marks_by_episode[episode.index]:
            if mark.kind != "subtask" or mark.label not in order:
                continue
            places = [place for place, label in enumerate(order) if label == mark.label]
            places_ahead = [place for place in places if place > position]
            position = places_ahead[0] if places_ahead else places[-1]
        return order[position + 1] if position + 1 < len(order) else ""

    def plan_item(self, number: int) -> PlanItem | None:
        """Return the plan's item with this number, counted from 1, or None if there is none."""
        items = self.plan.items if self.plan else ()
        return items[number - 1] if 0 < number <= len(items) else None

    def episodes_to_collect(self) -> dict[int, int]:
        """Return how many episodes each unfinished item of the plan still needs, by its number.

        The items are in the plan's order. One that was skipped needs none.
        """
        if self.plan is None:
            return {}
        collected = Counter(episode.plan_item for episode in self.kept_episodes)
        skipped = {mark.plan_item for mark in self.marks_in_force if mark.kind == "skip"}
        return {
            number: item.repeat - collected[number]
            for number, item in enumerate(self.plan.items, start=1)
            if collected[number] < item.repeat and number not in skipped
        }

    @property
    def next_item_number(self) -> int:
        """The number of the plan's item to collect now, or 0 if there is none."""
        return next(iter(self.episodes_to_collect()), 0)
