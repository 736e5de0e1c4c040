"""Audio blocks, and their expansion to one sample per PCM frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.schema import MalformedError
from contact_rig.rig.channel import Pcm
from contact_rig.samples import Floats, Samples, concatenate
from contact_rig.units import SECOND

_FORMATS = {"s16le": ("<i2", 2.0**15), "s32le": ("<i4", 2.0**31), "f32le": ("<f4", 1.0)}


@dataclass(frozen=True, eq=False)
class Sound:
    """``values`` is (frames, channels), with full scale at -1 and 1."""

    sample_rate: int
    values: Floats

    @classmethod
    def from_message(cls, message: Any, pcm: Pcm | None) -> "Sound":
        """The PCM in an AudioBlock, or in an audio_common message of the format ``pcm``."""
        if hasattr(message, "samples"):
            return cls._shaped(message.sample_rate, message.samples, message.channels)
        if pcm is None:
            raise ChannelError(
                "audio_common's messages do not state their format, and hold mp3 by default. "
                "Capture as wave, and add a key such as 'pcm: {sample_rate: 16000}'."
            )
        dtype, scale = _FORMATS[pcm.format]
        data = getattr(message, "audio", message).data
        if len(data) % np.dtype(dtype).itemsize:
            raise MalformedError(f"An audio block does not hold whole {pcm.format} values.")
        return cls._shaped(pcm.sample_rate, data.view(dtype) / scale, pcm.channels)

    @classmethod
    def _shaped(cls, rate: int, values: Any, channels: int) -> "Sound":
        if not rate or not channels or len(values) % channels:
            raise MalformedError("An audio block has no rate, or does not hold whole frames.")
        return cls(rate, np.asarray(values, np.float64).reshape(-1, channels))


def expand(blocks: Samples) -> Samples:
    """An audio channel with one row per PCM frame, in columns ``sound.0``, ``sound.1``..."""
    parts = []
    for i, sound in enumerate(blocks.payloads):
        count, channels = sound.values.shape
        elapsed = np.arange(count, dtype=np.int64) * SECOND // sound.sample_rate
        raw = np.full(count, blocks.stamp_ns[i]), np.full(count, blocks.receive_ns[i])
        columns = tuple(f"sound.{k}" for k in range(channels))
        parts.append(Samples(blocks.time_ns[i] + elapsed, *raw, sound.values, columns))
    return concatenate(parts)
