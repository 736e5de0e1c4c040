"""Copy the numbers out of all messages that share one layout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.layout import Columns, Layout, Numbers
from contact_rig.messages.packed import Bytes
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import SECOND

# With more runs than this, as in a list of x, y, z triples, one indexed copy is quicker.
_MAX_RUNS = 4
_FEW_ROWS = 64


class Gather:
    """For rows of (N, ``length``) bytes. ``index`` gives each column its place in the result.

    The stamp is that of ``part``, a message within the message, or where it has none the whole's.

    Attributes:
        foreign: Whether such messages belong to another channel that shares the topic.
    """

    def __init__(
        self,
        layout: Layout,
        data: bytes,
        columns: Columns,
        index: dict[str, int],
        part: dict[str, Any] | None = None,
    ) -> None:
        self.length = len(data)
        self.foreign = False
        self._fixed = np.array(layout.fixed, np.intp)
        self._template = np.frombuffer(data, np.uint8)[self._fixed]
        self._spans = _spans(self._fixed, data)
        self._stamps = [stamp for each in (part or {}, layout.tree) if (stamp := _stamp_of(each))]
        present = [(number, index[name]) for name, number in columns.items() if number is not None]
        self.width = len(present)
        self._runs = _runs(present)
        self._scattered = _scattered(present) if len(self._runs) > _MAX_RUNS else []

    def matches(self, rows: Bytes) -> Mask:
        """Which rows have this layout."""
        return np.asarray((rows[:, self._fixed] == self._template).all(axis=1))

    def matches_all(self, rows: Bytes) -> bool:
        """The same for all rows at once, which is quicker."""
        if len(rows) > _FEW_ROWS and all(
            _view(rows, span).copy().tobytes() == text * len(rows) for span, text in self._spans
        ):
            return True
        return rows.take(self._fixed, axis=1).tobytes() == self._template.tobytes() * len(rows)

    def read(self, rows: Bytes, width: int) -> tuple[Times, Floats]:
        """(N,) stamps, 0 without a header, and (N, width) values, NaN where it has none."""
        shape = len(rows), width
        values = np.empty(shape) if width == self.width else np.full(shape, np.nan)
        with np.errstate(invalid="ignore"):
            for dtype, offsets, targets in self._scattered:
                values[:, targets] = rows.take(offsets, axis=1).view(dtype)
            for numbers, first in () if self._scattered else self._runs:
                values[:, first : first + numbers.count] = _view(rows, numbers)
        if not self._stamps:
            return np.zeros(len(rows), np.int64), values
        stamps = _read_stamps(rows, *self._stamps[0])
        for outer in self._stamps[1:]:
            stamps = np.where(stamps != 0, stamps, _read_stamps(rows, *outer))
        return stamps, values


def _read_stamps(rows: Bytes, sec: Numbers, nanosec: Numbers) -> Times:
    return np.asarray(_view(rows, sec)[:, 0].astype(np.int64) * SECOND + _view(rows, nanosec)[:, 0])


def _view(rows: Bytes, numbers: Numbers) -> NDArray[Any]:
    strides = rows.shape[1], numbers.dtype.itemsize
    return np.ndarray((len(rows), numbers.count), numbers.dtype, rows, numbers.offset, strides)


def _spans(fixed: NDArray[np.intp], data: bytes) -> list[tuple[Numbers, bytes]]:
    """The fixed bytes in a few pieces. Gaps under four bytes, mostly padding, are taken in."""
    fixed = np.sort(fixed)
    parts = np.split(fixed, np.flatnonzero(np.diff(fixed) > 4) + 1) if len(fixed) else []
    texts = {int(part[0]): data[part[0] : part[-1] + 1] for part in parts}
    return [(Numbers(start, np.dtype(f"V{len(text)}")), text) for start, text in texts.items()]


def _stamp_of(tree: dict[str, Any]) -> tuple[Numbers, Numbers] | None:
    """A field that is called ``header`` need not be a ``std_msgs/Header``."""
    try:
        sec, nanosec = (tree["header"]["stamp"][part] for part in ("sec", "nanosec"))
        usual = all(p.dtype.str[1:] in ("i4", "u4") and len(p) == 1 for p in (sec, nanosec))
    except (KeyError, TypeError, AttributeError):
        return None
    return (sec, nanosec) if usual else None


def _runs(present: list[tuple[Numbers, int]]) -> list[tuple[Numbers, int]]:
    """Join the numbers that are neighbours both in the message and in the result."""
    runs: list[tuple[Numbers, int]] = []
    for number, target in present:
        last, first = runs[-1] if runs else (number, target)
        if runs and (last[last.count], first + last.count) == (number, target):
            runs[-1] = Numbers(last.offset, last.dtype, last.count + 1), first
        else:
            runs.append((number, target))
    return runs


def _scattered(present: list[tuple[Numbers, int]]) -> list[tuple[Any, Any, Any]]:
    """For each element type, the offsets of all its bytes, and the columns that they fill."""
    groups = []
    for dtype in {number.dtype for number, _ in present}:
        starts, targets = np.array([(n.offset, t) for n, t in present if n.dtype == dtype]).T
        groups.append((dtype, (starts[:, None] + np.arange(dtype.itemsize)).ravel(), targets))
    return groups
