"""Frames as rows of Parquet, in the types that Hugging Face's datasets casts to LeRobot's.

No column has more than one dimension, because LeRobot's dataset tools fail on those that do. A
window of W samples of K numbers is stored row by row, as W * K numbers.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from contact_rig_data.export.dataset.episodes import Dataset
from contact_rig_data.export.dataset.layout import Feature

# The columns that LeRobot requires in every row.
INDEXES = (
    Feature("timestamp", "float32", (), "time"),
    Feature("frame_index", "int64", (), "label"),
    Feature("episode_index", "int64", (), "label"),
    Feature("index", "int64", (), "label"),
    Feature("task_index", "int64", (), "label"),
)
# Rows are written in groups of about this size, which is what a reader holds at once.
_GROUP_BYTES = 4 << 20


class DatasetIndexes:
    """The numbers that only the whole dataset can give to an episode and its frames.

    Attributes:
        tasks: Each instruction's ``task_index``.
        offsets: By episode, the ``index`` of its first frame.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.tasks: dict[str, int] = {}
        self.offsets: list[int] = []
        offset = 0
        for entry in dataset.entries:
            self.tasks.setdefault(entry.record.instruction, len(self.tasks))
            self.offsets.append(offset)
            offset += entry.record.length

    def columns(self, episode: int, frames: range) -> dict[str, NDArray[Any]]:
        """Return an (N,) array for each of ``INDEXES``, for N ``frames`` of an episode."""
        rows = np.array(frames, np.int64)
        instruction = self._dataset.entries[episode].record.instruction
        return {
            "timestamp": (rows / self._dataset.layout.fps).astype(np.float32),
            "frame_index": rows,
            "episode_index": np.full_like(rows, episode),
            "index": rows + self.offsets[episode],
            "task_index": np.full_like(rows, self.tasks[instruction]),
        }


def stored_width(feature: Feature) -> int:
    """Return how many numbers each row holds of a feature that is not an image."""
    return math.prod(feature.shape)


def to_arrow(feature: Feature, values: NDArray[Any]) -> Any:
    """Turn (N, *shape) values into an Arrow column. LeRobot wants a single number as a scalar."""
    column = pa.array(values.ravel())
    width = stored_width(feature)
    return column if width == 1 else pa.FixedSizeListArray.from_arrays(column, width)


def to_numpy(feature: Feature, column: Any) -> Any:
    """Turn an Arrow column back into (N, *shape) values."""
    numbers = column.flatten() if pa.types.is_fixed_size_list(column.type) else column
    return numbers.to_numpy(zero_copy_only=False).reshape(len(column), *feature.shape)


class RowGroupWriter:
    """Writes a Parquet file in row groups of a few megabytes. Use it in a ``with`` block."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._bytes = 0

    def add(self, columns: dict[str, Any]) -> None:
        """Add rows, given as an Arrow array for each column."""
        self._waiting.append(pa.record_batch(columns))
        self._bytes += self._waiting[-1].nbytes
        if self._bytes >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        table = pa.Table.from_batches(self._waiting)
        self._waiting = []
        self._bytes = 0
        if self._writer is None:  # The schema is known only from the first rows.
            self._writer = pq.ParquetWriter(
                self._path,
                table.schema,
                compression="zstd",
                use_dictionary=False,
                write_statistics=["episode_index"],
                write_page_checksum=True,
            )
        self._writer.write_table(table)

    def __enter__(self) -> "RowGroupWriter":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if self._waiting and kind is None:
            self._flush()
        if self._writer:
            self._writer.close()
        pa.default_memory_pool().release_unused()


def read_batches(path: Path, rows: int) -> Iterator[Any]:
    """Yield a file's rows as Arrow batches of up to ``rows``, holding one row group at a time."""
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, use_threads=False).to_batches(rows)
