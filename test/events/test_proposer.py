"""Live equals offline, and no channel holds up another."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contact_rig.events import latest_versions
from contact_rig.samples import EMPTY, concatenate
from contact_rig_events import Proposer, propose


def arrivals(channels, random, size, skew_s=0.0):
    """Blocks of up to ``size`` samples and 0.2 s, each channel late by up to ``skew_s``."""
    blocks = []
    for name, samples in channels.items():
        start, due = 0, 0
        while start < len(samples):
            most = np.searchsorted(samples.receive_ns, samples.receive_ns[start] + 2 * 10**8)
            stop = min(start + int(random.integers(1, size + 1)), most)
            due = max(due, samples.receive_ns[stop - 1] + int(random.uniform(0, skew_s) * 1e9))
            blocks.append((due, name, samples[start:stop]))
            start = stop
    return sorted(blocks, key=lambda block: block[0])


def live(rig, blocks):
    """The final events, the states, and the time at which each id first came out."""
    proposer, versions, first = Proposer(rig), [], {}
    for due, name, samples in blocks:
        for event in proposer.push(name, samples):
            versions.append(event)
            first.setdefault(event.id, due)
    events = latest_versions(versions + proposer.finish())
    return events, [state.encode() for state in proposer.take_states()], first


@pytest.fixture(scope="module", params=[(), ("tool",), ("wrist", "arm_external", "mic")])
def recorded(simulated, request):
    rig = replace(simulated.rig, events=replace(simulated.rig.events, ignore=request.param))
    channels = simulated.read_all(Proposer(rig).channels)
    channels = {n: s[s.receive_ns < s.receive_ns[0] + 7 * 10**9] for n, s in channels.items()}
    _, states, _ = live(rig, arrivals(channels, np.random.default_rng(0), 100))
    return rig, channels, propose(rig, channels.items()), states


@settings(max_examples=4)
@given(
    seed=st.integers(0, 2**32),
    size=st.sampled_from([2, 7, 30, 400]),
    skew_s=st.sampled_from([0, 0.05, 0.7]),
)
def test_block_size_and_interleaving_change_nothing(recorded, seed, size, skew_s):
    rig, channels, events, states = recorded
    assert len(events) >= 4
    assert live(rig, arrivals(channels, np.random.default_rng(seed), size, skew_s))[:2] == (
        events,
        states,
    )


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32), size=st.integers(1, 60))
def test_block_size_and_interleaving_change_nothing_with_damaged_samples(make_bench, seed, size):
    bench, random = make_bench(), np.random.default_rng(seed)
    t = bench.clock(3, 200)
    load = 6 * bench.press(t, random.uniform(0.5, 1), random.uniform(1.5, 2.5))
    channels = {"w": bench.wrench(t, load), "p": bench.pad(t, load, load * t / 4)}
    for name, samples in channels.items():
        samples.values[random.random(len(t)) < 0.03] = np.nan
        samples.values[random.random(samples.values.shape) < 0.01] = np.nan
        jitter = random.integers(-6_000_000, 6_000_000, len(t))
        channels[name] = samples.with_times(samples.time_ns + jitter)
    rig = bench.rig(w="wrench", p="tactile")
    events = propose(rig, channels.items())
    assert events and live(rig, arrivals(channels, random, size, 0.5))[0] == events


def test_a_slow_or_late_channel_delays_nothing(bench):
    t, slow = bench.clock(2), bench.clock(2, 10)
    gel = bench.gel(slow, 0 * slow)
    channels = {
        "w": bench.wrench(t, 10 * bench.press(t, 1.05, 9)),
        "g": replace(gel, receive_ns=gel.time_ns + 80_000_000),
    }
    rig = bench.rig(w="wrench", g="tactile_image, latency_ms: 80")
    events, _, first = live(rig, arrivals(channels, bench.random, 1))
    assert bench.seconds(first[events[0].id]) <= bench.seconds(events[0].detected_ns) + 0.003


@pytest.mark.parametrize("lives_s", [0, 1])
@pytest.mark.parametrize("kind", ["tactile", "pose"])
def test_a_dead_channel_is_not_waited_for(bench, kind, lives_s):
    from scipy.spatial.transform import Rotation

    t = bench.clock(5, 500)
    dead = bench.pad(t, 0 * t) if kind == "tactile" else bench.pose(t, Rotation.identity(len(t)))
    channels = {"w": bench.wrench(t, 10 * bench.press(t, 4, 9)), "d": dead[t < lives_s]}
    rig = bench.rig(w="wrench", d=kind)
    events, _, first = live(rig, arrivals(channels, bench.random, 3))
    assert events == propose(rig, channels.items())
    assert bench.seconds(first[events[0].id]) < 4.1


def test_a_clock_that_starts_again(bench):
    t = bench.clock(3, 500)
    load = 10 * bench.press(t, 1, 2)
    first, pad = (
        bench.wrench(t + 100, load),
        bench.pad(np.append(t + 100, t), np.append(load, load)),
    )
    channels = {"w": concatenate([first, bench.wrench(t, load)]), "p": pad}
    blocks = [
        (0, name, s[i : i + 5]) for i in range(0, len(pad), 5) for name, s in channels.items()
    ]
    events, _, _ = live(bench.rig(w="wrench", p="tactile"), blocks)
    bench.expect(events, "onset", 1, "release", 2, "onset", 101, "release", 102)


def test_nothing_in_gives_nothing_out(bench):
    proposer = Proposer(bench.rig(w="wrench", p="tactile", c="camera"))
    t = bench.clock(1)
    assert proposer.channels == ("w", "p")
    assert proposer.push("w", EMPTY) + proposer.push("p", bench.samples(t, [], [])) == []
    assert proposer.push("w", bench.samples(t, [], [])) + proposer.finish() == []
