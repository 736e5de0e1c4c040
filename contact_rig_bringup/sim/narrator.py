"""The scripted operator, who marks each episode with the labels of the default taxonomy."""

from collections.abc import Callable
from dataclasses import replace

from contact_rig.marks import Mark

OPERATOR = "simulator"


class Narrator:
    """Makes the marks that the session node would make of the same requests."""

    def __init__(self, now_ns: Callable[[], int]) -> None:
        self._now_ns = now_ns
        self._fresh: list[Mark] = []
        self._current: dict[str, str] = {}
        self._count, self._episode, self._failure = 0, -1, 0

    def take(self) -> list[Mark]:
        """The marks made since the last call."""
        marks, self._fresh = self._fresh, []
        return marks

    def mark(self, request: Mark) -> None:
        """Mark something that happens now."""
        self._count += 1
        if request.kind == "start":
            self._episode, self._current = self._episode + 1, {}
        elif request.kind == "failure":
            self._failure = self._count
        elif request.kind == "recovery":
            request = replace(request, target=self._failure)
        mark = replace(request, id=self._count, episode=self._episode, by=OPERATOR)
        self._fresh.append(replace(mark, time_ns=self._now_ns()))

    def begin(self, **labels: str) -> None:
        """Begin a ``subtask``, ``phase``, ``primitive`` or ``grasp``, unless it is going on."""
        for kind, label in labels.items():
            if self._current.get(kind) != label:
                self._current[kind] = label
                self.mark(Mark(kind, label))
