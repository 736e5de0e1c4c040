"""One line per channel, for plots."""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_sync.latency.excerpt import Excerpt
from contact_rig_sync.latency.views import View


@dataclass(frozen=True, eq=False)
class Trace:
    """A channel's main component, at the times that the blocks gave it.

    Attributes:
        quantity: "motion", "load" or "sound".
        time_ns: (N,) rising. Stretches of a long recording are left out.
        values: (N,) 0 at the start of the recording, and 1 where they are furthest from that.
    """

    quantity: str
    time_ns: Times
    values: Floats


def trace_of(view: View, excerpt: Excerpt) -> Trace:
    """The line that shows ``view``."""
    series = view.series[0]
    values = series.values[:, 0] - series.rest[0]
    quantity = "motion" if view.motion else "load" if view.load else "sound"
    peak = values[np.abs(values).argmax()] or 1.0
    return Trace(quantity, excerpt.time_ns(series.times), values / peak)
