import numpy as np
import pytest
from builders import MS

from contact_rig_bringup.drivers.camera import MissedFrameCounter
from contact_rig_bringup.drivers.clock import CounterUnwrapper, DeviceClock

TRUE = 10**12 + MS * np.arange(20_000)


def arrivals(true=TRUE):
    """At least 0.1 ms late, usually by 2 ms, and never out of order."""
    delays = np.random.default_rng(0).exponential(2 * MS, len(true)).astype(np.int64)
    return np.maximum.accumulate(true + 100_000 + delays)


def run(device, arrival):
    clock = DeviceClock()
    blocks = zip(np.split(device, 4000), np.split(arrival, 4000), strict=True)
    return clock, np.concatenate([clock.times(*block) for block in blocks])


@pytest.mark.parametrize("ppm", [-300, 0, 300])
def test_jitter_and_drift_are_removed(ppm):
    clock, times = run(np.rint((TRUE - TRUE[0]) * (1 + ppm / 1e6)).astype(np.int64), arrivals())
    assert np.abs(times - TRUE)[5000:].max() < MS / 2
    assert (np.diff(times) > 0).all() and clock.steps == 0


@pytest.mark.parametrize("percent", [-2, -1.5, -0.5, 1.5, 2])
def test_a_clock_that_is_off_by_percents_locks_within_seconds(percent):
    device = np.rint((TRUE - TRUE[0]) * (1 + percent / 100)).astype(np.int64)
    clock, times = run(device, arrivals())
    error = np.abs(times - TRUE)
    assert error[2500:].max() < MS and error.max() < 20 * MS
    assert (np.diff(times) > 0).all() and clock.steps == clock.stalled_ns == 0


def test_a_backlog_moves_no_stamp():
    held = arrivals()
    held[8000:11_000] = np.maximum(held[8000:11_000], TRUE[10_000] + MS // 3 * np.arange(3000))
    clock, times = run(TRUE, held)
    assert np.abs(times - TRUE)[5000:].max() < MS / 2
    assert clock.steps == 0


@pytest.mark.parametrize("step_ms", [-9000, -100, 100, 9000])
def test_a_step_of_the_device_clock_is_followed(step_ms):
    clock, times = run(TRUE + step_ms * MS * (np.arange(len(TRUE)) > 10_001), arrivals())
    assert np.abs(times - TRUE)[10_600:].max() < MS
    assert (np.diff(times) > 0).all() and clock.steps == 1


def test_a_counter_is_followed_through_a_wrap():
    counter = CounterUnwrapper()
    counter.unwrap(np.array([2**32 - 2]))
    counts, steps = counter.unwrap(np.array([2**32 - 1, 2, 1]))
    assert (list(counts - 2**32), list(steps)) == ([-1, 2, 1], [1, 3, -1])


def test_a_slow_camera_has_lost_only_its_gaps():
    counter = MissedFrameCounter()
    missed = [counter.missed_before(n * 55 * MS) for n in range(30) if n not in (20, 21)]
    assert sum(missed) == 2
