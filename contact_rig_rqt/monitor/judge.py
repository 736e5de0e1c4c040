"""The Monitor's verdicts: one on each channel, and one on the rig as a whole.

The sync node's reports decide wherever there are any. Without them the panel can say only whether
samples arrive, and whether their stamps are near the rig's clock.
"""

from typing import NamedTuple

from contact_rig_rqt.live.health import STALE_S, Diagnosis, RigHealth, judge_disk, judge_loads
from contact_rig_rqt.live.verdict import (
    SEPARATOR,
    PanelVerdict,
    VerdictLevel,
    combine_verdicts,
    name_channels,
)
from contact_rig_rqt.monitor.streams import ChannelStream, MonitorScene
from contact_rig_sync.diagnostics import OK, WARN

NOT_SENT_YET = "none yet"
"""The state of a command that may pause and has not been sent. That is no fault."""

_NO_DATA = "NO DATA"
# The figures in a report that count messages which did not make it.
_DROP_KEYS = ("lost", "dropped", "malformed", "damaged")
# Words to look for in a warning of the sync node, and the state for each. The first found wins.
_STATE_BY_WARNING_WORD = {
    "declared": "OFF RATE",
    **dict.fromkeys(_DROP_KEYS, "DROPS"),
    "gap": "GAPS",
    "late": "LATE",
}
_WATCHDOG_CAUSES = {
    "slow": "it has slowed down",
    "unusable": "no fused frame can use its messages",
}


class ChannelRow(NamedTuple):
    """One channel's row of the table. A figure is None where nothing current is known.

    Attributes:
        name: The channel's name.
        verdict: Its state as the headline, and the cause of any trouble as the detail.
        rate_hz: The rate that the sync node measures, or else the one that the panel does.
        declared_hz: The rate that the rig file declares.
        latency_ms: The calibrated latency that is removed from its stamps.
        arrival_ms: How long after it happened a sample reaches this panel.
        drift_ppm: The drift of its device clock against the rig's.
        drops: How many of its messages were lost, dropped or damaged since the nodes started.
        gaps: How many gaps it has had since the sync node started.
    """

    name: str
    verdict: PanelVerdict
    rate_hz: float | None
    declared_hz: float | None
    latency_ms: float | None
    arrival_ms: float | None
    drift_ppm: float | None = None
    drops: float | None = None
    gaps: float | None = None


def judge_channel(name: str, stream: ChannelStream, health: RigHealth, now_s: float) -> ChannelRow:
    """Return a channel's row: the sync node's figures, or the few that the panel can measure."""
    sync_report = health.channel(name, now_s)
    driver_report = health.driver(name, now_s)
    verdict = _channel_verdict(stream, sync_report, now_s)
    if driver_report and driver_report.level != OK:
        if not verdict.level.is_trouble:
            verdict = PanelVerdict(VerdictLevel.WARNING, "WARNING")
        verdict = verdict._replace(detail=f"its driver says: {driver_report.message}")

    channel = stream.channel
    is_paused = stream.is_paused(now_s)
    is_arriving = not is_paused and not stream.why_no_data(now_s)
    is_calibrated = channel.latency_ms or channel.latency_measured
    row = ChannelRow(
        name,
        verdict,
        rate_hz=stream.rate_hz if is_arriving else None,
        declared_hz=channel.rate_hz,
        latency_ms=channel.latency_ms if is_calibrated else None,
        arrival_ms=stream.arrival_ms if is_arriving else None,
    )
    if sync_report is None:
        return row
    reports = [sync_report, driver_report] if driver_report else [sync_report]
    return row._replace(
        rate_hz=None if is_paused else sync_report.number("rate_hz"),
        drift_ppm=sync_report.number("drift_ppm"),
        drops=sum(report.number(key) or 0 for report in reports for key in _DROP_KEYS),
        gaps=sync_report.number("gaps"),
    )


def judge_rig(
    scene: MonitorScene, rows: list[ChannelRow], health: RigHealth, now_s: float
) -> PanelVerdict:
    """Return the banner's verdict. It is good only while nothing is amiss and a recorder runs."""
    rig_name = scene.rig.name
    states = {row.verdict.headline for row in rows}
    if states - {NOT_SENT_YET} == {_NO_DATA}:
        detail = f"Nothing arrives from the rig '{rig_name}'. Check its drivers and ROS_DOMAIN_ID."
        return PanelVerdict(VerdictLevel.BAD, _NO_DATA, detail)

    disk = judge_disk(health, now_s)
    troubles = [
        *_channel_troubles(rows),
        *judge_loads(health, now_s),
        *_node_troubles(scene, rows, health, now_s),
    ]
    if disk.level.is_trouble:
        troubles.append(disk)
    if troubles:
        return combine_verdicts(troubles)

    all_ok = f"All {len(rows)} channels ok" if len(rows) > 1 else "The channel is ok"
    if disk.level == VerdictLevel.UNKNOWN:
        headline = f"{all_ok}{SEPARATOR}not recording"
        return PanelVerdict(VerdictLevel.UNKNOWN, headline, f"Rig {rig_name}")
    headline = f"{all_ok}{SEPARATOR}recording"
    return PanelVerdict(VerdictLevel.GOOD, headline, f"Rig {rig_name}{SEPARATOR}{disk.headline}")


