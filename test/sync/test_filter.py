from types import SimpleNamespace

import pytest
from builders import MS, T0

from contact_rig.errors import ConfigError
from contact_rig.messages.types import header
from contact_rig_sync.filter import LatencySynchronizer


class Input:
    """Any source with ``registerCallback`` will do; test/live has the real Subscribers."""

    def registerCallback(self, callback, *args):
        self.send = lambda message: callback(message, *args)


def play(stop_wrench_ms=2000, slowed=1, **options):
    """A 1 kHz wrench that is 2 ms late, and 25 fps images that are 60 ms late."""
    now, inputs, sets, frames = [T0], [Input(), Input()], [], []
    sync = LatencySynchronizer(
        inputs, 10, 0.02, latencies_ms=[2, 60], clock=lambda: T0 + slowed * (now[0] - T0), **options
    )
    sync.registerCallback(lambda wrench, image, tag: sets.append((wrench.ms, image.ms, tag)), "x")
    sync.registerFrameCallback(frames.append)
    for ms in range(2, 2000):
        now[0] = T0 + ms * MS
        if ms < stop_wrench_ms:
            inputs[0].send(SimpleNamespace(header=header(now[0]), ms=ms - 2))
        if ms >= 60 and (ms - 60) % 40 == 0:
            inputs[1].send(SimpleNamespace(header=header(now[0]), ms=ms - 60))
    return sync, sets, frames


@pytest.mark.parametrize("reference", [None, 1])
def test_every_image_gets_the_wrench_of_its_instant(reference):
    _, sets, frames = play(reference=reference)
    assert sets == [(ms, ms, "x") for ms in range(0, 1940, 40)]
    wrenches = [message.ms for frame in frames for message in frame.channels["0"].sample_payloads]
    assert wrenches == list(range(1921))


def test_slow_playback_loses_no_set():
    assert play(slowed=10)[1] == play()[1]


def test_a_starving_input_is_named():
    sync, sets, _ = play(stop_wrench_ms=1000)
    assert sets[-1][1] < 1000
    assert sync.skipped[0] >= 20
    assert sync.skipped[1] == 0


def test_latencies_must_fit_the_inputs():
    with pytest.raises(ConfigError, match="1 inputs do not fit 2 latencies"):
        LatencySynchronizer([Input()], latencies_ms=[1, 2])
