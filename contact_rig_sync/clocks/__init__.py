"""From device clocks and receive times to the rig's clock."""

from contact_rig_sync.clocks.fitter import ClockFitter
from contact_rig_sync.clocks.follower import ClockFollower
from contact_rig_sync.clocks.piece import ClockPiece
from contact_rig_sync.clocks.receive import ReceiveClock

__all__ = ["ClockFitter", "ClockFollower", "ClockPiece", "ReceiveClock"]
