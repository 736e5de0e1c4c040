"""Audio messages, and their expansion to one sample for each PCM frame.

A message holds a block of sound. ``SoundDecoder`` gives one row for each message, with the block
as a ``Sound``. ``expand_sound`` turns such rows into ordinary samples, with one row for each PCM
frame, which is one instant's value of every audio channel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder, payload_samples
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.rig import Channel
from contact_rig.rig.channel import Pcm
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import SECOND

# For each PCM format that a rig file can name: its numpy type, and its value at full scale.
_PCM_FORMATS = {
    "s16le": ("<i2", 2.0**15),
    "s32le": ("<i4", 2.0**31),
    "f32le": ("<f4", 1.0),
}


@dataclass(frozen=True, eq=False)
class Sound:
    """One block of audio.

    Attributes:
        sample_rate: Frames per second.
        values: (frames, audio channels), with full scale at -1 and 1.
    """

    sample_rate: int
    values: Floats

    @classmethod
    def from_message(cls, message: Any, pcm: Pcm | None) -> "Sound":
        """Take the sound out of a decoded message.

        Args:
            message: Our AudioBlock, or audio_common's AudioData or AudioDataStamped.
            pcm: The format of audio_common's bytes, from the rig file. An AudioBlock needs none.

        Raises:
            MalformedError: The message has no rate, or does not hold whole frames.
            ChannelError: ``pcm`` is needed, and is None.
        """
        if hasattr(message, "samples"):
            return cls._from_interleaved(message.sample_rate, message.samples, message.channels)
        if pcm is None:
            raise ChannelError(
                "audio_common's messages do not state their format, and hold mp3 by default. "
                "Capture as wave, and add a key such as 'pcm: {sample_rate: 16000}'."
            )
        dtype, full_scale = _PCM_FORMATS[pcm.format]
        audio = getattr(message, "audio", message)  # AudioDataStamped wraps an AudioData.
        if len(audio.data) % np.dtype(dtype).itemsize:
            raise MalformedError(f"An audio block does not hold whole {pcm.format} values.")
        values = audio.data.view(dtype) / full_scale
        return cls._from_interleaved(pcm.sample_rate, values, pcm.channels)

    @classmethod
    def _from_interleaved(cls, rate_hz: int, values: Any, channel_count: int) -> "Sound":
        if not rate_hz or not channel_count or len(values) % channel_count:
            raise MalformedError("An audio block has no rate, or does not hold whole frames.")
        return cls(rate_hz, np.asarray(values, np.float64).reshape(-1, channel_count))


# What a damaged message gives. It has no frames, so its rate only has to be safe to divide by.
_NO_SOUND = Sound(1, np.empty((0, 1)))


class SoundDecoder(RowDecoder):
    """Decodes a channel of audio."""

    def __init__(self, channel: Channel, schema: Schema, context: DecoderContext) -> None:
        self._channel = channel
        self._schema = schema

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return a row for each message, with a ``Sound`` that is empty if it is damaged."""
        messages = list(messages)  # Packed messages would be copied again on each pass.
        sounds = [self._read_sound(data) for data in messages]
        return payload_samples(self._schema, messages, receive_ns, sounds)

    def _read_sound(self, data: bytes) -> Sound:
        try:
            return Sound.from_message(self._schema.decode(data), self._channel.pcm)
        except MalformedError:
            self.malformed += 1
            return _NO_SOUND
        except (AttributeError, TypeError, ValueError) as error:
            raise ChannelError(f"its {self._schema.msgtype} has fields of other types.") from error


def expand_sound(blocks: Samples) -> Samples:
    """Turn rows that each hold a ``Sound`` into one row for each PCM frame.

    Args:
        blocks: Rows of an audio channel. Each one's time is that of its first frame.

    Returns:
        Samples with the columns ``sound.0``, ``sound.1`` and so on. Each frame has its own time,
        and the stamp and the receive time of its block.
    """
    parts = []
    for index, sound in enumerate(blocks.payloads):
        frame_count, channel_count = sound.values.shape
        elapsed_ns = np.arange(frame_count, dtype=np.int64) * SECOND // sound.sample_rate
        frames = Samples(
            time_ns=blocks.time_ns[index] + elapsed_ns,
            stamp_ns=np.full(frame_count, blocks.stamp_ns[index]),
            receive_ns=np.full(frame_count, blocks.receive_ns[index]),
            values=sound.values,
            columns=tuple(f"sound.{number}" for number in range(channel_count)),
        )
        parts.append(frames)
    return concatenate(parts)
