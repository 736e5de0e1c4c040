"""A second publisher on a channel that may really step, and what only looks like one."""

import numpy as np
import pytest

from contact_rig.spans import covered


def publish_too(bench, name, seconds, row):
    """A second node sends ``row`` on a channel's topic at those times."""
    feed = bench[name]
    values = row + np.random.default_rng(2).normal(0, 0.01, (len(seconds), len(row)))
    second = type(feed)(feed.msgtype, feed.fields, seconds, values)
    bench.extra += second.messages(f"/{name}")
    return second


def jumps(bench):
    return {(severity, name, i) for severity, code, name, i in bench.found() if code == "jump"}


@pytest.mark.parametrize(
    ("name", "row"),
    [("wrist", [20, 5, -40, 1, 0, 0]), ("pad", [9, 9, 9, 9]), ("command", [2, 2, 2])],
)
def test_a_slow_second_publisher_fails_only_its_episodes_and_is_masked(bench, name, row):
    second = publish_too(bench, name, np.arange(5.6025, 9.4, 0.2), row)
    assert jumps(bench) == {("error", name, 1)}
    spans = bench.result.unusable[name]
    assert covered(second.stamps, spans).all()
    assert not covered(bench[name].stamps, spans).any()


@pytest.mark.parametrize("later_s", [0.002, 0.0025])
def test_two_publishers_of_one_rate(bench, later_s):
    publish_too(bench, "wrist", bench["wrist"].t + later_s, [20, 5, -40, 1, 0, 0])
    assert jumps(bench) >= {("error", "wrist", 0), ("error", "wrist", 1)}


@pytest.mark.parametrize("jitter_ns", [0, 1_500_000])
def test_taps_of_one_sample_are_no_second_publisher(bench, jitter_ns):
    wrist = bench["wrist"]
    wrist.values[::40, 2] += 30
    wrist.stamps += np.random.default_rng(0).integers(-jitter_ns, jitter_ns + 1, len(wrist.t))
    assert jumps(bench) == set()


def test_hum_at_half_the_rate_is_no_second_publisher(bench):
    bench["wrist"].values[::2, :3] += 0.5
    assert jumps(bench) == set()


@pytest.mark.parametrize(("ringing", "is_masked"), [(0, True), (-500, False)])
def test_a_huge_lone_force_is_masked_unless_it_rings_on(bench, ringing, is_masked):
    bench["wrist"].values[300:302, 0] += 9000, ringing
    assert jumps(bench) == ({("warning", "wrist", 0)} if is_masked else set())
    assert ("wrist" in bench.result.unusable) == is_masked
