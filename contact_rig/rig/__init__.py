"""The rig file: one description that drives launch, sync, events and recording."""

from contact_rig.rig.channel import Channel
from contact_rig.rig.kinds import IMAGE_KINDS, KINDS, Kind, KindSpec, kinds_where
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
