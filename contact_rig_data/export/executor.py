"""What an export needs of whatever runs its tasks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


class Executor(Protocol):
    """Tasks and results are picklable, functions are a module's own, and paths are absolute.

    A task may be run again, even while its first run goes on: each writes to a folder of its own
    and renames it. Every worker must see the bags and the output at the same paths.
    """

    def run(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        """Each task's position and result as it ends. A task's error is raised as it is."""
