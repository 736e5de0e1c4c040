"""From a preflight's recording, and what was seen while it ran, to its report."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError
from contact_rig.rig import Rig
from contact_rig.units import SECOND
from contact_rig_data.calibration import read_snapshots
from contact_rig_data.calibration.excerpt import sensor_span
from contact_rig_data.checks import Result, check
from contact_rig_data.preflight import latency
from contact_rig_data.preflight.action import action_findings, describe_vectors, silent_commands
from contact_rig_data.preflight.cameras import camera_findings
from contact_rig_data.preflight.disk import MEGABYTE, Disk, disk_findings
from contact_rig_data.preflight.qos import Graph, graph_findings
from contact_rig_data.preflight.report import PreflightFinding, Report
from contact_rig_data.preflight.rest import rest_findings, taxel_findings
from contact_rig_data.preflight.streams import stream_findings
from contact_rig_data.preflight.trial import judge_trial
from contact_rig_data.recording import Recording


@dataclass(frozen=True)
class Observed:
    """What a bag cannot tell. A part that is None is not judged.

    Attributes:
        arrivals: Each channel's ``arrival_ms`` at the first pass with its present latency.
        failure: The error that ended the run early, if one did.
        minutes: How long a session the disk must hold, in place of the rig's setting.
    """

    graph: Graph | None = None
    disk: Disk | None = None
    arrivals: Mapping[str, float] = field(default_factory=dict)
    failure: str = ""
    minutes: float | None = None


def judge(rig: Rig, recording: Recording | None, observed: Observed) -> Report:
    """``recording`` is None if recording never began."""
    try:
        report = _judge_data(recording, observed) if recording else Report(0.0, [])
    except ChannelError as error:
        cure = "Correct the channel's keys in the rig file."
        report = Report(0.0, [PreflightFinding("error", "unreadable", None, str(error), cure)])
    report.findings.extend(latency.age_findings(rig))
    if observed.graph is not None:
        report.findings.extend(graph_findings(rig, observed.graph))
    if observed.disk:
        data_mb_s = _megabytes(recording) / report.seconds if recording and report.seconds else 0.0
        minutes = observed.minutes or rig.preflight.session_minutes
        report.disk.update(asdict(observed.disk), data_mb_s=data_mb_s or None)
        report.findings.extend(disk_findings(rig, observed.disk, data_mb_s, minutes))
    if report.passed and (observed.failure or recording is None):
        text = observed.failure or "Nothing was recorded."
        report.findings.append(
            PreflightFinding("error", "run_failed", None, text, "Read the nodes' log.")
        )
    report.findings.sort(key=lambda finding: finding.severity != "error")
    return report


def _judge_data(recording: Recording, observed: Observed) -> Report:
    first_ns, last_ns = sensor_span(recording) or (0, 0)
    seconds, result = max(round((last_ns - first_ns) / SECOND, 2), 0.01), check(recording)
    marked = result.context.episodes if result.context.marked else []
    rig = recording.rig
    heard = {name: track.columns for name, track in result.tracks.items()}
    vectors = describe_vectors(rig, heard, _types(recording, observed))
    findings = [
        *stream_findings(result, seconds, silent_commands(rig, heard)),
        *action_findings(rig, heard, vectors),
        *latency.latency_findings(result, observed.arrivals),
        *_crashes(recording),
    ]
    if result.tracks:
        ends = read_snapshots(recording)
        findings += rest_findings(recording.rig, ends.start)
        findings += taxel_findings(recording, ends.start)
        findings += camera_findings(recording, ends, marked[0].start_ns if marked else last_ns)
    episodes = [episode for episode in marked if episode.complete]
    faults, proven = judge_trial(recording, episodes, _idle_commands(result, episodes))
    channels: dict[str, dict[str, Any]] = {
        name: result.channel(name) | {"arrival_ms": latency.arrival_ms(result.tracks.get(name))}
        for name in recording.rig.channels
    }
    return Report(
        seconds,
        findings + faults,
        channels,
        proven,
        state=vectors.state,
        action=vectors.action,
        export_notes=vectors.notes,
    )


def _types(recording: Recording, observed: Observed) -> dict[str, str]:
    """Each topic's message type. The bag lacks a topic that has only a subscriber."""
    graph = observed.graph or {}
    types = {topic: end.msgtype for topic, link in graph.items() for end in link.subscribers}
    return types | {topic: info.schema.msgtype for topic, info in recording.reader.topics.items()}


def _idle_commands(result: Result, episodes: list[Episode]) -> list[str]:
    """The commands that may pause, and that had not been sent when the first episode ended."""
    idle = []
    for name, channel in result.context.rig.commands.items():
        track = result.tracks.get(name)
        in_time = track is not None and episodes and track.time_ns.min() <= episodes[0].end_ns
        if channel.may_pause and not in_time:
            idle.append(name)
    return idle


def _crashes(recording: Recording) -> Iterator[PreflightFinding]:
    for node in dict.fromkeys(incident.node for incident in recording.incidents()):
        yield PreflightFinding(
            "error", "node_crashed", None, f"The node {node} crashed.", "Read its log."
        )


def _megabytes(recording: Recording) -> float:
    files = recording.path.rglob("*") if recording.path.is_dir() else [recording.path]
    return sum(file.stat().st_size for file in files if file.is_file()) / MEGABYTE
