"""The rig file: one YAML description that drives launch, sync, events, recording and export.

The file's keys are the fields of the dataclasses here. ``contact_rig.yaml_schema`` checks each
value against its field's type and ``Range``, and each ``__post_init__`` checks how they combine.

message_types.py: The names of the ROS message types that channels read.
kind_spec.py: What is declared about a kind of channel, key by key.
kinds.py: The table of kinds, and how to add one.
driver_settings.py: A channel's ``driver`` key, for a device that one of our nodes reads.
channel.py: One channel: a topic, its kind and its keys.
sections.py: The file's other sections, such as ``sync``, ``events`` and ``objects``.
rig.py: The file as a whole, and reading it.
pairing.py: Which measured joint each number of a joint command drives.
edit.py: Changing values in a rig file while keeping its layout and comments.
"""

from contact_rig.rig.channel import Channel
from contact_rig.rig.kind_spec import Kind, KindSpec
from contact_rig.rig.kinds import IMAGE_KINDS, KINDS, kinds_where
from contact_rig.rig.rig import Rig, load_rig, parse_rig

__all__ = [
    "IMAGE_KINDS",
    "KINDS",
    "Channel",
    "Kind",
    "KindSpec",
    "Rig",
    "kinds_where",
    "load_rig",
    "parse_rig",
]
