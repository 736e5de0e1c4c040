"""The driver of an ALSA microphone.

A sound card has no stamps, but the count of its PCM frames is a clock. A frame is one sample of
each of the card's channels. In an overrun frames are lost, so the count falls behind the host's
clock and stays behind. That is how ``lost`` is estimated.
"""

import os
import time
from pathlib import Path

import numpy as np

from contact_rig.errors import SetupError
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import AUDIO_BLOCK
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.clock import DeviceClock
from contact_rig_bringup.drivers.device import Device, Reading, Readings
from contact_rig_bringup.drivers.libraries import ffmpeg_input
from contact_rig_sync.clocks.steps import wall_offset_ns

# FFmpeg captures signed 16-bit samples, in the host's byte order.
_SAMPLE_TYPE = np.dtype("=i2")
_FULL_SCALE = np.float32(2**15)  # Such a sample is published divided by this.
# The rate to ask for if the rig file gives none. It is the usual one of sound cards.
_DEFAULT_RATE_HZ = 48_000


def outputs(device: Device) -> dict[str, str]:
    """Return the message type of each topic that the driver publishes."""
    return {device.channel.topic: AUDIO_BLOCK}


def readings(device: Device) -> Readings:
    """Open the card, and yield its sound in blocks until the connection fails.

    ALSA grants the card's rate that is nearest to the one asked for, and that rate is published.
    """
    _locate_alsa_configuration()
    driver = device.driver
    options = {
        "sample_rate": str(round(driver.sample_rate or _DEFAULT_RATE_HZ)),
        # Older releases of FFmpeg take the number of channels, and newer ones the layout.
        "channels": str(driver.channels),
        "ch_layout": f"{driver.channels}C",
    }
    with ffmpeg_input(driver.address, "alsa", options) as container:
        rate_hz = container.streams.audio[0].sample_rate
        converter = PcmConverter(device, rate_hz)
        yield Reading(facts={"sample_rate": str(rate_hz)})
        for packet in container.demux():
            converter.add(bytes(packet))
            if converter.has_block:
                yield converter.convert(time.monotonic_ns(), wall_offset_ns())


class PcmConverter:
    """Cuts the PCM of one connection into ``AudioBlock`` messages of ``block_ms`` each.

    Args:
        device: The microphone.
        rate_hz: The frames per second that the card has granted.
    """

    def __init__(self, device: Device, rate_hz: int) -> None:
        self._device = device
        self._rate_hz = rate_hz
        self._frame_bytes = device.driver.channels * _SAMPLE_TYPE.itemsize
        self._block_frames = max(1, round(rate_hz * device.driver.block_ms / 1000))
        self._block_bytes = self._block_frames * self._frame_bytes
        self._clock = DeviceClock()
        self._waiting_pcm = bytearray()
        self._blocks_done = 0

    @property
    def has_block(self) -> bool:
        """Whether enough frames are waiting for ``convert``."""
        return len(self._waiting_pcm) >= self._block_bytes

    def add(self, pcm: bytes) -> None:
        """Take in whole frames."""
        self._waiting_pcm += pcm

    def convert(self, now_ns: int, to_wall_ns: int) -> Reading:
        """Return a message for each whole block that is waiting, stamped at its first frame.

        Args:
            now_ns: When the last waiting frame came, on the monotonic clock.
            to_wall_ns: The system clock minus the monotonic clock.
        """
        waiting_frames = len(self._waiting_pcm) // self._frame_bytes
        block_count, spare_frames = divmod(waiting_frames, self._block_frames)
        block_numbers = range(self._blocks_done + 1, self._blocks_done + block_count + 1)
        self._blocks_done += block_count

        # The clock is fitted to the blocks' ends, since a block arrives only once it is full.
        ends_ns = [self._duration_ns(number * self._block_frames) for number in block_numbers]
        arrivals_ns = np.full(block_count, now_ns - self._duration_ns(spare_frames))
        stalled_before_ns = self._clock.stalled_ns
        host_ends_ns = self._clock.times(np.array(ends_ns), arrivals_ns)
        overrun_ns = self._clock.stalled_ns - stalled_before_ns

        starts_ns = host_ends_ns - self._duration_ns(self._block_frames)
        messages = [self._take_block(start_ns + to_wall_ns) for start_ns in starts_ns.tolist()]
        reading = Reading({self._device.channel.topic: messages})
        reading.counts["lost"] = round(overrun_ns * self._rate_hz / SECOND)
        return reading

    def _duration_ns(self, frames: int) -> int:
        return frames * SECOND // self._rate_hz

    def _take_block(self, stamp_ns: int) -> bytes:
        """Remove the first waiting block, and return it as a serialised message."""
        samples = np.frombuffer(self._waiting_pcm[: self._block_bytes], _SAMPLE_TYPE) / _FULL_SCALE
        del self._waiting_pcm[: self._block_bytes]
        return encode(
            AUDIO_BLOCK,
            header=header(stamp_ns, self._device.frame_id),
            sample_rate=self._rate_hz,
            channels=self._device.driver.channels,
            samples=samples.astype(np.float32),
        )


def _locate_alsa_configuration() -> None:
    """Point ALSA at the system's files, and raise ``SetupError`` if they are not there.

    The ALSA in PyAV's wheels would otherwise look in the folder where the wheel was built.
    """
    folder = os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")
    if not os.environ.get("ALSA_CONFIG_PATH") and not Path(folder, "alsa.conf").is_file():
        raise SetupError(
            f"ALSA's alsa.conf is not in {folder}. Install libasound2-data, or set ALSA_CONFIG_DIR."
        )
