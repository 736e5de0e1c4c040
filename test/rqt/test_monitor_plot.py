"""A plot that has scrolled looks like one that is drawn afresh."""

import numpy as np
import pytest
from builders import MS, T0

pytest.importorskip("rclpy.node")

from contact_rig.samples import Samples
from contact_rig_rqt.monitor.plot import CurveArea, CurveSet
from contact_rig_rqt.monitor.traces import RollingTrace

TIMES_MS = np.r_[0:4000, 4700:12_000]


def show(area, traces, now_ms):
    area.achieved, area.commanded = (CurveSet(each.time_ns, each.values) for each in traces)
    area.limits, area.now_ns = (-2.0, 2.0), T0 + now_ms * MS
    area.repaint()


@pytest.mark.parametrize("lags_ms", [(0, 0), (900, 30), (30, 900), (-700, -700), (0, 20_000)])
def test_late_early_and_absent_samples_leave_no_mark(screen, lags_ms):
    values = np.sin(TIMES_MS / 400) + 0.9 * (TIMES_MS == 8111)
    samples = Samples.at(T0 + MS * TIMES_MS, values, ["x"])
    area, traces, taken = (
        screen.show(CurveArea(None), (400, 120)),
        [RollingTrace(), RollingTrace()],
        [0, 0],
    )
    for now_ms in range(0, 11_000, 77):
        for index, lag_ms in enumerate(lags_ms):
            if len(block := samples[taken[index] : TIMES_MS.searchsorted(now_ms - lag_ms)]):
                traces[index] = traces[index].extended(block, 100 * MS)
                taken[index] += len(block)
        show(area, traces, now_ms)
    fresh = screen.show(CurveArea(None), (400, 120))
    show(fresh, traces, now_ms)
    scrolled, wanted = (screen.pixels(each)[:, 40:].astype(int) for each in (area, fresh))
    assert (wanted.min(axis=2) < 128).sum() > 400
    assert (np.abs(scrolled - wanted).max(axis=2) > 120).sum() == 0
