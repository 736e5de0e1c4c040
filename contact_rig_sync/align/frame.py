"""A fused frame, which holds every channel at one instant, and its form as a message."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from contact_rig import topics
from contact_rig.messages.types import build, encode, header, stamp
from contact_rig.rig import Rig
from contact_rig.samples import Floats, Times


class Status(IntEnum):
    """Whether a channel is valid in a frame, or why not. The numbers are ``FusedChannel.msg``'s."""

    OK = 0  # The channel has a usable value at the frame's time.
    GAP = 1  # That time falls in a gap, before the first sample, or on unusable values.
    LATE = 2  # The channel is alive, but its sample had not arrived when the frame was due.
    DEAD = 3  # The channel has been silent for a long time, or never spoke.


@dataclass(slots=True, eq=False)
class NearestSample:
    """The sample that lies closest to a frame's time. For a command, the one in force.

    Attributes:
        offset_ns: Its time minus the frame's time.
        stamp_ns: Its raw header stamp.
        receive_ns: When it was received.
        payload: Its picture or other payload; None if the channel has none.
    """

    offset_ns: int
    stamp_ns: int
    receive_ns: int
    payload: Any


@dataclass(slots=True, eq=False)
class ChannelFrame:
    """One channel's part of a frame.

    Attributes:
        status: Whether the channel is valid in the frame.
        columns: The names of its K columns.
        value: (K,) its value at the frame's time; NaN where that is unknown.
        nearest: The sample closest to the frame's time; None if there is none.
        sample_times_ns: (N,) the times of the samples that the frame *carries*: all those up to
            its time that no earlier frame carried.
        sample_values: (N, K) the values of those samples.
        sample_payloads: Their payloads, if the channel has any.
    """

    status: Status
    columns: tuple[str, ...]
    value: Floats
    nearest: NearestSample | None
    sample_times_ns: Times
    sample_values: Floats
    sample_payloads: list[Any]


@dataclass(slots=True, eq=False)
class Frame:
    """Every channel at one instant.

    Attributes:
        index: Counts the frames, from 0.
        segment: Increases when the stamps jump or the rig's clock steps.
        time_ns: The instant, on the rig's clock.
        due_ns: The receive time at which the frame became complete.
        channels: Each channel's part, by name, in the order of the rig file.
    """

    index: int
    segment: int
    time_ns: int
    due_ns: int
    channels: dict[str, ChannelFrame]

    @property
    def missing(self) -> list[str]:
        """The names of the channels that are not valid."""
        return [name for name, part in self.channels.items() if part.status != Status.OK]

    def encode(self, rig: Rig, sigma_ns: Callable[[str], float]) -> bytes:
        """Return the frame as a serialised ``FusedFrame``.

        Args:
            rig: The rig whose channels the frame holds.
            sigma_ns: Gives the standard deviation of a channel's times, from its name.
        """
        return encode(
            topics.FRAMES.msgtype,
            header=header(self.time_ns, rig.name),
            index=self.index,
            segment=self.segment,
            channels=[self._channel_message(rig, name, sigma_ns(name)) for name in self.channels],
            missing=self.missing,
        )

    def _channel_message(self, rig: Rig, name: str, sigma_ns: float) -> Any:
        """Return one channel's part as a ``FusedChannel``. An image is named, and not copied."""
        channel = rig.channels[name]
        part = self.channels[name]
        image = part.nearest if channel.spec.is_image else None
        return build(
            "contact_rig_msgs/msg/FusedChannel",
            name=name,
            topic=channel.topic,
            status=int(part.status),
            valid=part.status == Status.OK,
            latency_ns=channel.latency_ns,
            latency_sigma_ns=sigma_ns,
            offset_ns=part.nearest.offset_ns if part.nearest else 0,
            columns=list(part.columns),
            value=part.value,
            sample_times_ns=part.sample_times_ns,
            sample_values=np.ravel(part.sample_values),
            image_stamp=stamp(image.stamp_ns if image else 0),
            image_receive_ns=image.receive_ns if image else 0,
        )
