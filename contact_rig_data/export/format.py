"""What a format has to do, and what it is given.

An export writes each episode's part in a worker, assembles the parts in a new folder, and reads
each new episode back in a worker to compare it with the bag. Only then does the folder get its
name. The manifest ``contact_rig.json`` and the card ``README.md`` are added for every format.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from contact_rig.errors import ContactRigError, SetupError, choices
from contact_rig.samples import Floats, Times
from contact_rig_data.export.layout import TIME, Layout

FORMATS = {"lerobot": "export", "lerobot-v2": "export", "hdf5": "export", "rlds": "rlds"}
"""Each with the extra that it needs. Its module in this package has "_" in the place of "-"."""
TRAIN = "train"
"""The split that trainers learn from. Its episodes come first in a dataset."""


class ExportError(ContactRigError):
    """The bags cannot make the dataset that was asked for."""


class VerificationError(ContactRigError):
    """What was written differs from the bag."""

    exit_status = 1


class Native(NamedTuple):
    """N samples at a channel's own rate: (N,) times, and (N, len(stream.columns)) values."""

    time_ns: Times
    values: Floats


@dataclass(frozen=True, eq=False)
class Chunk:
    """N consecutive frames of one episode, in a few tens of megabytes at most.

    Attributes:
        values: For each feature, an array (N, *shape) of its dtype.
        samples: For each channel that is not images, the samples that these frames carry. Over
            an episode's chunks, each of its samples is there exactly once.
    """

    values: dict[str, Any]
    samples: dict[str, Native] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values[TIME])


@dataclass(frozen=True)
class Record:
    """What is known of an episode before its frames are made. The manifest keeps it as JSON.

    Attributes:
        id: The same for this episode wherever its bag is copied to. It is safe as a file name.
        length: The number of frames, at least 1.
        samples: How many native-rate samples each channel of ``Chunk.samples`` has in all.
        instruction: The task as a sentence.
        outcome: ``success``, ``failure``, or empty if it was not judged.
        details: Labels, events, calibration, latencies and provenance, ready for ``json.dumps``.
    """

    id: str
    length: int
    samples: dict[str, int]
    instruction: str
    outcome: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """An episode's place in a dataset. When assembling, it has ``part`` or else ``previous``.

    Attributes:
        index: From 0 in the whole dataset. The episodes of one split are consecutive.
        split: Such as ``train``, ``validation`` or ``test``.
        part: The folder that ``write`` filled.
        previous: Its index in the existing dataset. Its index and its split may have changed.
    """

    index: int
    split: str
    record: Record
    part: Path | None = None
    previous: int | None = None


@dataclass(frozen=True)
class Dataset:
    """A dataset in ``folder``, with its entries in order of index."""

    folder: Path
    layout: Layout
    entries: tuple[Entry, ...]


class Format(Protocol):
    """A module with these three functions. Memory must not grow with an episode's length.

    It may also have a ``Shortcut`` for ``pictures.develop``, to be given pictures in its own form.
    One with ``RELABELS_ROWS = True`` gives an entry of the existing dataset the labels of its
    record as it assembles. In any other format, a relabelled episode is written again.
    """

    def write(self, layout: Layout, record: Record, chunks: Iterable[Chunk], part: Path) -> None:
        """Write one episode into the empty folder ``part``. It runs in a worker."""

    def assemble(self, dataset: Dataset, existing: Dataset | None) -> None:
        """Fill the empty ``dataset.folder``, changing neither the parts nor ``existing``.

        Hard links to their files are fine. Episodes of ``existing`` that no entry names, as
        after a withdrawal of consent, must leave no trace.
        """

    def read(self, dataset: Dataset, index: int) -> Iterator[Chunk]:
        """One episode as the files hold it, in chunks of any bounded size. It runs in a worker.

        Give every feature under its own name, and pictures as decoded. A format that stores
        ``samples`` in place of the ``window`` features gives those, in any of the chunks. Raise
        ``VerificationError`` where the files contradict each other.
        """


def load_format(name: str) -> Format:
    """One of ``FORMATS``."""
    if name not in FORMATS:
        raise ExportError(f"There is no format '{name}'. {choices(name, FORMATS)}")
    module = name.replace("-", "_")
    try:
        return cast(Format, import_module(f"contact_rig_data.export.{module}"))
    except ImportError as error:
        raise SetupError(
            f'The {name} format needs {error.name}: pip install "contact_rig[{FORMATS[name]}]".'
        ) from error
