import weakref
from dataclasses import replace

import numpy as np
import pytest
from builders import MS, T0
from hypothesis import given, settings
from hypothesis import strategies as st

from contact_rig.rig import parse_rig
from contact_rig.samples import Samples, concatenate
from contact_rig_sync.clocks.timeline import RigTimeline

S = 1000 * MS


def rig(keys="clock: device"):
    return parse_rig(f"name: r\nchannels:\n  c: {{kind: wrench, topic: /c, {keys}}}")


def device(seconds, rate_hz, ppm=0.0, origin=7 * S, delay_ms=1.0, seed=0):
    """True times, and samples stamped by a drifting clock and received after a random delay."""
    elapsed = np.arange(round(seconds * rate_hz)) * round(S / rate_hz)
    stamps = origin + np.rint(elapsed * (1 + ppm * 1e-6)).astype(np.int64)
    delays = np.random.default_rng(seed).exponential(delay_ms * MS, len(elapsed)).astype(np.int64)
    received = np.maximum.accumulate(T0 + elapsed + delays)
    return T0 + elapsed, Samples(stamps, stamps, received, np.empty((len(stamps), 0)))


def stepped(samples, row, step_ns):
    stamps = samples.stamp_ns + step_ns * (np.arange(len(samples)) >= row)
    return replace(samples, stamp_ns=stamps)


def fit(samples, size=None, keys="clock: device"):
    timeline, size = RigTimeline(rig(keys), fit=["c"]), size or len(samples)
    blocks = [timeline.place("c", samples[i : i + size]) for i in range(0, len(samples), size)]
    assert not timeline.unmapped["c"]
    return concatenate(blocks).time_ns, timeline.fitted


def breaks(pieces):
    return [piece.reason for piece in pieces if piece.reason not in ("start", "refit")]


@pytest.mark.parametrize("rate_hz", [30, 400])
def test_100_ppm_over_an_hour_leaves_under_half_a_millisecond(rate_hz):
    true, samples = device(3600, rate_hz, ppm=100)
    times, pieces = fit(samples)
    assert np.abs(times - true)[5 * rate_hz :].max() <= 0.5 * MS
    assert -pieces[-1].drift * 1e6 == pytest.approx(100, abs=2)
    assert breaks(pieces) == []


@pytest.mark.parametrize("rate_hz", [10, 400])
@pytest.mark.parametrize("percent", [-2, -1.5, 1.5, 2])
def test_a_clock_that_is_off_by_percents_is_fitted_without_a_jump(rate_hz, percent):
    true, samples = device(60, rate_hz, ppm=percent * 1e4)
    times, pieces = fit(samples)
    assert breaks(pieces) == []
    assert np.abs(times - true)[5 * rate_hz :].max() <= MS


def test_a_wrapping_counter_keeps_its_fit():
    """75 ppm of drift, then a 32-bit microsecond counter steps back by 4,295 s."""
    wrap = 2**32 * 1000
    true, samples = device(60, 30, ppm=75, origin=wrap - 30 * S + 5 * MS)
    times, pieces = fit(replace(samples, stamp_ns=samples.stamp_ns % wrap))
    assert (breaks(pieces), pieces[-1].segment) == (["wrap"], 0)
    assert np.abs(times - true)[150:].max() <= 0.5 * MS


def test_a_declared_wrap_may_have_any_period():
    true, samples = device(30, 400, ppm=-40, origin=MS)
    wrapped = replace(samples, stamp_ns=samples.stamp_ns % (7 * S))
    times, pieces = fit(wrapped, keys="clock: device, clock_wrap_s: 7")
    assert breaks(pieces) == ["wrap"] * 4
    assert np.abs(times - true)[400:].max() <= 0.5 * MS


@pytest.mark.parametrize(
    ("step_ms", "settle_s"), [(-15_000, 0.5), (-100, 0.5), (100, 0.5), (3e6, 0.5), (8, 2), (-8, 6)]
)
def test_a_jump_starts_a_new_segment(step_ms, settle_s):
    true, samples = device(40, 400, ppm=50)
    times, pieces = fit(stepped(samples, 8000, round(step_ms * MS)))
    assert (breaks(pieces), pieces[-1].segment) == (["jump"], 1)
    error = np.abs(times - true)
    assert error[400:8000].max() <= 0.5 * MS
    assert error[8000 + round(400 * settle_s) :].max() <= 0.5 * MS


