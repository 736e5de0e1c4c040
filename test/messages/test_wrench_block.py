"""Wrenches in blocks give what the same wrenches give one by one."""

import h5py
import numpy as np
import pytest
from builders import MS, T0, WRENCH, press_bag, write_bag
from numpy.testing import assert_array_equal

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import definition, encode, header
from contact_rig.messages.wrench_block import encode_block
from contact_rig.rig import Channel
from contact_rig.rig.message_types import WRENCH_BLOCK
from contact_rig_data.browse.browser import Browser
from contact_rig_data.campaign.card.source import measure_sensors
from contact_rig_data.recording import Recording


def decoder(schema=None):
    return Decoder("c", Channel("wrench", "/t"), schema or Schema.standard(WRENCH_BLOCK))


def block(stamps, size):
    arrays = {"stamps_ns": np.array(stamps, np.int64), "values": np.arange(size, dtype=float)}
    return encode(WRENCH_BLOCK, header=header(T0), **arrays)


@pytest.fixture
def bags(tmp_path):
    """One press as WrenchStamped, and in blocks of one to seven samples."""
    single = press_bag(tmp_path / "single")
    samples = Recording(single).read("/wrench")
    cuts = np.cumsum(np.random.default_rng(0).integers(1, 8, len(samples)))
    parts = [samples[rows] for rows in np.split(np.arange(len(samples)), cuts) if len(rows)]
    rows = [(int(p.receive_ns[-1]), encode_block(p.stamp_ns, p.values)) for p in parts]
    return single, write_bag(tmp_path / "blocks", {"/wrench": (WRENCH_BLOCK, rows)})


def test_each_sample_has_its_own_stamp_and_its_message_s_receive_time():
    samples = decoder().decode([block([5, 7], 12), block([], 0), block([9], 6)], [10, 11, 12])
    assert (list(samples.stamp_ns), list(samples.receive_ns)) == ([5, 7, 9], [10, 10, 12])
    assert_array_equal(samples.field("torque"), [[3, 4, 5], [9, 10, 11], [3, 4, 5]])
    assert decoder().decode([], []).values.shape == (0, 6)


@pytest.mark.parametrize(
    "data",
    [
        block([5, 7], 11),
        block([5], 6)[:-9],
        block([2**63 - 1], 6),
        b"",
        block([5] * 40_000, 240_000),
    ],
    ids=["short values", "cut", "absurd stamp", "empty", "too long"],
)
def test_a_damaged_block_is_counted_and_leaves_a_row_of_nan(data):
    reading = decoder()
    samples = reading.decode([block([1], 6), data, block([9], 6)], [1, 2, 3])
    assert (reading.malformed, list(samples.stamp_ns)) == (1, [1, 0, 9])
    assert list(np.isnan(samples.values).sum(axis=1)) == [0, 6, 0]


def test_another_definition_under_the_same_name_is_refused():
    text = definition(WRENCH_BLOCK).replace("int64[]", "float64[]")
    with pytest.raises(ChannelError, match=r"Channel 'c'.*lacks or changes 'stamps_ns'"):
        decoder(Schema(WRENCH_BLOCK, text)).decode([block([1], 6)], [1])


def test_inspect_and_events_see_the_same_samples(cli, bags):
    summaries = [cli("inspect", bag, "--json").json["channels"] for bag in bags]
    assert summaries[0] == summaries[1] and summaries[0]["wrench"]["messages"] == 1000
    single, blocks = (
        [(e["kind"], e["time_ns"]) for e in cli("events", bag, "--json").json["events"]]
        for bag in bags
    )
    assert single == blocks and len(single) == 2
    assert Recording(bags[0]).reader.topics["/wrench"].schema.msgtype == WRENCH


def test_an_export_keeps_every_sample_and_its_card_counts_samples(cli, bags, tmp_path):
    words = "--format", "hdf5", "--out", tmp_path / "out", "--fps", 20, "--task", "press"
    result = cli("export", bags[1], *words)
    assert result.status == 0, result.err
    recording = Recording(bags[1])
    expected = Recording(bags[0]).read("/wrench")
    with h5py.File(tmp_path / "out" / "dataset.hdf5") as file:
        assert_array_equal(file["data/demo_0/raw/wrench/time_ns"], expected.time_ns)
        assert_array_equal(file["data/demo_0/raw/wrench/values"], expected.values)
    (sensor,) = measure_sensors(recording, T0 + 100 * MS, None)
    assert (sensor.rate_hz, sensor.mean_hz) == pytest.approx((500, 500), 0.01)


def test_review_shows_no_value_inside_a_lost_block(tmp_path):
    stamps = (T0 + MS * np.arange(1000)).reshape(20, 50)
    rows = [(int(s[-1]), encode_block(s, np.ones((50, 6)))) for s in np.delete(stamps, 10, 0)]
    browser = Browser(Recording(write_bag(tmp_path / "bag", {"/wrench": (WRENCH_BLOCK, rows)})))
    assert browser.values("wrench", T0 + 475 * MS)["force.z"] == 1
    assert browser.values("wrench", T0 + 525 * MS) == {}
