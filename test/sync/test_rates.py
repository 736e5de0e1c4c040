import numpy as np
import pytest
from builders import MS, T0

from contact_rig_sync.validity.rates import measure_rate

FRAME = 33_333_333


def jittered(count, period, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, count)
    return T0 + period * np.arange(count) + noise.astype(np.int64)


def test_rate_and_jitter():
    rate = measure_rate(jittered(5000, MS, 50_000))
    assert rate.rate_hz == pytest.approx(1000, rel=1e-3)
    assert rate.jitter_ns == pytest.approx(50_000 * 2**0.5, rel=0.05)
    assert rate.gaps == ()


@pytest.mark.parametrize("lost", [[1], [150], [298], [100, 103], [50, 52, 54]])
def test_single_lost_frames_are_gaps(lost):
    times = jittered(300, FRAME, MS)
    gaps = measure_rate(np.delete(times, lost)).gaps
    assert [(gap.start_ns, gap.missing) for gap in gaps] == [(times[i - 1], 1) for i in lost]


def test_a_late_stamp_and_bursts_are_not_gaps():
    late = jittered(300, FRAME, MS)
    late[100] += 25 * MS
    bursts = T0 + np.arange(3000) // 10 * 10 * MS + np.arange(3000) % 10 * 20_000
    assert measure_rate(late).gaps == measure_rate(bursts).gaps == ()
    assert measure_rate(bursts).rate_hz == pytest.approx(1000, rel=0.01)


def test_a_busy_driver_that_catches_up_loses_nothing_until_it_does():
    random, times, now = np.random.default_rng(0), [], 0
    for index in range(10_000):
        now = max(now + 100_000, index * 2 * MS)
        now += int(random.uniform(2 * MS, 8 * MS)) * (random.random() < 0.15)
        times.append(T0 + now)
    assert measure_rate(np.array(times)).gaps == ()
    gaps = measure_rate(np.delete(times, range(5000, 5050))).gaps
    assert times[4999] in [gap.start_ns for gap in gaps]


def test_dropped_frames_lower_the_rate_and_a_stale_first_sample_does_not():
    times = jittered(400, FRAME, 0)
    assert measure_rate(times[np.arange(400) % 4 > 0]).rate_hz == pytest.approx(22.5, rel=0.01)
    assert measure_rate(np.append(T0 - 60_000 * MS, times)).rate_hz == pytest.approx(30)


@pytest.mark.parametrize("times", [[], [T0], [T0, T0]])
def test_too_few_samples_have_no_rate(times):
    assert measure_rate(np.array(times, np.int64)).rate_hz is None
