import browsable
import numpy as np
import pytest
from browsable import FRAME_MS, PAD_GAP_MS, SECONDS, SPIKE_MS, WRIST_GAPS_MS, open_bag
from builders import MS, T0, WRENCH, image, joints, wrench, write_bag
from labelled import at

from contact_rig import topics
from contact_rig.errors import BagError, ChannelError, ConfigError
from contact_rig.messages.types import encode
from contact_rig.rig import message_types, parse_rig
from contact_rig_data.browse import Browser, clock_text, find_moment, plan_lanes, tile_cache
from contact_rig_data.recording import Recording


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return browsable.write(tmp_path_factory.mktemp("browse") / "bag")


@pytest.fixture(scope="module")
def scanned(bag):
    """Read from the end backwards, as when the reviewer starts there."""
    browser = Browser(open_bag(bag))
    browser.bands(at(60_000), at(61_000), 1000)
    assert not browser.advance()
    return browser


def test_zoomed_in_it_has_every_sample_at_the_time_of_a_whole_read(bag):
    whole, browser = open_bag(bag).read_all(), Browser(open_bag(bag))
    for first_ms in (52_300, 900, 63_000, 11_990):
        start_ns, end_ns = at(first_ms), at(first_ms + 1500)
        bands, pending = browser.bands(start_ns, end_ns, 1000)
        for name in ("wrist", "pad", "arm", "scene"):
            wanted, got = (
                t[(t >= start_ns) & (t <= end_ns)]
                for t in (whole[name].time_ns, bands[name].time_ns)
            )
            assert bands[name].exact and len(wanted) and got.tolist() == wanted.tolist(), name
        assert bands["wrist"].low[:, 0] == pytest.approx((bands["wrist"].time_ns - T0) / 1e9)
        assert not len(pending) and browser.progress == 0


@pytest.mark.parametrize("width_ms", [40, 900, 11_000, 13_000, 64_000])
@pytest.mark.parametrize("pixels", [7, 1000])
def test_one_sample_is_never_hidden(scanned, width_ms, pixels):
    bands, _ = scanned.bands(at(SPIKE_MS - width_ms / 2), at(SPIKE_MS + width_ms / 2), pixels)
    for name, column, peak in (("wrist", 2, 90), ("mic", 0, 1)):
        band = bands[name]
        row = band.high[:, column].argmax()
        assert band.high[row, column] == peak and band.low[:, column].min() == 0
        assert abs(band.time_ns[row] - at(SPIKE_MS)) <= width_ms * MS / pixels
        assert len(band.time_ns) <= 2 * pixels + 4


def test_gaps_are_found_within_across_and_over_stretches(scanned):
    bands, pending = scanned.bands(scanned.start_ns, scanned.end_ns, 1000)
    found = {n: sorted(np.round((band.gaps - T0) / MS, -1).tolist()) for n, band in bands.items()}
    assert found["wrist"] == [list(gap) for gap in WRIST_GAPS_MS]
    assert found["pad"] == [list(PAD_GAP_MS)] and found["scene"] == [[9000, 9500]]
    assert found["arm"] == found["mic"] == [] and not len(pending)
    assert len(scanned.bands(at(30_000), at(31_000), 1000)[0]["pad"].gaps) == 1


def test_what_is_not_read_yet_is_said_and_the_view_is_read_first(bag):
    browser = Browser(open_bag(bag))
    bands, pending = browser.bands(at(41_000), at(59_000), 1000)
    assert not len(bands["wrist"].time_ns) and pending[0, 0] < at(1) and pending[0, 1] > at(64_000)
    while not browser.progress:
        browser.advance(0)
    bands, pending = browser.bands(at(41_000), at(59_000), 1000)
    assert bands["wrist"].time_ns[0] < at(50_100) < at(58_900) < bands["wrist"].time_ns[-1]
    assert len(pending) == 2


def test_frames_are_the_nearest_and_there_is_none_in_a_gap(scanned):
    for ms in (24, 26, 40_010, 64_950):
        grey = scanned.sample("scene", at(ms)).payloads[0].pixels()[0, 0]
        assert grey == round(ms / FRAME_MS) % 256
    assert scanned.sample("scene", at(9250)) is None and scanned.values("pad", at(30_000)) == {}
    assert scanned.step("scene", at(9000), 1) == at(9500)
    assert scanned.step("scene", at(9500), -1) == at(9000)
    assert scanned.step("scene", at(0), -1) is None


def test_memory_is_bounded_and_large_pictures_are_read_again(bag, monkeypatch):
    monkeypatch.setattr(tile_cache, "CACHE_BYTES", 300_000)
    monkeypatch.setattr(tile_cache, "PICTURE_BYTES_PER_TILE", 0)
    browser = Browser(open_bag(bag))
    for second in range(0, SECONDS, 2):
        sample = browser.sample("scene", at(second * 1000))
        assert sample.payloads[0].pixels()[0, 0] == second * 20 % 256
        assert 0 < browser.cached_bytes <= 300_000


def test_commands_share_the_lane_of_their_joints(scanned):
    columns = {name: scanned.columns(name) for name in scanned.names}
    lanes = {lane.title: lane for lane in plan_lanes(scanned.recording.rig, columns)}
    shown = [title for title, lane in lanes.items() if lane.shown]
    assert shown == ["wrist force", "pad taxel sums", "mic audio", "arm position"]
    assert lanes["arm position"].command == "command" and "wrist torque" in lanes


