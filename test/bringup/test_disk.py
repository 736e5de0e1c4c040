import pytest

from contact_rig.errors import BagError
from contact_rig_bringup.recorder.disk import DiskGauge, check_space


def test_a_fast_stream_stops_above_the_reserve():
    """30 MB/s onto a disk with 50 MB free above a reserve of 200 MB."""
    gauge, free, time_s = DiskGauge(reserve_mb=200), 250e6, 0.0
    gauge.add(time_s, free)
    assert gauge.seconds_left is None
    while not gauge.must_stop:
        time_s, free = time_s + 0.05, free - 1.5e6
        gauge.add(time_s, free)
    assert free - 30e6 > 200e6


def test_time_left_follows_the_rate_of_filling():
    gauge = DiskGauge(reserve_mb=200)
    for second in range(31):
        gauge.add(second, 5200e6 + (30 - second) * 2e6)
    assert (gauge.seconds_left, gauge.must_stop) == (pytest.approx(2500), False)


def test_a_full_disk_is_refused_at_the_start(tmp_path):
    with pytest.raises(BagError, match="reserve_mb"):
        check_space(tmp_path / "new" / "session", 1e9)
