"""Each channel's row, and the verdict on the rig as a whole."""

from typing import NamedTuple

from contact_rig_rqt.live.health import STALE_S, Diagnosis, Health
from contact_rig_rqt.live.recording import judge_disk, judge_loads
from contact_rig_rqt.monitor.signals import Scene
from contact_rig_rqt.monitor.stream import Stream
from contact_rig_rqt.verdict import Level, Verdict, combined, named
from contact_rig_sync.health import OK, WARN

_DROPS = ("lost", "dropped", "malformed", "damaged")
# What a warning of the sync node holds, and the word for it. The first that fits is shown.
_WARNINGS = (
    ("declared", "OFF RATE"),
    *((key, "DROPS") for key in _DROPS),
    ("gap", "GAPS"),
    ("late", "LATE"),
)
_NOT_SENT = "none yet"  # Of a command that may pause. Any other channel would have NO DATA.
_CAUSES = {"slow": "it has slowed down", "unusable": "no fused frame can use its messages"}


class Row(NamedTuple):
    """One channel. A figure is None where nothing current is known."""

    name: str
    verdict: Verdict
    rate_hz: float | None
    declared_hz: float | None
    latency_ms: float | None
    arrival_ms: float | None
    drift_ppm: float | None
    drops: float | None
    gaps: float | None


def judge_channel(name: str, stream: Stream, health: Health, now_s: float) -> Row:
    """The sync node's figures, or the few that the panel can measure without it."""
    report, driver = health.channel(name, now_s), health.driver(name, now_s)
    absence, channel = stream.absence(now_s), stream.channel
    verdict = _verdict(stream, report, now_s)
    if driver and driver.level != OK:
        doubt = verdict if verdict.level >= Level.WARNING else Verdict(Level.WARNING, "WARNING")
        verdict = doubt._replace(detail=f"its driver says: {driver.message}")
    is_paused = stream.is_paused(now_s)
    rate_hz = None if absence or is_paused else stream.rate_hz
    arrival_ms = None if absence or is_paused else stream.arrival_ms
    calibrated = channel.latency_ms or channel.latency_measured
    figures = channel.rate_hz, channel.latency_ms if calibrated else None, arrival_ms
    if report is None:
        return Row(name, verdict, rate_hz, *figures, None, None, None)
    drops = sum(each.number(key) or 0 for each in (report, driver) if each for key in _DROPS)
    drift, gaps = report.number("drift_ppm"), report.number("gaps")
    rate_hz = None if is_paused else report.number("rate_hz")
    return Row(name, verdict, rate_hz, *figures, drift, drops, gaps)


def _verdict(stream: Stream, report: Diagnosis | None, now_s: float) -> Verdict:
    absence = stream.absence(now_s)
    if cause := stream.error or stream.image[1]:
        return Verdict(Level.BAD, "UNREADABLE", cause)
    if report and report.level > WARN:
        state = report.values.get("watchdog", "ok")
        if state == "ok" or not report.number("messages"):
            return Verdict(Level.BAD, "NO DATA", report.message)
        return Verdict(Level.BAD, state.upper(), stream.doubt(now_s) or _CAUSES.get(state, state))
    if absence and report:
        return Verdict(Level.WARNING, "UNSEEN", f"{absence} in this panel")
    if absence:
        return Verdict(Level.BAD, "NO DATA", stream.waiting_for or absence)
    if doubt := stream.doubt(now_s):
        return Verdict(Level.WARNING, "OFF CLOCK", doubt)
    if not stream.has_spoken and not (report and report.number("messages")):
        return Verdict(Level.UNKNOWN, _NOT_SENT)
    if report is None:
        return Verdict(Level.UNKNOWN, "unchecked")
    if report.level == WARN:
        word = next((word for sign, word in _WARNINGS if sign in report.message), "WARNING")
        return Verdict(Level.WARNING, word, report.message.replace("_", " "))
    return Verdict(Level.GOOD, "ok")


def judge_rig(scene: Scene, rows: list[Row], health: Health, now_s: float) -> Verdict:
    """It is good only while every channel is known to be."""
    disk = judge_disk(health, now_s)
    headlines = {row.verdict.headline for row in rows}
    if headlines - {_NOT_SENT} == {"NO DATA"}:
        detail = (
            f"Nothing arrives from the rig '{scene.rig.name}'. Check its drivers and ROS_DOMAIN_ID."
        )
        return Verdict(Level.BAD, "NO DATA", detail)
    troubles = [*_channel_troubles(rows), *_node_troubles(scene, rows, health, now_s)]
    if disk.level >= Level.WARNING:
        troubles.append(disk)
    if troubles:
        return combined(troubles)
    count = f"All {len(rows)} channels" if len(rows) > 1 else "The channel is"
    if disk.level == Level.UNKNOWN:
        return Verdict(Level.UNKNOWN, f"{count} ok  ·  not recording", f"Rig {scene.rig.name}")
    detail = f"Rig {scene.rig.name}  ·  {disk.headline}"
    return Verdict(Level.GOOD, f"{count} ok  ·  recording", detail)


def _channel_troubles(rows: list[Row]) -> list[Verdict]:
    groups: dict[tuple[Level, str], list[Row]] = {}
    for row in rows:
        if row.verdict.level >= Level.WARNING:
            groups.setdefault((row.verdict.level, row.verdict.headline), []).append(row)
    troubles = []
    for (level, state), group in groups.items():
        causes: dict[str, list[str]] = {}
        for row in group:
            causes.setdefault(row.verdict.detail.rstrip("."), []).append(row.name)
        detail = "  ".join(f"{', '.join(names)}: {cause}." for cause, names in causes.items())
        troubles.append(Verdict(level, f"{named([row.name for row in group])} {state}", detail))
    return troubles


def _node_troubles(scene: Scene, rows: list[Row], health: Health, now_s: float) -> list[Verdict]:
    reported, troubles = health.channels(now_s), judge_loads(health, now_s)
    if not reported:
        detail = "The sync node is silent, so nothing checks the channels or fuses them."
        expected = health.has_recorded or scene.frame_s is not None
        troubles.append(Verdict(Level.BAD if expected else Level.WARNING, "NO SYNC NODE", detail))
    elif odd := reported.keys() ^ {row.name for row in rows}:
        detail = f"The sync node and this panel differ in: {', '.join(sorted(odd))}."
        troubles.append(Verdict(Level.WARNING, "ANOTHER RIG IS RUNNING", detail))
    elif scene.frame_s is not None and now_s - scene.frame_s > _frame_patience_s(scene):
        troubles.append(Verdict(Level.WARNING, "NO FUSED FRAMES", "Fused frames have stopped."))
    if scene.contacts and not scene.states(now_s):
        troubles.append(Verdict(Level.WARNING, "NO EVENTS", "The event node is silent."))
    return troubles


def _frame_patience_s(scene: Scene) -> float:
    reference = scene.streams.get(scene.rig.reference or "")
    rate_hz = scene.rig.sync.rate_hz or (reference.rate_hz if reference else None)
    return STALE_S * max(1.0, 1 / (rate_hz or 1.0))
