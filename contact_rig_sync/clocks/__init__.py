"""From device clocks and receive times to the rig's clock.

A sample's *lag* is its receive time minus its stamp: the offset between the two clocks, plus the
time in transport. Its *delay* is how much later it was received than a mapping predicts.

- ``steps``: when a clock counts as having stepped, and how to see the computer's clock do so.
- ``envelope``: fits a line under the lags, which gives a device clock's offset and drift.
- ``mapping``: the pieces in which such a fit is published, and how they are applied to stamps.
- ``fitter``: makes those pieces as samples arrive, through wraps and jumps of the clock.
- ``timeline``: gives every channel's samples their time, with the above and the latency.
"""

from contact_rig.receive_clock import ReceiveClock
from contact_rig_sync.clocks.fitter import ClockFitter
from contact_rig_sync.clocks.mapping import ClockFollower, ClockPiece

__all__ = ["ClockFitter", "ClockFollower", "ClockPiece", "ReceiveClock"]
