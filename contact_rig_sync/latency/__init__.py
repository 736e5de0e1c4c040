"""How late each channel's stamps are, from the signals alone. See docs/latency.md."""

from contact_rig_sync.latency.alignment import Alignment, ChannelAlignment, measure_alignment
from contact_rig_sync.latency.calibration import Calibration, Latency, calibrate_latency
from contact_rig_sync.latency.delay import Delay
from contact_rig_sync.latency.traces import Trace

__all__ = [
    "Alignment", "Calibration", "ChannelAlignment", "Delay", "Latency", "Trace",
    "calibrate_latency", "measure_alignment",
]  # fmt: skip