def test_a_stalled_link_and_a_long_gap_are_not_jumps():
    true, samples = device(60, 400, ppm=50)
    received = samples.receive_ns.copy()
    received[4000:4800] = received[4800]
    kept = np.r_[0:10_000, 16_000:24_000]
    times, pieces = fit(replace(samples, receive_ns=received)[kept])
    assert breaks(pieces) == []
    assert np.abs(times - true[kept])[400:].max() <= 0.5 * MS


def test_a_backlog_at_the_start_is_no_jump_and_a_live_follower_agrees():
    true, samples = device(10, 400, ppm=50)
    samples = replace(samples, receive_ns=np.maximum(samples.receive_ns, T0 + 900 * MS))
    times, pieces = fit(samples)
    assert breaks(pieces) == []
    assert np.abs(times - true)[4 * 400 :].max() <= 0.5 * MS
    fitter, follower, live = RigTimeline(rig(), fit=["c"]), RigTimeline(rig()), []
    for row in range(0, len(samples), 16):
        live.append(follower.place("c", samples[row : row + 16]))
        fitter.place("c", samples[row : row + 16])
        follower.follow(fitter.fitted.pop(0) for _ in range(len(fitter.fitted)))
    np.testing.assert_array_equal(concatenate([*live, follower.place("c")]).time_ns, times)


def test_stamps_on_the_rigs_clock_stay_untouched():
    _, samples = device(5, 100, ppm=500)
    times, pieces = fit(samples, keys="clock: rig")
    assert (times.tolist(), pieces) == (samples.stamp_ns.tolist(), [])


@settings(max_examples=30)
@given(
    size=st.integers(1, 300),
    row=st.integers(1, 1599),
    step_ms=st.sampled_from([0, -5000, -300, -30, -8, 8, 30, 300, 9000]),
)
def test_block_size_changes_nothing_and_followers_agree_with_the_fitter(size, row, step_ms):
    samples = stepped(device(16, 100, ppm=80)[1], row, step_ms * MS)
    times, pieces = fit(samples)
    blockwise, same_pieces = fit(samples, size)
    assert repr(same_pieces) == repr(pieces)
    np.testing.assert_array_equal(blockwise, times)
    follower = RigTimeline(rig())
    follower.follow(pieces)
    elsewhere = replace(samples, receive_ns=device(16, 100, delay_ms=3, seed=1)[1].receive_ns)
    np.testing.assert_array_equal(follower.place("c", elsewhere, final=True).time_ns, times)


@pytest.mark.parametrize("first", [0, 5, 450, 1010, 1500])
@pytest.mark.parametrize("fault", ["wrap", "step"])
def test_a_follower_may_join_anywhere(first, fault):
    _, samples = device(20, 100, origin=2**32 - 25 * MS)
    wrapped = replace(samples, stamp_ns=samples.stamp_ns % 2**32)
    samples = wrapped if fault == "wrap" else stepped(samples, 1000, -S)
    times, pieces = fit(samples)
    follower = RigTimeline(rig())
    follower.follow(pieces)
    np.testing.assert_array_equal(follower.place("c", samples[first:], True).time_ns, times[first:])


def test_a_follower_holds_samples_until_their_mapping_arrives():
    _, samples = device(1, 100)
    times, pieces = fit(samples)
    follower = RigTimeline(rig())
    assert len(follower.place("c", samples)) == 0
    follower.follow(pieces)
    np.testing.assert_array_equal(follower.place("c").time_ns, times)


@pytest.mark.parametrize(("only", "kept"), [(["c"], True), ([], False)])
def test_a_follower_keeps_no_piece_of_a_channel_that_it_never_places(only, kept):
    pieces = fit(device(1, 100)[1])[1]
    follower, first = RigTimeline(rig(), only=only), weakref.ref(pieces[0])
    follower.follow(pieces)
    pieces.clear()
    assert (first() is not None) == kept


def test_without_a_mapping_samples_go_on_and_are_counted():
    _, samples = device(3, 100)
    follower = RigTimeline(rig())
    placed = follower.place("c", samples)
    assert 90 <= len(placed) == follower.unmapped["c"] <= 110
    np.testing.assert_array_equal(placed.time_ns, placed.receive_ns)
