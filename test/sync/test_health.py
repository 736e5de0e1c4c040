import numpy as np
import pytest
from builders import MS, T0

from contact_rig.rig import Channel
from contact_rig.samples import Samples
from contact_rig_sync.diagnostics import ERROR, OK, WARN
from contact_rig_sync.health import ChannelMonitor


def push(monitor, milliseconds):
    monitor.push(Samples.at(T0 + MS * np.array(milliseconds), []))
    return monitor.report("ok", {}, {})


def test_a_gap_is_counted_once():
    monitor = ChannelMonitor("wrist", Channel("wrench", "/w", rate_hz=1000))
    reports = [
        push(monitor, [ms for ms in range(t, t + 500) if ms != 998]) for t in range(0, 2500, 500)
    ]
    assert [report.level for report in reports] == [OK, OK, WARN, OK, OK]
    assert reports[-1].values["gaps"] == 1


def test_a_slow_sensor_warns_and_a_stall_is_an_error():
    monitor = ChannelMonitor("gel", Channel("tactile_image", "/g", rate_hz=25))
    assert monitor.report("ok", {}, {}).level == ERROR
    slow = push(monitor, range(0, 3000, 55))
    assert (slow.level, slow.message) == (WARN, "18.2 Hz, declared 25")
    assert slow.values["rate_hz"] == pytest.approx(1000 / 55)
    stalled = monitor.report("stopped", {}, {})
    assert (stalled.level, stalled.message, stalled.values["rate_hz"]) == (ERROR, "stopped", None)
