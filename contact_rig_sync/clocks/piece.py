"""One linear piece of a device clock's mapping."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from contact_rig import topics
from contact_rig.messages.types import encode
from contact_rig.samples import Times


@dataclass(frozen=True)
class ClockPiece:
    """A ``ClockMap`` message; its fields are described there. A published piece never changes."""

    channel: str
    index: int
    segment: int
    reason: str
    from_stamp_ns: int
    until_stamp_ns: int
    after_stamp_ns: int
    offset_ns: int
    drift: float
    sigma_ns: float

    def apply(self, stamp_ns: Times) -> Times:
        """``stamp + offset + drift * (stamp - from_stamp)``, in integers."""
        creep = np.rint(self.drift * (stamp_ns - self.from_stamp_ns)).astype(np.int64)
        return np.asarray(stamp_ns + self.offset_ns + creep)

    def encode(self) -> bytes:
        """The piece as a serialised ``ClockMap``."""
        return encode(topics.CLOCK_MAPS.msgtype, **asdict(self))

    @classmethod
    def from_message(cls, message: Any) -> "ClockPiece":
        """The piece in a ``ClockMap``."""
        return cls(*(getattr(message, field.name) for field in fields(cls)))
