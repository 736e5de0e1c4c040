"""Fuse channels into frames, each of which holds every channel at one instant.

Two kinds of time meet here. A sample's or a frame's *time* says when something happened. A *receive
time* says when it was known, and so decides when a frame is due and which samples it may use.

- ``frame``: what comes out, and its form as a message.
- ``buffer``: the samples of one channel that frames may still need.
- ``joints``: the values of joints that come in different messages.
- ``channel``: when one channel is ready for a frame, and what it contributes.
- ``command_hold``: the same for a command that may pause, which is never waited for.
- ``scheduler``: at which instants frames are made.
- ``aligner``: puts those together. Start reading here.
- ``stock``: message_filters' synchroniser behind the same interface, as an alternative.
"""

from contact_rig_sync.align.aligner import Aligner
from contact_rig_sync.align.frame import ChannelFrame, Frame, Status

__all__ = ["Aligner", "ChannelFrame", "Frame", "Status"]
