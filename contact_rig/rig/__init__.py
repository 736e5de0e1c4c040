"""The rig file: one description that drives launch, sync, events and recording."""

from contact_rig.rig.channel import Channel
from contact_rig.rig.kinds import IMAGE_KINDS, Kind
from contact_rig.rig.rig import Rig, load_rig, parse_rig

__all__ = ["IMAGE_KINDS", "Channel", "Kind", "Rig", "load_rig", "parse_rig"]
