"""A fused frame, and its form as a message."""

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
    """Why a channel is valid in a frame or not; ``FusedChannel.msg`` defines each."""

    OK = 0
    GAP = 1
    LATE = 2
    DEAD = 3


@dataclass(slots=True, eq=False)
class Nearest:
    """The sample that lies closest to a frame's time."""

    offset_ns: int
    stamp_ns: int
    receive_ns: int
    payload: Any


@dataclass(slots=True, eq=False)
class ChannelFrame:
    """One channel's part of a frame.

    Attributes:
        value: (len(columns),) at the frame's time; NaN where unknown.
        sample_times_ns: (N,) of every sample that no earlier frame carried, up to this one.
        sample_values: (N, len(columns)).
        sample_payloads: The payloads of those samples, if the channel has any.
    """

    status: Status
    columns: tuple[str, ...]
    value: Floats
    nearest: Nearest | None
    sample_times_ns: Times
    sample_values: Floats
    sample_payloads: list[Any]


@dataclass(slots=True, eq=False)
class Frame:
    """Every channel at ``time_ns``. ``due_ns`` is the receive time at which it became complete."""

    index: int
    segment: int
    time_ns: int
    due_ns: int
    channels: dict[str, ChannelFrame]

    @property
    def missing(self) -> list[str]:
        """The channels that are not valid."""
        return [name for name, part in self.channels.items() if part.status != Status.OK]

    def encode(self, rig: Rig, sigma_ns: Callable[[str], float]) -> bytes:
        """The frame as a serialised ``FusedFrame``, given each channel's timing uncertainty."""
        return encode(
            topics.FRAMES.msgtype,
            header=header(self.time_ns, rig.name),
            index=self.index,
            segment=self.segment,
            channels=[self._channel(rig, name, sigma_ns(name)) for name in self.channels],
            missing=self.missing,
        )

    def _channel(self, rig: Rig, name: str, sigma_ns: float) -> Any:
        channel, part = rig.channels[name], self.channels[name]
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
