"""Cuts a serial byte stream into frames of numbers.

A stream may be joined in the middle of a frame, may lose bytes anywhere, and is read in pieces of
any size. Each framing finds the start of the next whole frame again, and counts what it had to
leave out. The cut frame at the very start is not counted.
"""

import math
import re
from typing import Protocol

import numpy as np

from contact_rig.rig.driver_settings import Driver
from contact_rig.samples import Floats

_BINARY_FRAME_END = b"\r\n"
_TEXT_SEPARATORS = re.compile(rb"[\s,;]+")
# A line is given up once it has more bytes than this for each number that it should hold. That
# bounds the memory which a stream without line ends can take. By judgement.
_MAX_BYTES_PER_NUMBER = 64
# A report quotes this much of a bad line.
_QUOTED_BYTES = 60


class Framing(Protocol):
    """One way to cut a byte stream into frames.

    Attributes:
        damaged: How many frames have been left out so far, because they were unreadable.
        last_damage: What was wrong with the latest of them.
    """

    damaged: int
    last_damage: str

    def feed(self, data: bytes) -> Floats:
        """Take in the next bytes, and return the frames that they complete.

        Returns:
            (frames, numbers) with the prefix and then the values in each row.
        """


def framing_for(driver: Driver) -> Framing:
    """Return a new framing of the type that a serial driver's keys describe."""
    taxel_count = driver.taxels or 0  # A serial driver always has this key.
    value_count = taxel_count * len(driver.values)
    if driver.framing == "text":
        return TextFraming(len(driver.prefix) + value_count)
    return BinaryFraming(len(driver.prefix), value_count, driver.framing)


class TextFraming:
    """Each frame is a line of decimal numbers, separated by blanks, commas or semicolons.

    Args:
        number_count: How many numbers a line holds, with those of its prefix.
    """

    def __init__(self, number_count: int) -> None:
        self._number_count = number_count
        self._unfinished_line = b""
        self._has_line_start = False
        self.damaged = 0
        self.last_damage = ""

    def feed(self, data: bytes) -> Floats:
        """Take in the next bytes, and return the (frames, numbers) that they complete."""
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        if lines and not self._has_line_start:
            del lines[0]  # It may have been cut within a number, and would then read wrong.
            self._has_line_start = True
        if len(self._unfinished_line) > _MAX_BYTES_PER_NUMBER * self._number_count:
            self._count_damage(self._unfinished_line)
            self._unfinished_line = b""
            self._has_line_start = False

        frames = []
        for line in lines:
            if not line.strip():
                continue
            numbers = _parse_numbers(line)
            if len(numbers) == self._number_count:
                frames.append(numbers)
            else:
                self._count_damage(line)
        return np.array(frames, np.float64).reshape(-1, self._number_count)

    def _count_damage(self, line: bytes) -> None:
        self.damaged += 1
        self.last_damage = f"{line[:_QUOTED_BYTES]!r} is not a line of {self._number_count} numbers"


class BinaryFraming:
    """Each frame is little-endian numbers and then CR LF, as AnySkin and ReSkin send.

    The numbers may hold the bytes CR LF themselves. So a CR LF counts as the end of a frame only
    if two more follow it, each a frame's length later. From there, frames are taken for as long as
    each ends in CR LF.

    Args:
        prefix_count: How many numbers of type uint32 a frame begins with.
        value_count: How many values follow those.
        value_type: The values' type, by its name in numpy.
    """

    def __init__(self, prefix_count: int, value_count: int, value_type: str) -> None:
        self._frame_type = np.dtype(
            [
                ("prefix", "<u4", (prefix_count,)),
                ("values", np.dtype(value_type).newbyteorder("<"), (value_count,)),
                ("end", "S2"),
            ]
        )
        self._frame_bytes = self._frame_type.itemsize
        payload_bytes = self._frame_bytes - len(_BINARY_FRAME_END)
        self._certain_end = re.compile(rb"\r\n(?=(?:.{%d}\r\n){2})" % payload_bytes, re.DOTALL)
        self._buffer = b""
        self._is_aligned = False
        # Bytes that were skipped, and are not yet counted as damage. It starts with one frame's
        # credit, because the first frame may be cut.
        self._uncounted_bytes = -self._frame_bytes
        self.damaged = 0
        self.last_damage = ""

    def feed(self, data: bytes) -> Floats:
        """Take in the next bytes, and return the (frames, numbers) that they complete."""
        self._buffer += data
        whole_frames = []
        while True:
            if not self._is_aligned:
                self._skip_to_next_frame()
            if not self._is_aligned or len(self._buffer) < self._frame_bytes:
                break
            self._is_aligned = self._buffer.endswith(_BINARY_FRAME_END, 0, self._frame_bytes)
            if self._is_aligned:
                whole_frames.append(self._buffer[: self._frame_bytes])
                self._buffer = self._buffer[self._frame_bytes :]
                self._uncounted_bytes = 0
        frames = np.frombuffer(b"".join(whole_frames), self._frame_type)
        # Noise can hold a signalling NaN, which would warn as it is widened.
        with np.errstate(invalid="ignore"):
            return np.hstack([frames["prefix"], frames["values"]], dtype=np.float64)

    def _skip_to_next_frame(self) -> None:
        """Drop the bytes before the next certain start of a frame, and count them as damage.

        If there is no such start yet, the bytes that may still turn out to hold one are kept.
        """
        frame_end = self._certain_end.search(self._buffer)
        self._is_aligned = frame_end is not None
        if frame_end:
            skipped_bytes = frame_end.end()
        else:
            undecided_bytes = 2 * self._frame_bytes + len(_BINARY_FRAME_END)
            skipped_bytes = max(0, len(self._buffer) - undecided_bytes)
        self._buffer = self._buffer[skipped_bytes:]

        self._uncounted_bytes += skipped_bytes
        if self._uncounted_bytes > 0:
            damaged_frames = math.ceil(self._uncounted_bytes / self._frame_bytes)
            self._uncounted_bytes -= damaged_frames * self._frame_bytes
            self.damaged += damaged_frames
            self.last_damage = f"the bytes are not frames of {self._frame_bytes} that end in CR LF"


def _parse_numbers(line: bytes) -> list[float]:
    """Return the numbers on a line, or none if it holds anything else."""
    try:
        return [float(word) for word in _TEXT_SEPARATORS.split(line) if word]
    except ValueError:
        return []
