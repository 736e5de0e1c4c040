"""Tells how an episode that was just surveyed relates to those that a dataset already has.

An episode is known by its session, which the bag's first messages give, and by its number. So it is
found again in a bag that was moved, or that was still being copied when it was exported. Everything
is compared by the records, as the manifest stores them.
"""

from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto

from contact_rig_data.export.dataset.episodes import Details, EpisodeRecord
from contact_rig_data.export.selection import filter_reason
from contact_rig_data.export.settings import ExportSettings

# The details that decide the numbers and the images of an episode, beside its bag and its rig.
_FRAMING_KEYS = ("start_ns", "end_ns", "masks")
# Latencies are compared to this many decimals of a millisecond, which is a nanosecond.
_LATENCY_DECIMALS = 6


class EpisodeChange(Enum):
    """How a surveyed episode differs from its counterpart in the dataset."""

    NEW = auto()
    """It has no counterpart."""
    NONE = auto()
    """It is the same, or it comes from a less complete copy of the bag."""
    OTHER_RIG = auto()
    """Its bag was read with another rig file."""
    LABELS = auto()
    """It has the same frames, with other labels, outcome or verdict."""
    FRAMES = auto()
    """It comes from a fuller copy of the bag, or its bounds, masks or retiming have changed."""


class KnownEpisodes:
    """The episodes of a dataset, and then also those that an export has decided to add."""

    def __init__(self, records: Iterable[EpisodeRecord]) -> None:
        self._by_session: dict[str, list[EpisodeRecord]] = {}
        for record in records:
            self.add(record)

    def add(self, record: EpisodeRecord) -> None:
        """Remember an episode."""
        self._by_session.setdefault(record.session_id, []).append(record)

    def remove(self, record: EpisodeRecord) -> None:
        """Forget an episode that is known."""
        self._by_session[record.session_id].remove(record)

    def of_session(self, session_id: str) -> list[EpisodeRecord]:
        """Return the known episodes of one session, in a new list."""
        return list(self._by_session.get(session_id, ()))

    def counterpart(self, record: EpisodeRecord) -> EpisodeRecord | None:
        """Return the known episode that is the same attempt as ``record``, if there is one.

        It has the same ID, or the same number in a longer or shorter copy of the bag. Two bags of
        one length with different content merely begin alike.
        """
        for known in self.of_session(record.session_id):
            is_other_copy = known.bag_messages != record.bag_messages
            if known.id == record.id or (is_other_copy and known.number == record.number):
                return known
        return None


def change_from(known: EpisodeRecord | None, record: EpisodeRecord) -> EpisodeChange:
    """Tell how ``record`` differs from ``known``, its counterpart in the dataset or None."""
    if known is None:
        return EpisodeChange.NEW
    if record.bag_messages < known.bag_messages:
        return EpisodeChange.NONE
    if _declared_rig(record) != _declared_rig(known):
        return EpisodeChange.OTHER_RIG
    if _framing(record) != _framing(known):
        return EpisodeChange.FRAMES
    if _labelling(record) != _labelling(known):
        return EpisodeChange.LABELS
    return EpisodeChange.NONE


def _declared_rig(record: EpisodeRecord) -> Details:
    """Return the rig that an episode's bag was read with, less its name and what was measured."""
    rig = record.recording["rig"]
    channels = {}
    for name, channel in rig["channels"].items():
        retimed_ms = record.recording["retimed_ms"].get(name, 0.0)
        latency_ms = round(channel["latency_ms"] - retimed_ms, _LATENCY_DECIMALS)
        channels[name] = channel | {"measured_rate_hz": None, "latency_ms": latency_ms}
    return {**rig, "name": "", "channels": channels}


def _framing(record: EpisodeRecord) -> object:
    """Return all that decides an episode's frames, given its declared rig."""
    own = [record.details[key] for key in _FRAMING_KEYS]
    return record.id, record.length, own, record.recording["retimed_ms"]


def _labelling(record: EpisodeRecord) -> object:
    """Return an episode's labels. Its zeros are left out, as a surveyed record has none yet."""
    return record.instruction, record.outcome, record.details | {"recording": None, "zeros": None}


def with_given_task(record: EpisodeRecord, known: EpisodeRecord | None) -> EpisodeRecord:
    """Keep the instruction that ``--task`` gave to ``known``, unless ``--task`` gives another."""
    if known is None or record.details["task_given"] or not known.details["task_given"]:
        return record
    details = record.details | {"task_given": True}
    return replace(record, instruction=known.instruction, details=details)


def passes_filters(record: EpisodeRecord, settings: ExportSettings) -> bool:
    """Tell whether ``--only-outcome``, ``--only-task`` and ``--skip-unlabelled`` take a record."""
    has_subtasks = bool(record.details["subtasks"])
    return not filter_reason(settings, record.outcome, record.details["task"], has_subtasks)
