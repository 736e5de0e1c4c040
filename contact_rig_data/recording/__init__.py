"""A session or any bag, as channels of numpy samples on the rig's clock.

Use ``Recording``. The other files are the steps by which it gets from messages to samples:

- ``own_topics``: the messages that describe a recording, as distinct from its channels.
- ``inference``: a rig for a bag that has no rig file.
- ``bag_decoder``: a channel's messages as blocks of samples, with their raw stamps.
- ``device_clocks``: the mappings from device clocks, for a whole bag or for a span of it.
- ``channel_reader``: those blocks placed on the rig's clock, and the command in force at a time.
- ``mark_file``: a session's log of the operator's marks.
- ``episode_assembly``: from marks to labelled episodes.
- ``recording``: ``Recording``, which puts all of these together.
- ``delivery``: whether every message that was published was recorded.
"""

from contact_rig_data.recording.recording import Recording

__all__ = ["Recording"]
