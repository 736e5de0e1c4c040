"""The interface of a detector, built in or plugged in.

A `Detector` is made from a `Setup`, is given the samples of one channel in blocks, and returns
`Cue` objects. docs/concepts/detectors.md has an example, and describes each kind of cue.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from contact_rig import units
from contact_rig.rig import Channel, Kind, Rig
from contact_rig.rig.sections import EventSettings
from contact_rig.samples import Samples

Role = Literal["finger", "arm", "support"]
CueKind = Literal[
    "onset", "release", "slip", "stick", "strike", "lift", "click", "tare", "absent", "reading",
]  # fmt: skip

# The patience of an offline run, which waits for every channel however long. It is half of the
# usual endless time, because a pairing takes twice its patience from an int64 time.
FOREVER_NS = units.FOREVER_NS // 2

# A time that is earlier than any sample's. It stands for "no sample yet".
BEFORE_ANY_SAMPLE_NS = -units.FOREVER_NS


@dataclass(frozen=True)
class Cue:
    """One observation of one detector. Fusion turns the cues of a hand into events.

    Attributes:
        kind: What was observed.
        time_ns: When it happened.
        detected_ns: The time of the sample that decided it.
        strength: The evidence, as a multiple of the least that would have been accepted.
        spread_ns: How far off ``time_ns`` may be.
        evidence: Named measurements. A ``reading`` has ``load``, ``centre_x`` and ``centre_y``.
    """

    kind: CueKind
    time_ns: int
    detected_ns: int
    strength: float = 1.0
    spread_ns: int = 0
    evidence: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    """What a detector is made from.

    Attributes:
        rig: The whole rig file.
        name: The channel that the detector watches.
        period_ns: The measured time between that channel's samples. It is 0 in the setup that
            ``Detector.companions`` is given, because no sample has come by then.
        patience_ns: How long to wait for a companion channel that has fallen silent.
    """

    rig: Rig
    name: str
    period_ns: int = 0
    patience_ns: int = 0

    @property
    def channel(self) -> Channel:
        """The channel's entry in the rig file."""
        return self.rig.channels[self.name]

    @property
    def settings(self) -> EventSettings:
        """The rig file's ``events`` section."""
        return self.rig.events

    @property
    def starts_in_contact(self) -> bool:
        """Whether the rig file says that the recording begins in the middle of a contact."""
        return self.settings.initial_state == "contact"

    def count(self, seconds: float, least: int = 1) -> int:
        """Return how many of the channel's samples span ``seconds``, but at least ``least``."""
        return max(least, round(seconds * units.SECOND / self.period_ns))

    def later_ns(self, other: str) -> int:
        """Return by how much the latency of the channel ``other`` exceeds this one's, or 0."""
        return max(self.rig.channels[other].latency_ns - self.channel.latency_ns, 0)

    def beside(self, *kinds: Kind) -> list[str]:
        """Return the channels of these kinds that belong to the same hand and are not ignored."""
        return [
            name
            for name, channel in self.rig.of_kind(*kinds).items()
            if channel.hand == self.channel.hand and name not in self.settings.ignore
        ]


class Detector(ABC):
    """Turns one channel into cues. How the samples are cut into blocks must not matter.

    Attributes:
        role: A ``finger`` senses a grasp, an ``arm`` senses net load, and ``support`` only adds
            evidence to what others propose.
        kinds: The kinds of channel that it can watch; empty for any.
        setup: What it was made from.
    """

    role: ClassVar[Role] = "finger"
    kinds: ClassVar[tuple[Kind, ...]] = ()

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        """Return the names of the further channels whose samples ``accompany`` is to be given."""
        return ()

    @abstractmethod
    def push(self, samples: Samples) -> list[Cue]:
        """Take the channel's next samples, and return the cues that they decide.

        The times of the samples never go back, except at a jump of the clock.
        """

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        """Take the next samples of the companion ``name``, and return the cues that they decide."""
        return []

    def waiting_since(self) -> int | None:
        """Return the earliest ``detected_ns`` that a cue from held-back samples could have.

        A detector holds samples back while they wait for a companion. Fusion then waits too, so
        that it takes the cues in order. None means that nothing is held back.
        """
        return None

    def finish(self) -> list[Cue]:
        """Return the cues that the end of the data decides."""
        return []
