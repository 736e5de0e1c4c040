import numpy as np
import pytest
from builders import MS, T0
from drivers.fakes import pcm

from contact_rig.errors import SetupError
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.rig.message_types import AUDIO_BLOCK
from contact_rig_bringup.drivers import microphone

KEYS = "type: microphone, address: bench"


def capture(converter, arrivals_ms, data):
    readings = []
    for ms in arrivals_ms:
        converter.add(data)
        if converter.has_block:
            readings.append(converter.convert(ms * MS, T0))
    blocks = [decode(AUDIO_BLOCK, m) for reading in readings for m in reading.messages["/data"]]
    return blocks, sum(reading.counts["lost"] for reading in readings)


def test_a_block_is_stamped_at_its_first_frame_whatever_the_period(device):
    converter = microphone.PcmConverter(device("audio", f"{KEYS}, channels: 2"), 8000)
    blocks, lost = capture(converter, range(1025, 1200, 25), pcm(-200, 400))
    assert [nanoseconds(b.header.stamp) - T0 for b in blocks] == [
        ms * MS for ms in range(1000, 1170, 10)
    ]
    assert list(blocks[0].samples * 2**15) == list(range(-200, -40))
    assert (blocks[0].channels, blocks[0].sample_rate, lost) == (2, 8000, 0)


def test_an_overrun_is_counted_and_the_stamps_recover(device):
    arrivals = np.delete(np.arange(1010, 5000, 10), slice(200, 230)).tolist()
    blocks, lost = capture(
        microphone.PcmConverter(device("audio", KEYS), 8000), arrivals, pcm(0, 80)
    )
    assert lost == pytest.approx(30 * 80, abs=8)
    assert nanoseconds(blocks[-1].header.stamp) - T0 == pytest.approx(4980 * MS, abs=MS)


def test_absent_alsa_files_name_the_cure(device, monkeypatch, tmp_path):
    monkeypatch.setenv("ALSA_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("ALSA_CONFIG_PATH", raising=False)
    with pytest.raises(SetupError, match="libasound2-data"):
        next(microphone.readings(device("audio", KEYS)))
