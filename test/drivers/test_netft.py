from contextlib import closing

import numpy as np
import pytest
from builders import MS, T0, WRENCH
from drivers.fakes import PAGE, record
from graph import until

from contact_rig import topics
from contact_rig.errors import RunError
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.rig.message_types import WRENCH_BLOCK
from contact_rig_bringup.drivers import netft
from contact_rig_bringup.drivers.netft_protocol import parse_settings


def unpack(messages):
    wrenches = [decode(WRENCH, data) for data in messages]
    parts = [(m.wrench.force, m.wrench.torque) for m in wrenches]
    values = [[getattr(part, axis) for part in pair for axis in "xyz"] for pair in parts]
    return np.array([nanoseconds(m.header.stamp) for m in wrenches]), np.array(values)


@pytest.fixture
def convert(device, box):
    def run(datagrams, page=PAGE, keys=""):
        sensor = device("wrench", box.keys + keys)
        converter = netft.NetFtConverter(sensor, parse_settings(page.encode()))
        return converter.convert([(data, T0 + 50 * MS) for data in datagrams], T0)

    return run


def test_a_connection_streams_si_units_and_then_stops_the_box(device, box):
    messages = []
    with closing(netft.readings(device("wrench", box.keys))) as readings:
        assert next(readings).facts["serial"] == "FT00001"
        until(box.streaming, "the request")
        box.send(record(1), record(2) + record(3))
        until(
            lambda: messages.extend(next(readings).messages.get("/data", [])) or messages[2:], "3"
        )
    until(lambda: not box.streaming(), "the stop")
    assert unpack(messages)[1][2] == pytest.approx([0.003, -2, 3, 0.004, -0.005, 0.006])
    assert box.commands == [2, 0]


def test_losses_repeats_and_scraps_are_told_apart(convert):
    numbers = [2**32 - 2, 2**32 - 1, 2**32 - 1, 2**32 + 3, 2**32 + 1, 2**32 + 4]
    reading = convert([*map(record, numbers), b"", record(9)[:-1]])
    assert (reading.counts["lost"], reading.counts["damaged"]) == (3, 2)
    assert list(unpack(reading.messages["/data"])[0] - T0) == [n * MS for n in (44, 45, 49, 50)]


def test_7_khz_is_timed_by_the_sample_counter(convert):
    reading = convert([record(n, sample=2**32 - 100 + n) for n in range(1, 300)])
    assert np.diff(unpack(reading.messages["/data"])[0]) == pytest.approx(1e9 / 7000, abs=1)


def test_a_box_that_states_no_internal_rate_is_timed_by_its_records(convert):
    reading = convert([record(n, sample=0) for n in (1, 2, 4)], PAGE.replace("runrate", "other"))
    assert list(np.diff(unpack(reading.messages["/data"])[0])) == [MS, 2 * MS]


@pytest.mark.parametrize("block", [1, 14, 7000])
def test_samples_that_a_box_sends_more_than_once_are_published_once(device, box, block):
    """976 samples a second, sent in 7,000 records."""
    page = PAGE.replace("<runrate>7000", "<runrate>976")
    converter = netft.NetFtConverter(device("wrench", box.keys), parse_settings(page.encode()))
    sent = [(record(n + 1, sample=n * 976 // 7000), T0 + n * 10**9 // 7000) for n in range(7000)]
    readings = [converter.convert(sent[i : i + block], T0) for i in range(0, 7000, block)]
    stamps, _ = unpack([data for each in readings for data in each.messages.get("/data", [])])
    assert len(stamps) == 976 and not any(each.counts["lost"] for each in readings)
    assert np.diff(stamps) == pytest.approx(1e9 / 976, abs=150_000)


def test_a_flagged_sample_is_nan_and_keeps_its_value_beside(convert):
    words = [0, 0x80010000, 0x80020000, 0x80020000, 0x80000004, 0]
    reading = convert([record(n, word) for n, word in enumerate(words)])
    stamps, values = unpack(reading.messages["/data"])
    flagged_stamps, flagged = unpack(reading.messages["/data/flagged"])
    assert list(np.isnan(values).sum(axis=1)) == [0, 0, 6, 6, 6, 0]
    assert list(flagged_stamps) == list(stamps[2:5])
    assert flagged[:, 0] == pytest.approx([0.002, 0.003, 0.004])
    assert (reading.counts["saturated"], reading.counts["faulted"]) == (2, 1)
    changes = [decode(topics.DIAGNOSTICS.msgtype, m) for m in reading.messages["/data/status"]]
    assert [nanoseconds(m.header.stamp) for m in changes] == list(stamps[[0, 1, 2, 4, 5]])
    assert [m.status[0].message for m in changes] == ["ok", "ok", "saturated", "faulted", "ok"]
    assert changes[2].status[0].values[0].value == "0x80020000"


def test_a_batch_holds_the_same_samples_and_stamps_in_one_message(convert):
    datagrams = [record(n, 0x80020000 * (n == 3), sample=n) for n in range(1, 36)]
    single, batched = convert(datagrams), convert(datagrams, keys=", batch_ms: 5")
    (block,) = (decode(WRENCH_BLOCK, data) for data in batched.messages["/data"])
    stamps, values = unpack(single.messages["/data"])
    assert list(block.stamps_ns) == list(stamps)
    assert (nanoseconds(block.header.stamp), block.header.frame_id) == (stamps[0], "sensor")
    np.testing.assert_array_equal(block.values.reshape(35, 6), values)
    assert batched.messages["/data/flagged"] == single.messages["/data/flagged"] != []


def test_imperial_units_are_turned_into_si():
    page = PAGE.replace(">N<", ">lbf<").replace("Nmm", "lbf-in")
    assert parse_settings(page.encode()).si_per_count[2:4] == pytest.approx(
        [4.44822e-3, 0.0112985], 1e-5
    )


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("", "answers 404"),
        ("<netft", "is not XML"),
        (PAGE.replace("Nmm", "oz-in"), "unknown unit 'oz-in'"),
        (PAGE.replace("<cfgcpt>10", "<cfgcpt>0"), "<cfgcpt> in /netftapi2.xml is '0'"),
        (PAGE.replace("cfgcpf", "other"), "<cfgcpf>"),
        (PAGE.replace("Enabled", "Disabled"), "RDT is disabled"),
    ],
)
def test_nothing_streams_without_a_calibration(device, box, page, message):
    box.page = page
    with pytest.raises(RunError, match=message):
        next(netft.readings(device("wrench", box.keys)))
    assert not box.streaming()
