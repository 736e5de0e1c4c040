"""The episodes of a dataset: the record of each, its place in the dataset, and its frames.

A record holds an episode's labels with their exact times. The label features of its frames are
made from the record alone, so an episode can be relabelled without reading its bag.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.events import EVENT_KINDS
from contact_rig.samples import Floats, Times
from contact_rig_data.export.dataset.layout import (
    EVENT_FEATURES,
    FAILURE,
    SPAN_FEATURES,
    TIME,
    DatasetLayout,
)

Details = dict[str, Any]
"""A JSON object that describes an episode or its recording. ``survey/details.py`` makes them."""

TRAIN = "train"
"""The split that trainers learn from. Its episodes come first in a dataset."""

NO_TASK = "unspecified task"
"""The instruction of an episode that has none."""

# The value of a label feature in a frame that has no such label.
_NO_LABEL = -1


@dataclass(frozen=True)
class EpisodeRecord:
    """What is known of an episode before its frames are made. The manifest stores these fields.

    Attributes:
        id: ``RECORDING-NUMBER``. It is the same wherever the bag is copied to, and is safe as a
            file name.
        length: The number of frames, at least 1.
        samples: How many samples each channel that is not images has in the episode.
        instruction: The task as a sentence.
        outcome: ``success``, ``failure``, or empty if it was not judged.
        details: Labels, events, verdict, calibration, latencies and provenance.
    """

    id: str
    length: int
    samples: dict[str, int]
    instruction: str
    outcome: str = ""
    details: Details = field(default_factory=dict)

    @property
    def recording_id(self) -> str:
        """The first part of its ID, which is the session's ID and a checksum of the whole bag."""
        return self.id.rpartition("-")[0]

    @property
    def number(self) -> str:
        """The last part of its ID, which tells it from the other episodes of its bag."""
        return self.id.rpartition("-")[2]

    @property
    def index_in_bag(self) -> int:
        """The index that its marks give it."""
        return int(self.details["episode"])

    @property
    def recording(self) -> Details:
        """The details that it shares with the other episodes of its bag."""
        shared: Details = self.details["recording"]
        return shared

    @property
    def session_id(self) -> str:
        """The ID of its session, which survives moving, relabelling and recovery."""
        return str(self.recording["session"])

    @property
    def bag_messages(self) -> int:
        """How many messages its bag had. A bag that was still being copied had fewer."""
        return int(self.recording["messages"])

    @property
    def has_failed_check(self) -> bool:
        """Whether its verdict is ``failed``, so that a dataset has it only by ``--keep-faulty``."""
        return bool(self.details["verdict"] == "failed")


@dataclass(frozen=True)
class DatasetEntry:
    """An episode's place in a dataset. When assembling, it has ``part`` or else ``previous``.

    Attributes:
        index: From 0 in the whole dataset. The episodes of one split are consecutive.
        split: ``train``, ``validation`` or ``test``.
        record: The episode.
        part: The folder that the format's ``write`` filled, if the episode was just written.
        previous: Its index in the existing dataset. Its index and its split may have changed.
    """

    index: int
    split: str
    record: EpisodeRecord
    part: Path | None = None
    previous: int | None = None


@dataclass(frozen=True)
class Dataset:
    """A dataset in ``folder``, with its entries in order of index."""

    folder: Path
    layout: DatasetLayout
    entries: tuple[DatasetEntry, ...]

    @property
    def records(self) -> list[EpisodeRecord]:
        """The record of each episode, in order of index."""
        return [entry.record for entry in self.entries]

    @property
    def frame_count(self) -> int:
        """The number of frames in all of its episodes."""
        return sum(entry.record.length for entry in self.entries)


class NativeSamples(NamedTuple):
    """N samples at a channel's own rate: (N,) times, and (N, K) values of its K columns."""

    time_ns: Times
    values: Floats


@dataclass(frozen=True, eq=False)
class FrameChunk:
    """N consecutive frames of one episode, in a few tens of megabytes at most.

    Attributes:
        values: For each feature by name, an (N, *shape) array of its dtype. Until
            ``pictures.decode_chunks`` has decoded them, images are a list of ``Picture`` or None.
        samples: For each channel that is not images, the samples that these frames carry. Over
            an episode's chunks, each of its samples is there exactly once.
    """

    values: dict[str, Any]
    samples: dict[str, NativeSamples] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values[TIME])


def verdict_flags(details: Details) -> list[str]:
    """Return an episode's errors and warnings in short, such as ``frozen:wrist``, sorted."""
    flags = set()
    for finding in details["findings"]:
        if finding["severity"] != "unverified":
            code = finding["code"]
            flags.add(f"{code}:{finding['channel']}" if finding["channel"] else code)
    return sorted(flags)


def labels_used(details: Details) -> dict[str, tuple[str, ...]]:
    """Return the labels that an episode has in each group of ``DatasetLayout.labels``."""
    used = {group: tuple(span["label"] for span in details[group]) for group in SPAN_FEATURES}
    used["failure_causes"] = tuple(failure["cause"] for failure in details["failures"])
    return used


def frame_labels(
    layout: DatasetLayout, details: Details, begin: int, end: int
) -> dict[str, NDArray[np.int64]]:
    """Make the label features of an episode's frames from ``begin`` up to ``end``.

    Returns:
        By feature: (N,) indices into ``layout.labels``, with -1 for no label; or for events,
        (N, 4) counts in the order of ``EVENT_KINDS``.
    """
    features: dict[str, NDArray[np.int64]] = {}
    for group, name in SPAN_FEATURES.items():
        indices = np.full(end - begin, _NO_LABEL, np.int64)
        for span in details[group]:
            first_row = max(0, span["start_frame"] - begin)
            stop_row = max(0, span["end_frame"] + 1 - begin)
            indices[first_row:stop_row] = layout.labels[group].index(span["label"])
        features[name] = indices

    causes = np.full(end - begin, _NO_LABEL, np.int64)
    for failure in details["failures"]:
        if begin <= failure["frame"] < end:
            cause = layout.labels["failure_causes"].index(failure["cause"])
            causes[failure["frame"] - begin] = cause
    features[FAILURE] = causes

    for source, name in EVENT_FEATURES.items():
        counts = np.zeros((end - begin, len(EVENT_KINDS)), np.int64)
        for event in details["events"][source]:
            if begin <= event["frame"] < end:
                counts[event["frame"] - begin, EVENT_KINDS.index(event["kind"])] += 1
        features[name] = counts
    return features
