"""From device clocks and receive times to the rig's clock."""

from contact_rig.receive_clock import ReceiveClock
from contact_rig_sync.clocks.fitter import ClockFitter
from contact_rig_sync.clocks.follower import ClockFollower
from contact_rig_sync.clocks.piece import ClockPiece

__all__ = ["ClockFitter", "ClockFollower", "ClockPiece", "ReceiveClock"]
