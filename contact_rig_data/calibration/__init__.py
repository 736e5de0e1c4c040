"""Calibration as data: snapshots at both ends of a session, and the drift that they show."""

from contact_rig_data.calibration.snapshot import Baseline, Snapshot, Snapshots
from contact_rig_data.calibration.storage import read_snapshots, write_snapshots
from contact_rig_data.calibration.tares import zeros_of

__all__ = ["Baseline", "Snapshot", "Snapshots", "read_snapshots", "write_snapshots", "zeros_of"]
