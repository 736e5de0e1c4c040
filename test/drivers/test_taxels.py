import struct

import numpy as np
import pytest
from builders import MS, T0
from drivers.fakes import anyskin
from hypothesis import given
from hypothesis import strategies as st

from contact_rig.errors import ConfigError
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.rig.message_types import TACTILE_ARRAY
from contact_rig_bringup.drivers.framing import BinaryFraming, TextFraming
from contact_rig_bringup.drivers.taxels import TaxelFrameConverter

CRLF_INSIDE = struct.unpack("<f", b"\r\n\x10\x42")[0]


@pytest.fixture
def convert(device):
    def run(keys, data, rest=""):
        converter = TaxelFrameConverter(
            device("tactile", f"type: serial, address: port, {keys}", rest), 0
        )
        reading = converter.convert(data, 100 * MS, T0)
        return reading, [decode(TACTILE_ARRAY, m) for m in reading.messages.get("/data", [])]

    return run


def feed(framing, data, size):
    return np.vstack([framing.feed(data[i : i + size]) for i in range(0, len(data), size)])


def times_ms(messages):
    return [(nanoseconds(m.header.stamp) - T0) / MS for m in messages]


@given(st.integers(1, 200), st.integers(1, 17))
def test_binary_frames_are_found_again_after_lost_bytes(size, cut):
    frames = [anyskin([n, CRLF_INSIDE if n % 4 == 0 else 1, 2, 3]) for n in range(12)]
    frames[0], frames[5] = frames[0][-cut - 1 :], frames[5][:3] + frames[5][6:]
    framing = BinaryFraming(0, 4, "float32")
    assert list(feed(framing, b"".join(frames), size)[:, 0]) == [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert framing.damaged == 1


@given(st.integers(1, 60))
def test_lines_skip_a_cut_start_and_count_what_is_no_frame(size):
    framing = TextFraming(2)
    rows = feed(framing, b"3 4\r\n10, 2e1\r\nbooting\xff\n1 2 3\n\n-5\t6;\n7 8", size)
    assert (rows.tolist(), framing.damaged) == ([[10, 20], [-5, 6]], 2)


@given(st.binary(max_size=400))
def test_noise_never_raises(data):
    for framing in (TextFraming(1), BinaryFraming(1, 1, "float32"), BinaryFraming(0, 1, "int16")):
        assert np.ndim(framing.feed(data.replace(b"\0", b"\r\n"))) == 2


def test_anyskin_frames_drop_the_temperature(convert):
    keys = "framing: float32, taxels: 2, values: [skip, shear_x, shear_y, normal]"
    _, messages = convert(keys, anyskin([25, 1, 2, 3, 26, 4, 5, 6]) * 5, "grid: [2, 1]")
    pad = messages[0]
    assert [list(p) for p in (pad.shear_x, pad.shear_y, pad.normal)] == [[1, 4], [2, 5], [3, 6]]
    assert (pad.rows, pad.columns, pad.unit, pad.header.frame_id) == (2, 1, "counts", "sensor")
    assert times_ms(messages) == [25, 50, 75, 100]


def test_a_prefix_gives_losses_and_times_through_a_wrap(convert):
    rows = [(n, (2**32 - 3000 + 2000 * n) % 2**32, 500 + n) for n in (0, 1, 2, 5, 6)]
    data = b"".join(struct.pack("<IIH", *row) + b"\r\n" for row in rows)
    reading, messages = convert("framing: uint16, taxels: 1, prefix: [counter, time_us]", data)
    assert (reading.counts["lost"], times_ms(messages)) == (2, [90, 92, 98, 100])
    assert (list(messages[0].normal), len(messages[0].shear_x)) == ([501], 0)


def test_a_counter_with_a_rate_is_a_clock(convert):
    keys = "taxels: 1, prefix: [counter], sample_rate: 200, unit: N"
    reading, messages = convert(keys, b"\n7 1\nnan 1\n9 1\n10 1\n")
    assert (times_ms(messages), messages[0].unit) == ([85, 95, 100], "N")
    assert (reading.counts["lost"], reading.counts["damaged"]) == (1, 1)


def test_a_wrong_number_of_taxels_is_described(convert):
    reading, messages = convert("taxels: 3", b"\n1 2\n")
    assert (messages, reading.facts["last_damage"]) == ([], "b'1 2' is not a line of 3 numbers")
    with pytest.raises(ConfigError, match="2 x 2 does not hold the driver's 3 taxels"):
        convert("taxels: 3", b"", "grid: [2, 2]")
