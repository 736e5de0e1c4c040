import numpy as np
import pytest
from builders import MS, T0

from contact_rig.samples import Samples
from contact_rig_sync.health import Watchdog


def changes(seconds, declared_hz=None, until_s=10):
    """Deliver samples every 30 ms and check every 100 ms, as the node does."""
    times = T0 + (np.asarray(seconds) * 1e9).astype(np.int64)
    dog, found, done = Watchdog(declared_hz), [], 0
    for ms in range(0, until_s * 1000, 10):
        count = np.searchsorted(times, T0 + ms * MS)
        if ms % 30 == 0 and count > done:
            dog.push(Samples.at(times[done:count], []))
            done = count
        if ms % 100 == 0 and dog.check(T0 + ms * MS):
            found.append((dog.state, ms / 1000))
    return found


@pytest.mark.parametrize("rate_hz", [15, 30, 1000])
@pytest.mark.parametrize(("share", "state"), [(0.001, "stopped"), (0.5, "slow")])
def test_trouble_is_noticed_within_a_second_and_once(rate_hz, share, state):
    parts = (
        np.arange(0, 4, 1 / rate_hz),
        np.arange(4, 7, 1 / rate_hz / share),
        np.arange(7, 10, 1 / rate_hz),
    )
    (trouble, at_s), (back, back_s) = changes(np.concatenate(parts))
    assert (trouble, back) == (state, "ok")
    assert 4 < at_s <= 5
    assert 7 < back_s <= 8


def test_a_steady_channel_is_left_alone_even_below_its_declared_rate():
    jitter = np.random.default_rng(0).uniform(0, 0.02, 180)
    assert changes(np.delete(np.arange(180) / 18 + jitter, 90), declared_hz=25) == []
    assert changes(np.arange(10), declared_hz=1) == changes(np.arange(10)) == changes([]) == []


def test_messages_that_no_frame_can_use_are_trouble():
    dog, states = Watchdog(100), []
    for ms in range(0, 5000, 10):
        dog.push(Samples.at([T0 + ms * MS], []))
        dog.see_frame(T0 + ms * MS, valid=not 2000 <= ms < 4000 and ms != 1000)
        if dog.check(T0 + ms * MS):
            states.append((dog.state, ms))
    assert states == [("unusable", 2660), ("ok", 4000)]


def test_an_undeclared_slow_channel_is_learnt():
    assert len(changes(np.arange(0, 30, 3), until_s=30)) <= 2
