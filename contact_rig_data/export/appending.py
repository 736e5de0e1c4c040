"""How the episodes that an export has just read relate to those that it already has."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from contact_rig_data.export.format import Record
from contact_rig_data.export.settings import ExportSettings

Relation = Literal["new", "same", "relabelled", "replaces", "other rig"]
"""``relabelled`` has the same frames with other labels. ``replaces`` has other frames: it is from
a fuller copy of the bag, or its bounds, masks or retiming have changed. ``other rig`` was read
otherwise."""

# What decides the numbers and the images of an episode's frames, beside its bag and its rig.
_FRAMING = ("start_ns", "end_ns", "masks")


class KnownEpisodes:
    """The episodes of a dataset, and then also those that an export has decided to add.

    An episode is known by its session, which the bag's first messages give, and by its number. So
    it is found again in a bag that was moved, or that was still being copied when it was exported.
    """

    def __init__(self, records: Iterable[Record]) -> None:
        self._by_session: dict[str, list[Record]] = {}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        """Remember one."""
        self._by_session.setdefault(session_of(record), []).append(record)

    def remove(self, record: Record) -> None:
        """Forget one."""
        self._by_session[session_of(record)].remove(record)

    def of_session(self, session: str) -> list[Record]:
        """Those of one session."""
        return list(self._by_session.get(session, ()))

    def counterpart(self, record: Record) -> Record | None:
        """The known episode that is the same attempt as ``record``, if there is one."""
        for known in self.of_session(session_of(record)):
            same_number = known.id.rpartition("-")[2] == record.id.rpartition("-")[2]
            if known.id == record.id or (same_number and _messages(known) != _messages(record)):
                return known
        return None


def relation(record: Record, known: Record | None) -> Relation:
    """What ``record`` is to its counterpart in the dataset."""
    if known is None:
        return "new"
    if _messages(record) < _messages(known):
        return "same"
    if _declared_rig(record) != _declared_rig(known):
        return "other rig"
    same_frames = all(record.details[key] == known.details[key] for key in _FRAMING)
    same_frames &= _retiming(record) == _retiming(known)
    if record.id != known.id or record.length != known.length or not same_frames:
        return "replaces"
    return "same" if _labels(record) == _labels(known) else "relabelled"


def with_given_task(record: Record, known: Record | None) -> Record:
    """An instruction that ``--task`` once gave stays, unless ``--task`` gives another."""
    if known is None or record.details["task_given"] or not known.details["task_given"]:
        return record
    details = record.details | {"task_given": True}
    return replace(record, instruction=known.instruction, details=details)


def passes_filters(record: Record, settings: ExportSettings) -> bool:
    """Whether ``--only-outcome``, ``--only-task`` and ``--skip-unlabelled`` take an episode."""
    if settings.only_outcome and (record.outcome or "unjudged") not in settings.only_outcome:
        return False
    if settings.only_task and record.details["task"] not in settings.only_task:
        return False
    return bool(record.details["subtasks"]) or not settings.skip_unlabelled


def session_of(record: Record) -> str:
    """The ID of an episode's session, which survives moving, relabelling and recovery."""
    return str(record.details["recording"]["session"])


def _messages(record: Record) -> int:
    return int(record.details["recording"]["messages"])


def _retiming(record: Record) -> object:
    return record.details["recording"]["retimed_ms"]


def _declared_rig(record: Record) -> dict[str, Any]:
    """The rig that its bag was read with, less what was measured, and less its own name."""
    recording = record.details["recording"]
    channels = {}
    for name, channel in recording["rig"]["channels"].items():
        latency_ms = round(channel["latency_ms"] - recording["retimed_ms"].get(name, 0.0), 6)
        channels[name] = channel | {"measured_rate_hz": None, "latency_ms": latency_ms}
    return dict(recording["rig"]) | {"name": "", "channels": channels}


def _labels(record: Record) -> object:
    return record.instruction, record.outcome, record.details | {"recording": None, "zeros": None}
