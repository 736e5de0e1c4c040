"""What one detector says. Fusion turns cues into events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

CueKind = Literal[
    "onset", "release", "slip", "stick", "strike", "lift", "click", "tare", "absent", "reading",
]  # fmt: skip


@dataclass(frozen=True)
class Cue:
    """One observation on one channel. The kinds are described in docs/detectors.md.

    Attributes:
        time_ns: When it happened.
        detected_ns: The time of the sample that decided it.
        strength: The evidence as a multiple of the least that would have been accepted.
        spread_ns: How far off ``time_ns`` may be.
        evidence: Named measurements. A ``reading`` has ``load``, ``centre_x`` and ``centre_y``.
    """

    kind: CueKind
    time_ns: int
    detected_ns: int
    strength: float = 1.0
    spread_ns: int = 0
    evidence: Mapping[str, float] = field(default_factory=dict)
