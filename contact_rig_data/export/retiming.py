"""Saving a misaligned recording: the offsets that ``check`` measured become latencies."""

from collections.abc import Collection
from dataclasses import replace

from contact_rig.rig import Rig
from contact_rig_data.checks.judgement import Judgement


def offsets_to_remove(judgement: Judgement, ignoring: Collection[str]) -> dict[str, float]:
    """Milliseconds by channel, if a channel that is not among ``ignoring`` is misaligned.

    A recording that is within its tolerance is left as it is, so nothing is returned for it.
    """
    misaligned = {each.channel for each in judgement.findings if each.code == "misaligned"}
    if not misaligned - set(ignoring):
        return {}
    return {name: round(offset, 3) for name, offset in judgement.offsets_ms.items() if offset}


def retimed(rig: Rig, offsets_ms: dict[str, float]) -> Rig:
    """The rig with each offset added to its channel's latency."""
    channels = dict(rig.channels)
    for name, offset_ms in offsets_ms.items():
        channels[name] = replace(channels[name], latency_ms=channels[name].latency_ms + offset_ms)
    return replace(rig, channels=channels)
