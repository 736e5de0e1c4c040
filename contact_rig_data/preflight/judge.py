"""Make a preflight's report from its recording, and from what was observed while it ran.

The recording goes through the session check once. The other modules of this package each judge one
aspect of it, and this one gathers their findings.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError
from contact_rig.rig import Rig
from contact_rig.units import MEGABYTE, SECOND
from contact_rig_data.calibration import read_snapshots
from contact_rig_data.calibration.excerpt import sensor_span
from contact_rig_data.checks import Result, check
from contact_rig_data.preflight.action import action_findings, describe_vectors, silent_commands
from contact_rig_data.preflight.cameras import camera_findings
from contact_rig_data.preflight.disk import DiskFigures, disk_findings
from contact_rig_data.preflight.graph import RosGraph, graph_findings
from contact_rig_data.preflight.report import PreflightFinding, Report
from contact_rig_data.preflight.rest import rest_findings, taxel_findings
from contact_rig_data.preflight.streams import (
    arrival_ms,
    latency_age_findings,
    latency_findings,
    stream_findings,
)
from contact_rig_data.preflight.trial import judge_trial
from contact_rig_data.recording import Recording

# The least length that a recording is given, so that a share of its time is always defined.
_MIN_RECORDING_S = 0.01


@dataclass(frozen=True)
class RunObservations:
    """What is known of a preflight beside its recording.

    Attributes:
        graph: The ROS graph while it ran. If this is None, it is not judged.
        disk: The disk that sessions go to. If this is None, it is not judged.
        arrivals: Each channel's ``arrival_ms`` at the first pass with its present latency.
        failure: The error that ended the run early, if one did.
        minutes: How long a session the disk must hold, in place of the rig's setting.
    """

    graph: RosGraph | None = None
    disk: DiskFigures | None = None
    arrivals: Mapping[str, float] = field(default_factory=dict)
    failure: str = ""
    minutes: float | None = None


def judge(rig: Rig, recording: Recording | None, observed: RunObservations) -> Report:
    """Judge a preflight, and return its report. Nothing is stored.

    Args:
        rig: The rig.
        recording: What was recorded of it; None if recording never began.
        observed: What else is known of the run.
    """
    try:
        report = _judge_recording(recording, observed) if recording else Report(0.0, [])
    except ChannelError as error:
        cure = "Correct the channel's keys in the rig file."
        report = Report(0.0, [PreflightFinding("error", "unreadable", None, str(error), cure)])

    report.findings.extend(latency_age_findings(rig))
    if observed.graph is not None:
        report.findings.extend(graph_findings(rig, observed.graph))
    if observed.disk:
        data_mb_s = _size_mb(recording) / report.seconds if recording and report.seconds else 0.0
        minutes = observed.minutes or rig.preflight.session_minutes
        report.disk.update(asdict(observed.disk), data_mb_s=data_mb_s or None)
        report.findings.extend(disk_findings(rig, observed.disk, data_mb_s, minutes))

    # A run that went wrong never passes. Any other error is likely its cause, and says more.
    if report.passed and (observed.failure or recording is None):
        message = observed.failure or "Nothing was recorded."
        cure = "Read the nodes' log."
        report.findings.append(PreflightFinding("error", "run_failed", None, message, cure))
    report.findings.sort(key=lambda finding: finding.severity != "error")
    return report


def _judge_recording(recording: Recording, observed: RunObservations) -> Report:
    """Return a report of everything that depends on the recorded data."""
    rig = recording.rig
    first_ns, last_ns = sensor_span(recording) or (0, 0)
    seconds = max(round((last_ns - first_ns) / SECOND, 2), _MIN_RECORDING_S)
    result = check(recording)
    # Without marks, the check takes the whole recording for one episode, which is no trial.
    episodes = result.context.episodes if result.context.marked else []
    columns = {name: track.columns for name, track in result.tracks.items()}
    vectors = describe_vectors(rig, columns, _topic_types(recording, observed.graph or {}))

    findings = [
        *stream_findings(result, seconds, silent_commands(rig, columns)),
        *action_findings(rig, columns, vectors),
        *latency_findings(result, observed.arrivals),
        *_crash_findings(recording),
    ]
    if result.tracks:
        snapshots = read_snapshots(recording)
        rest_end_ns = episodes[0].start_ns if episodes else last_ns
        findings += rest_findings(rig, snapshots.start)
        findings += taxel_findings(recording, snapshots.start)
        findings += camera_findings(recording, snapshots, rest_end_ns)
    whole_episodes = [episode for episode in episodes if episode.complete]
    unsent = _unsent_commands(result, whole_episodes)
    trial_findings, proven_fields = judge_trial(recording, whole_episodes, unsent)

    channel_figures: dict[str, dict[str, Any]] = {
        name: result.channel(name) | {"arrival_ms": arrival_ms(result.tracks.get(name))}
        for name in rig.channels
    }
    return Report(
        seconds=seconds,
        findings=findings + trial_findings,
        channels=channel_figures,
        required=proven_fields,
        state=vectors.state,
        action=vectors.action,
        export_notes=vectors.notes,
    )


def _topic_types(recording: Recording, graph: RosGraph) -> dict[str, str]:
    """Return each topic's message type. Only the graph knows a topic without a publisher."""
    types = {}
    for topic, connections in graph.items():
        for subscriber in connections.subscribers:
            types[topic] = subscriber.msgtype
    for topic, info in recording.reader.topics.items():
        types[topic] = info.schema.msgtype
    return types


def _unsent_commands(result: Result, episodes: list[Episode]) -> list[str]:
    """Return the commands that may pause, and had not been sent when the first episode ended."""
    unsent = []
    for name, channel in result.context.rig.commands.items():
        if not channel.may_pause:
            continue
        track = result.tracks.get(name)
        if track is None or not episodes or track.time_ns.min() > episodes[0].end_ns:
            unsent.append(name)
    return unsent


def _crash_findings(recording: Recording) -> Iterator[PreflightFinding]:
    for node in dict.fromkeys(incident.node for incident in recording.incidents()):
        message = f"The node {node} crashed."
        yield PreflightFinding("error", "node_crashed", None, message, "Read its log.")


def _size_mb(recording: Recording) -> float:
    files = recording.path.rglob("*") if recording.path.is_dir() else [recording.path]
    return sum(file.stat().st_size for file in files if file.is_file()) / MEGABYTE
