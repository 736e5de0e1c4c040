"""Whether the saved latencies can still be trusted."""

from collections.abc import Iterator, Mapping
from datetime import date

from contact_rig.rig import Channel, Rig
from contact_rig.units import MILLISECOND
from contact_rig_data.checks import Result
from contact_rig_data.checks.track import ChannelTrack
from contact_rig_data.preflight.report import PreflightFinding
from contact_rig_data.preflight.streams import RECALIBRATE


def arrival_ms(track: ChannelTrack | None) -> float | None:
    """The least that a stamp was old on arrival; None without stamps on the rig's clock."""
    if track is None or track.channel.clock == "device" or not len(track.envelope):
        return None
    if not _has_latency(track.channel):
        return None
    return int(track.envelope[:, 2].min()) / MILLISECOND


def _has_latency(channel: Channel) -> bool:
    """Whether 'calibrate latency' measures it. A command's lead over the motion is no latency."""
    return channel.spec.latency is not None and not channel.spec.is_command


def age_findings(rig: Rig) -> Iterator[PreflightFinding]:
    """Latencies that were never measured, or too long ago."""
    limit = rig.preflight.latency_valid_days
    for name, channel in rig.channels.items():
        if not _has_latency(channel):
            continue
        age = _age_days(channel)
        if channel.latency_measured is None:
            text = f"Its latency of {channel.latency_ms:g} ms was never measured."
            yield PreflightFinding("warning", "latency_unmeasured", name, text, RECALIBRATE)
        elif age is None or age < -1:
            text = f"latency_measured is '{channel.latency_measured}', not a past YYYY-MM-DD."
            yield PreflightFinding("error", "latency_stale", name, text, RECALIBRATE)
        elif age > limit:
            text = f"Its latency was measured {age} days ago, and holds for {limit:g}."
            yield PreflightFinding("error", "latency_stale", name, text, RECALIBRATE)


def _age_days(channel: Channel) -> int | None:
    try:
        return (date.today() - date.fromisoformat((channel.latency_measured or "")[:10])).days
    except ValueError:
        return None


def latency_findings(result: Result, known: Mapping[str, float]) -> Iterator[PreflightFinding]:
    """Compare each ``arrival_ms`` with the ``known`` one, which needs neither motion nor touch.

    A driver whose stamps move between launches delivers as promptly as before, so the age of its
    stamps on arrival changes by the same amount as its latency.
    """
    for name, before in known.items():
        now, aligned = arrival_ms(result.tracks.get(name)), result.channel(name)["alignment"]
        limit = result.context.rig.preflight.max_latency_shift_ms
        if now is not None and abs(now - before) > limit and aligned != "aligned":
            text = (
                f"Its stamps are {now:.1f} ms old on arrival. They were {before:.1f} ms old at the "
                "first pass with this latency, so it has probably changed."
            )
            yield PreflightFinding("error", "latency_changed", name, text, RECALIBRATE)
    unseen = [
        name
        for name, each in result.alignment.items()
        if each.verdict == "unverified" and _has_latency(result.context.rig.channels[name])
    ]
    if unseen:
        text = f"The trial did not confirm the latency of {', '.join(unseen)}."
        cure = "In the trial, tap a hard surface several times in view of the cameras."
        yield PreflightFinding("warning", "latency_unverified", None, text, cure)
