"""A session or any bag, as channels of numpy samples on the rig's clock.

- ``own_topics``: the messages that describe a recording, as distinct from its channels.
- ``inference``: a rig for a bag that has no rig file.
- ``bag_decoder``: a bag's messages as blocks of samples with their raw stamps.
- ``recorded_clocks``, ``nearby_clocks``: device clocks, for a whole bag or for a span of it.
- ``channel_reader``: blocks placed on the rig's clock.
- ``last_command``: the command that is in force at a time.
- ``mark_file``: a session's log of marks.
- ``episode_assembly``: from marks to labelled episodes.
- ``recording``: ``Recording``, which puts all of these together.
- ``delivery``: whether every published message was recorded.
"""

from contact_rig_data.recording.recording import Recording

__all__ = ["Recording"]
