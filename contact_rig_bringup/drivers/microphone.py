"""An ALSA microphone, timed by its count of PCM frames."""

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
from contact_rig_bringup.drivers.ffmpeg import capturing
from contact_rig_sync.clocks.steps import wall_offset_ns

_SAMPLE = np.dtype("=i2")
_FULL_SCALE = np.float32(2**15)
_USUAL_RATE = 48_000


def outputs(device: Device) -> dict[str, str]:
    """The type of each topic."""
    return {device.channel.topic: AUDIO_BLOCK}


def readings(device: Device) -> Readings:
    """ALSA grants the nearest rate that the card has, and that one is published."""
    _find_alsa()
    driver = device.driver
    options = {
        "sample_rate": str(round(driver.sample_rate or _USUAL_RATE)),
        "channels": str(driver.channels),  # Newer releases of FFmpeg take the layout instead.
        "ch_layout": f"{driver.channels}C",
    }
    with capturing(driver.address, "alsa", options) as container:
        converter = Converter(device, container.streams.audio[0].sample_rate)
        yield Reading(facts={"sample_rate": str(converter.rate)})
        for packet in container.demux():
            if converter.add(bytes(packet)):
                yield converter.convert(time.monotonic_ns(), wall_offset_ns())


def _find_alsa() -> None:
    """The ALSA in PyAV's wheels would look for its files where the wheel was built, in /tmp."""
    folder = os.environ.setdefault("ALSA_CONFIG_DIR", "/usr/share/alsa")
    if not os.environ.get("ALSA_CONFIG_PATH") and not Path(folder, "alsa.conf").is_file():
        raise SetupError(
            f"ALSA's alsa.conf is not in {folder}. Install libasound2-data, or set ALSA_CONFIG_DIR."
        )


class Converter:
    """Cuts PCM into blocks. An overrun shows as a count that stays behind the host's clock."""

    def __init__(self, device: Device, rate: int) -> None:
        self._device, self.rate = device, rate
        self._frame_bytes = device.driver.channels * _SAMPLE.itemsize
        self._block = max(1, round(rate * device.driver.block_ms / 1000))
        self._clock, self._pcm, self._done = DeviceClock(), bytearray(), 0

    def add(self, pcm: bytes) -> bool:
        """Take in whole frames, and tell whether there is a block to convert."""
        self._pcm += pcm
        return len(self._pcm) >= self._block * self._frame_bytes

    def convert(self, now_ns: int, offset_ns: int) -> Reading:
        """The last frame came at the monotonic ``now_ns``; ``offset_ns`` leads to system time."""
        frames, stalled_ns = len(self._pcm) // self._frame_bytes, self._clock.stalled_ns
        count, spare = divmod(frames, self._block)
        ends = [(self._done + (i + 1) * self._block) * SECOND // self.rate for i in range(count)]
        arrivals = np.full(count, now_ns - spare * SECOND // self.rate)
        starts = self._clock.times(np.array(ends), arrivals) - self._block * SECOND // self.rate
        messages = [self._take(stamp_ns + offset_ns) for stamp_ns in starts.tolist()]
        reading = Reading({self._device.channel.topic: messages})
        reading.counts["lost"] = round((self._clock.stalled_ns - stalled_ns) * self.rate / SECOND)
        return reading

    def _take(self, stamp_ns: int) -> bytes:
        size = self._block * self._frame_bytes
        samples = np.frombuffer(self._pcm[:size], _SAMPLE) / _FULL_SCALE
        del self._pcm[:size]
        self._done += self._block
        return encode(
            AUDIO_BLOCK,
            header=header(stamp_ns, self._device.frame_id),
            sample_rate=self.rate,
            channels=self._device.driver.channels,
            samples=samples.astype(np.float32),
        )
