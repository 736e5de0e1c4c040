"""What the decoder of every quantity offers, and what it may know beside its own messages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from contact_rig.messages.frame_tree import FrameTree
from contact_rig.messages.joint_names import OwnerJoints
from contact_rig.receive_clock import ReceiveClock
from contact_rig.samples import Samples, Times


@dataclass(frozen=True)
class Context:
    """What some channels need from other topics. Whoever reads the topics fills it in.

    Attributes:
        clock: From receive times to the rig's clock, on which trajectories and timeouts run.
        owner_joints: Gives the joints of the channel that ``of`` names, or None if there is no
            such channel. It is called only for numbers that come without names, and for jogs.
        frames: For a pose from ``/tf``, what is known of the tree of frames.
        positions_before: Gives the measured position of those of a command's joints that have
            one, just before a receive time. It is called only for a trajectory's first point.
    """

    clock: ReceiveClock = field(default_factory=ReceiveClock)
    owner_joints: Callable[[], OwnerJoints | None] = lambda: None
    frames: FrameTree | None = None
    positions_before: Callable[[Sequence[str], int], dict[str, float]] = lambda joints, time_ns: {}


class RowDecoder(ABC):
    """Turns one channel's messages into rows. Block size never changes the rows.

    Attributes:
        malformed: How many messages were damaged.
        follows_clock: Whether rows also come from time passing with no message.
    """

    malformed = 0
    follows_clock = False

    @abstractmethod
    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        """The next rows, in order of receive time, with their raw stamps as ``time_ns``.

        With these messages it has had all that were received before ``until_ns``.

        Raises:
            ChannelError: The messages can never suit the channel.
            NotKnownYet: The context lacks something. The same messages must be given again.
        """

    def preview(self, messages: Sequence[bytes], received: Times) -> None:  # noqa: B027
        """See each message once, as it comes, even while ``decode`` has to wait."""

    def skip(self, messages: Sequence[bytes], received: Times, until_ns: int) -> None:
        """Take in messages whose rows are not wanted, for the sake of later rows."""
        self.decode(messages, received, until_ns)

    @property
    def memory_ns(self) -> int:
        """How far back messages may bear on a row, at the least. 0 if only its own message does."""
        return 0

    @property
    def is_caught_up(self) -> bool:
        """Whether messages before the first that it was given can no longer change a row."""
        return True
