"""The interface of a detector, built in or plugged in."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from contact_rig.rig import Channel, Kind, Rig
from contact_rig.rig.sections import EventSettings
from contact_rig.samples import Samples
from contact_rig_events.cue import Cue

Role = Literal["finger", "arm", "support"]

FOREVER_NS = 2**61
"""The patience of an offline run, which waits for every channel however long."""


@dataclass(frozen=True)
class Setup:
    """What a detector is made from.

    Attributes:
        name: The channel that it watches.
        period_ns: The measured time between that channel's samples.
        patience_ns: How long to wait for a further channel that has fallen silent.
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
        """Whether the recording begins mid-contact."""
        return self.settings.initial_state == "contact"

    def count(self, seconds: float, least: int = 1) -> int:
        """The number of samples in ``seconds``."""
        return max(least, round(seconds * 1e9 / self.period_ns))

    def later_ns(self, other: str) -> int:
        """How much later than this channel's the samples of ``other`` arrive, if later at all."""
        return max(self.rig.channels[other].latency_ns - self.channel.latency_ns, 0)

    def beside(self, *kinds: Kind) -> list[str]:
        """The channels of these kinds that belong to the same hand and are not ignored."""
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
    """

    role: ClassVar[Role] = "finger"
    kinds: ClassVar[tuple[Kind, ...]] = ()

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        """Further channels that it needs. Their samples go to ``accompany``."""
        return ()

    @abstractmethod
    def push(self, samples: Samples) -> list[Cue]:
        """The cues that these samples decide. Their times never go back, except at a clock jump."""

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        """Take samples of a companion channel."""
        return []

    def waiting_since(self) -> int | None:
        """The earliest ``detected_ns`` still to come from samples that wait for a companion."""
        return None

    def finish(self) -> list[Cue]:
        """The cues that the end of the data decides."""
        return []
