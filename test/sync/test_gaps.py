"""The one rule for a gap, on timelines alone."""

import numpy as np
import pytest
from builders import MS, T0
from hypothesis import given, settings
from hypothesis import strategies as st

from contact_rig_sync.validity.gaps import GapFinder, find_gaps


def steady(count, period_ms=1.0, start_ms=0.0):
    return T0 + np.rint((start_ms + period_ms * np.arange(count)) * MS).astype(np.int64)


def bursts(count, size, apart_ns=0, jitter_ns=0):
    rows = np.arange(count)
    jitter = np.random.default_rng(0).integers(-jitter_ns, jitter_ns + 1, count)[rows // size]
    return T0 + rows // size * size * MS + rows % size * apart_ns + jitter


@pytest.mark.parametrize("size", [2, 3, 16, 64, 200])
@pytest.mark.parametrize(("apart_ns", "jitter_ns"), [(0, 0), (20_000, 200_000)])
def test_bursts_are_no_gaps_until_one_is_lost(size, apart_ns, jitter_ns):
    times = bursts(6000, size, apart_ns, jitter_ns)
    assert find_gaps(times) == []
    row = 3000 // size * size
    (gap,) = find_gaps(np.delete(times, range(row, row + size)))
    assert gap.start_ns == times[row - 1] and gap.missing == pytest.approx(size, abs=1)


@pytest.mark.parametrize("sigma", [0.1, 0.3, 1.0])
def test_jitter_of_up_to_a_period_is_no_loss(sigma):
    noise = np.random.default_rng(1).normal(0, sigma * MS, 20_000).astype(np.int64)
    gaps = find_gaps(steady(20_000) + noise)
    assert [gap for gap in gaps if gap.row < 19_990] == []  # Nothing makes up for the very last.


def test_a_repeated_stamp_and_the_long_interval_after_it_are_no_loss():
    times = steady(600, 5)
    times[[4, 300]] = times[[3, 299]]
    assert find_gaps(times) == []


def test_a_stall_that_is_too_long_to_wait_for_is_a_gap_although_it_is_made_up_for():
    times = steady(4000)
    times[2000:2300] = times[2300]
    assert [gap.start_ns for gap in find_gaps(times)] == [times[1999]]


def test_a_fall_in_rate_is_a_loss_until_most_samples_have_come_at_the_new_rate():
    times = np.append(steady(1000, 10), steady(1500, 40, 10_030))
    rows = [gap.row for gap in find_gaps(times)]
    assert rows == list(range(1000, rows[-1] + 1)) and 1900 < rows[-1] < 2150


def test_a_spell_at_a_higher_rate_makes_no_gaps_after_it():
    times = np.concatenate([steady(1000, 10), steady(600, 5, 10_000), steady(1000, 10, 13_000)])
    assert find_gaps(times) == []


def test_a_declared_rate_tells_losses_from_bursts():
    times = steady(4600)[np.arange(4600) % 46 < 6]
    assert len(find_gaps(times, declared_hz=1000)) == 99
    assert find_gaps(times, declared_hz=130) == []


@pytest.mark.parametrize("seconds", [-60, 3, 10**9])
def test_one_wild_stamp_costs_one_sample(seconds):
    times = steady(3000)
    times[1500] += seconds * 10**9
    (gap,) = find_gaps(times)
    assert (gap.start_ns, gap.end_ns, gap.missing) == (times[1499], times[1501], 1)


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), size=st.sampled_from([1, 1, 3, 16]), block=st.integers(1, 300))
def test_block_size_never_changes_a_verdict(seed, size, block):
    random = np.random.default_rng(seed)
    times = bursts(2600, size) + random.exponential(random.uniform(0, MS), 2600).astype(np.int64)
    times[random.integers(2600) :] -= random.choice([0, 30 * MS, 900 * MS])
    times = times[random.random(2600) > random.uniform(0, 0.1)]
    received = T0 + np.arange(len(times))

    def verdicts(step):
        finder = GapFinder()
        starts = range(0, len(times), step)
        found = [finder.push(times[i : i + step], received[i : i + step]) for i in starts]
        finder.finish()
        return repr([interval for intervals in found for interval in intervals])

    assert verdicts(block) == verdicts(len(times))
