"""Cut a serial byte stream into frames of numbers, wherever it starts and whatever it loses."""

import re
from typing import Protocol

import numpy as np

from contact_rig.rig.driver_settings import Driver
from contact_rig.samples import Floats

_END = b"\r\n"
_SEPARATORS = re.compile(rb"[\s,;]+")
_BYTES_PER_NUMBER = 64


class Framing(Protocol):
    """``damaged`` counts what was no frame, and ``complaint`` describes the last of it."""

    damaged: int
    complaint: str

    def feed(self, data: bytes) -> Floats:
        """The frames that ``data`` completes, one in each row: the prefix, then the values."""


def framing_for(driver: Driver) -> Framing:
    """The framing that a serial driver's keys describe."""
    count = (driver.taxels or 0) * len(driver.values)
    if driver.framing == "text":
        return Lines(len(driver.prefix) + count)
    return Records(len(driver.prefix), count, driver.framing)


class Lines:
    """Decimal numbers, parted by blanks, commas or semicolons. The first line may be cut."""

    def __init__(self, width: int) -> None:
        self._width, self._rest, self._whole = width, b"", False
        self.damaged, self.complaint = 0, ""

    def feed(self, data: bytes) -> Floats:
        """See ``Framing``."""
        *lines, self._rest = (self._rest + data).split(b"\n")
        if lines and not self._whole:
            lines, self._whole = lines[1:], True
        if len(self._rest) > _BYTES_PER_NUMBER * self._width:
            self._refuse(self._rest)
            self._rest, self._whole = b"", False
        rows = [row for line in lines if line.strip() and (row := self._numbers(line))]
        return np.array(rows, np.float64).reshape(-1, self._width)

    def _numbers(self, line: bytes) -> list[float]:
        try:
            numbers = [float(word) for word in _SEPARATORS.split(line) if word]
        except ValueError:
            numbers = []
        if len(numbers) != self._width:
            self._refuse(line)
            return []
        return numbers

    def _refuse(self, line: bytes) -> None:
        self.damaged += 1
        self.complaint = f"{line[:60]!r} is not a line of {self._width} numbers"


class Records:
    """Little-endian numbers and then CR LF, as AnySkin and ReSkin send. A prefix is uint32.

    The numbers may hold CR LF themselves, so frames are taken only once three have lined up.
    """

    def __init__(self, prefix: int, count: int, number: str) -> None:
        values = ("values", np.dtype(number).newbyteorder("<"), (count,))
        self._frame = np.dtype([("prefix", "<u4", (prefix,)), values, ("end", "S2")])
        self._size = self._frame.itemsize
        self._start = re.compile(rb"\r\n(?=(?:.{%d}\r\n){2})" % (self._size - 2), re.DOTALL)
        self._rest, self._aligned = b"", False
        self._skipped = -self._size  # The first frame may be cut.
        self.damaged, self.complaint = 0, ""

    def feed(self, data: bytes) -> Floats:
        """See ``Framing``."""
        self._rest += data
        whole = []
        while (self._aligned or self._align()) and len(self._rest) >= self._size:
            self._aligned = self._rest.endswith(_END, 0, self._size)
            if self._aligned:
                whole.append(self._rest[: self._size])
                self._rest, self._skipped = self._rest[self._size :], 0
        frames = np.frombuffer(b"".join(whole), self._frame)
        with np.errstate(invalid="ignore"):
            return np.hstack([frames["prefix"], frames["values"]], dtype=np.float64)

    def _align(self) -> bool:
        found = self._start.search(self._rest)
        skip = found.end() if found else max(0, len(self._rest) - 2 * self._size - len(_END))
        self._rest, self._skipped = self._rest[skip:], self._skipped + skip
        if self._skipped > 0:
            frames = -(-self._skipped // self._size)
            self._skipped -= frames * self._size
            self.damaged += frames
            self.complaint = f"the bytes are not frames of {self._size} that end in CR LF"
        self._aligned = bool(found)
        return self._aligned
