"""Draft a commented rig file from what a bag holds. This is the work of ``contact-rig init``.

``recording.inference`` guesses the channels. This package measures them, completes them, and writes
them down with hints for the user. Start with ``drafting``, which calls the rest. In the order of
the work:

- ``observation``: decode the start of each guessed channel.
- ``cameras``: keep one transport of each camera, and find its CameraInfo.
- ``timing``: find a channel's rate, and whether it has a clock of its own.
- ``joints``: make one channel for each arm and gripper, and link the commands to them.
- ``other_topics``: hints and commented channels for the topics that are no channel.
- ``rig_text``: the draft and its channels, and their text as YAML.
- ``drafting``: take a bag through all of the steps above.
"""

from contact_rig_data.draft.drafting import draft_rig
from contact_rig_data.draft.rig_text import Draft, DraftChannel

__all__ = ["Draft", "DraftChannel", "draft_rig"]