def _forces(count, stamp_ns=T0, receive_ns=T0):
    ticks = range(0, 10 * MS * count, 10 * MS)
    return WRENCH, [(receive_ns + t, wrench(stamp_ns + t, (t / 1e9, 0, 0, 0, 0, 0))) for t in ticks]


@pytest.mark.parametrize("replayed", [False, True])
def test_stamps_far_from_their_receive_times_are_found(tmp_path, replayed):
    day_ns = 86_400_000 * MS
    streams = {"/wrench": _forces(3000, receive_ns=T0 + day_ns)}
    if replayed:
        offset = encode(topics.REPLAY.msgtype, offset_ns=day_ns, source="bag")
        streams[topics.REPLAY.name] = topics.REPLAY.msgtype, [(T0 + day_ns, offset)]
    browser = Browser(Recording(write_bag(tmp_path / "bag", streams)))
    assert browser.start_ns == T0
    assert ("86400 s before" in " ".join(browser.problems.values())) != replayed
    assert browser.values(browser.names[0], at(25_000))["force.x"] == 25


def test_joints_are_matched_by_name_when_their_order_changes(tmp_path):
    rows = [
        (at(ms), joints(at(ms), *(("ab", (1, 2)) if ms < 3000 else ("ba", (2, 1)))))
        for ms in range(0, 6000, 20)
    ]
    browser = Browser(
        Recording(write_bag(tmp_path / "bag", {"/joint_states": (message_types.JOINT_STATE, rows)}))
    )
    browser.bands(at(4500), at(5000), 1000)
    (band,) = browser.bands(at(0), at(6000), 1000)[0].values()
    assert band.columns == ("position.a", "position.b") and (band.low == (1, 2)).all()


def test_a_channel_that_cannot_be_decoded_leaves_the_others(tmp_path):
    pads = [
        (at(ms), image(at(ms), "32FC1" if ms < 1500 else "32FC2", 1, 2, bytes(16)))
        for ms in range(0, 3000, 20)
    ]
    bag = write_bag(
        tmp_path / "bag", {"/wrench": _forces(300), "/pad": (message_types.IMAGE, pads)}
    )
    channels = "{wrist: {kind: wrench, topic: /wrench}, pad: {kind: tactile, topic: /pad}}"
    browser = Browser(Recording(bag, parse_rig(f"{{name: x, channels: {channels}}}")))
    bands, _ = browser.bands(at(-10), at(3000), 1000)
    assert "no taxel grid" in browser.problems["pad"] and list(bands) == ["wrist"]
    assert bands["wrist"].time_ns.tolist() == [at(10 * i) for i in range(300)]


def test_a_damaged_chunk_is_reported_and_costs_only_its_own_seconds(tmp_path):
    bag = write_bag(tmp_path / "bag", {"/wrench": _forces(3000)})
    file = bag / "bag_0.mcap"
    data = bytearray(file.read_bytes())
    data[data.index(wrench(at(10_500), (10.5, 0, 0, 0, 0, 0))) + 40] ^= 1
    file.write_bytes(data)
    browser = Browser(Recording(bag))
    browser.advance()
    (name,) = browser.names
    assert "checksum" in browser.problems[""]
    for width_ms in (8000, 29_000):
        times = browser.bands(at(14_000 - width_ms), at(14_000), 1000)[0][name].time_ns
        assert not ((times > at(10_100)) & (times < at(10_900))).any()
        assert (np.abs(times - at(8000)) < 50 * MS).any() and (
            np.abs(times - at(13_000)) < 50 * MS
        ).any()


def test_an_empty_unknown_or_endless_bag_is_refused(tmp_path):
    text = "std_msgs/msg/String", [(T0, encode("std_msgs/msg/String", data="hello"))]
    with pytest.raises(ChannelError, match=r"no channel of a known kind.*/chatter"):
        Browser(Recording(write_bag(tmp_path / "text", {"/chatter": text})))
    with pytest.raises(BagError, match="holds no message"):
        Browser(Recording(write_bag(tmp_path / "empty", {"/wrench": (WRENCH, [])})))
    rows = [(time_ns, wrench(time_ns)) for time_ns in (1, T0)]
    with pytest.raises(BagError, match="The limit is 48 h"):
        Browser(Recording(write_bag(tmp_path / "long", {"/wrench": (WRENCH, rows)})))


@pytest.mark.parametrize(
    "text",
    [
        "62.5",
        " 62,5 s",
        "1:02.5",
        "0:01:02.5",
        "6.25E1",
        str(at(62_500)),
        f"{at(62_500)}ns",
        "arm:1250",
    ],
)
def test_a_moment_in_each_of_its_forms(scanned, text):
    assert find_moment(scanned, text) == at(62_500)
    assert find_moment(scanned, clock_text(62_500 * MS)) == at(62_500)


@pytest.mark.parametrize(
    ("text", "words"),
    [("soon", "not a time"), ("nan", "not a time"), ("-3", "not a time"), ("1e99", "outside"),
     ("90", "which lasts 1:06"), ("arm:1300", "which has 1300")],
)  # fmt: skip
def test_a_moment_that_is_none_is_refused(scanned, text, words):
    with pytest.raises(ConfigError, match=words):
        find_moment(scanned, text)
