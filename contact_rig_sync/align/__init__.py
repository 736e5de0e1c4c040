"""Fuse channels into frames."""

from contact_rig_sync.align.aligner import Aligner
from contact_rig_sync.align.frame import ChannelFrame, Frame, Status

__all__ = ["Aligner", "ChannelFrame", "Frame", "Status"]
