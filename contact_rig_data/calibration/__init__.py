"""Calibration as data: snapshots at both ends of a session, and the drift that they show.

The files, in the order of the work:

- ``snapshot``: what a snapshot holds.
- ``excerpt``: reads a few seconds of a bag, and finds the contacts near them.
- ``rests``: chooses the stretch of an excerpt in which a channel is still and untouched.
- ``baselines``: searches for rests, and measures each sensor's zero and noise in them.
- ``measure``: takes a whole snapshot, with latencies, intrinsics, extrinsics and frame IDs.
- ``storage``: writes and reads the snapshots' files in a session folder.
- ``tares``: when a sensor was tared, and which zero is in force after each tare.
- ``drift``: how far each zero moved within one session.
- ``wear``: how zero and noise change across sessions, and the plot of that.
- ``latency_plot``: the plot of ``contact-rig calibrate latency``.

The recorder imports this package at each start, so nothing that is imported here may load scipy or
matplotlib.
"""

from contact_rig_data.calibration.snapshot import Baseline, Snapshot, Snapshots
from contact_rig_data.calibration.storage import read_snapshots, write_snapshots
from contact_rig_data.calibration.tares import zeros_of

__all__ = ["Baseline", "Snapshot", "Snapshots", "read_snapshots", "write_snapshots", "zeros_of"]