def _channel_verdict(stream: ChannelStream, report: Diagnosis | None, now_s: float) -> PanelVerdict:
    """Return a channel's state, given the sync node's report on it. The first that fits wins."""
    if cause := stream.error or stream.latest_image.problem:
        return PanelVerdict(VerdictLevel.BAD, "UNREADABLE", cause)
    if report and report.level > WARN:
        return _watchdog_verdict(stream, report, now_s)
    if cause := stream.why_no_data(now_s):
        if report:
            return PanelVerdict(VerdictLevel.WARNING, "UNSEEN", f"{cause} in this panel")
        return PanelVerdict(VerdictLevel.BAD, _NO_DATA, stream.waiting_for or cause)
    if cause := stream.why_not_current(now_s):
        return PanelVerdict(VerdictLevel.WARNING, "OFF CLOCK", cause)
    if not stream.has_samples and not (report and report.number("messages")):
        return PanelVerdict(VerdictLevel.UNKNOWN, NOT_SENT_YET)
    if report is None:
        return PanelVerdict(VerdictLevel.UNKNOWN, "unchecked")
    if report.level == WARN:
        detail = report.message.replace("_", " ")
        return PanelVerdict(VerdictLevel.WARNING, _warning_state(report.message), detail)
    return PanelVerdict(VerdictLevel.GOOD, "ok")


def _watchdog_verdict(stream: ChannelStream, report: Diagnosis, now_s: float) -> PanelVerdict:
    """Return the state of a channel for which the sync node reports an error."""
    watchdog = report.values.get("watchdog", "ok")
    if watchdog == "ok" or not report.number("messages"):
        return PanelVerdict(VerdictLevel.BAD, _NO_DATA, report.message)
    cause = stream.why_not_current(now_s) or _WATCHDOG_CAUSES.get(watchdog, watchdog)
    return PanelVerdict(VerdictLevel.BAD, watchdog.upper(), cause)


def _warning_state(message: str) -> str:
    for word, state in _STATE_BY_WARNING_WORD.items():
        if word in message:
            return state
    return "WARNING"


def _channel_troubles(rows: list[ChannelRow]) -> list[PanelVerdict]:
    """Return one verdict for each troubled state, which names all the channels that are in it."""
    rows_by_state: dict[tuple[VerdictLevel, str], list[ChannelRow]] = {}
    for row in rows:
        if row.verdict.level.is_trouble:
            rows_by_state.setdefault((row.verdict.level, row.verdict.headline), []).append(row)
    troubles = []
    for (level, state), troubled in rows_by_state.items():
        channels = name_channels([row.name for row in troubled])
        troubles.append(PanelVerdict(level, f"{channels} {state}", _list_causes(troubled)))
    return troubles


def _list_causes(rows: list[ChannelRow]) -> str:
    """Return a sentence for each distinct cause, such as ``wrist, pad: no data for 3 s.``"""
    names_by_cause: dict[str, list[str]] = {}
    for row in rows:
        names_by_cause.setdefault(row.verdict.detail.rstrip("."), []).append(row.name)
    return "  ".join(f"{', '.join(names)}: {cause}." for cause, names in names_by_cause.items())


def _node_troubles(
    scene: MonitorScene, rows: list[ChannelRow], health: RigHealth, now_s: float
) -> list[PanelVerdict]:
    """Return what is wrong with the sync node and with the event node."""
    reported = health.channels(now_s).keys()
    shown = {row.name for row in rows}
    troubles = []
    if not reported:
        # It is only a warning when the Monitor has been opened on the drivers alone.
        is_expected = health.has_recorded or scene.frame_heard_s is not None
        level = VerdictLevel.BAD if is_expected else VerdictLevel.WARNING
        detail = "The sync node is silent, so nothing checks the channels or fuses them."
        troubles.append(PanelVerdict(level, "NO SYNC NODE", detail))
    elif differing := reported ^ shown:
        detail = f"The sync node and this panel differ in: {', '.join(sorted(differing))}."
        troubles.append(PanelVerdict(VerdictLevel.WARNING, "ANOTHER RIG IS RUNNING", detail))
    elif _fused_frames_have_stopped(scene, now_s):
        detail = "Fused frames have stopped."
        troubles.append(PanelVerdict(VerdictLevel.WARNING, "NO FUSED FRAMES", detail))
    if scene.contacts and not scene.contact_states(now_s):
        detail = "The event node is silent."
        troubles.append(PanelVerdict(VerdictLevel.WARNING, "NO EVENTS", detail))
    return troubles


def _fused_frames_have_stopped(scene: MonitorScene, now_s: float) -> bool:
    """Return whether frames did come, but not for ``STALE_S``, or for longer if they are slow."""
    if scene.frame_heard_s is None:
        return False
    reference = scene.streams.get(scene.rig.reference or "")
    rate_hz = scene.rig.sync.rate_hz or (reference.rate_hz if reference else None)
    period_s = 1 / (rate_hz or 1.0)
    return now_s - scene.frame_heard_s > STALE_S * max(1.0, period_s)
