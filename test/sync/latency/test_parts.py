import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, shift

from contact_rig_sync.latency.camera_motion import PointTracker, thumbnail
from contact_rig_sync.latency.contact_onsets import Onsets, find_onsets
from contact_rig_sync.latency.contact_sounds import lag_of_clicks, lag_of_swells
from contact_rig_sync.latency.network import Estimate, solve_network
from contact_rig_sync.latency.series import Series


def test_smoothing_delays_nothing_and_leaves_gaps_open():
    times = np.delete(np.arange(0, 4, 0.002), np.s_[1000:1100])
    series = Series(times, np.sin(10 * times)[:, None])
    asked, gain = np.linspace(0.5, 1.5, 77), np.exp(-0.5 * (10 * 0.01) ** 2)
    assert series.smoothed(0.01).at(asked)[:, 0] == pytest.approx(
        gain * np.sin(10 * asked), abs=2e-4
    )
    bend = series.smoothed(0.01, 2).at(asked)[:, 0] / 0.01**2
    assert bend == pytest.approx(-100 * np.sin(10 * asked), abs=2)
    assert np.isnan(series.smoothed(0.01).at(np.array([-1, 2.1, 5]))).all()


def test_onsets_are_finer_than_a_sample():
    times, onsets = np.arange(0, 6, 0.005), np.array([1.0012, 2.5038, 4.0026])
    age = times[:, None] - onsets
    values = (np.clip(age, 0, 0.1) * (age < 0.5) * 1e4).sum(axis=1, keepdims=True)
    values += np.random.default_rng(0).normal(size=values.shape)
    assert find_onsets(Series(times, values)).contacts().times_s == pytest.approx(onsets, abs=4e-4)


def test_the_network_outvotes_a_wrong_pair_and_keeps_strangers_apart():
    truth = {"a": 0.0, "b": 0.01, "c": 0.03, "d": -0.02}
    pairs = ["ab", "ac", "ad", "bc", "bd", "cd"]
    found = [
        Estimate(i, j, "", truth[j] - truth[i] + 0.4 * (i + j == "ac"), 5e-5) for i, j in pairs
    ]
    network = solve_network([*truth, "e"], found)
    assert network.between("a", "c") == pytest.approx((0.03, 5e-5 * 2**0.5), abs=1e-6)
    assert network.between("a", "e")[1] == np.inf and network.largest_group() == list(truth)


def test_the_tracker_measures_a_known_shift():
    pattern = gaussian_filter(np.random.default_rng(0).normal(size=(120, 160)), 2.5)
    tracker, step = PointTracker(), np.array([1.3, -2.6])
    steps = [tracker.push(shift(pattern, i * step, mode="grid-wrap")) for i in range(9)]
    assert np.nanmedian(steps[-1], axis=0) == pytest.approx(step, abs=0.05)
    assert np.isnan(tracker.push(np.zeros((4, 4)))).all()


def test_contacts_are_heard_over_scraping_but_not_in_noise():
    random, times = np.random.default_rng(0), np.arange(0, 12, 0.00025)
    contacts = np.array([1.1, 3.4, 4.9, 7.7, 10.2])
    load = Onsets(contacts, np.full(5, 0.001), np.ones(5))
    age = times[:, None] - contacts - 0.0075
    scraping = 20 * (np.abs(age) < np.array([0.015, 0.045, 0.025, 0.06, 0.035]))
    knocks = 100 * (age > 0) * np.exp(-np.abs(age) / 0.003)
    noise = np.sqrt(random.chisquare(4, (len(times), 1)) / 4)
    sound = Series(times, noise * (1 + scraping.sum(1)[:, None]) + knocks.sum(1)[:, None])
    assert lag_of_clicks(load, sound) is None
    assert lag_of_swells(load, sound).value_s == pytest.approx(0.0075, abs=5e-4)
    assert lag_of_swells(load, Series(times, noise)) is None


def test_a_thumbnail_holds_the_gaussian_means_of_the_whole_picture():
    """The picture is wide enough to be shrunk in several strips, of which the last is narrower."""

    def weights(cells, pixels):
        distance = (np.arange(pixels) + 0.5) * cells / pixels - np.arange(cells)[:, None] - 0.5
        gaussians = np.exp(-0.5 * distance**2)
        return gaussians / gaussians.sum(axis=1, keepdims=True)

    pixels = np.random.default_rng(0).integers(0, 255, (120, 161, 3), np.uint8)
    means = weights(18, 120) @ pixels.transpose(2, 0, 1) @ weights(24, 161).T
    assert thumbnail(pixels) == pytest.approx(means, rel=1e-5)
