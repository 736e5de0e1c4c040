"""What ``check`` concluded about a recording, kept in the user's cache for as long as it holds.

The export, coverage and the audit all ask here, so they judge an episode just as ``check`` does,
and need not read a bag that has been checked already.

Findings on labels are never stored. They are quick to make, and they change with every review.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import cache_folder
from contact_rig.files.json_lines import Int64, convert_record
from contact_rig.spans import Spans, spans_of
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.finding import Finding, Verdict, verdict_of
from contact_rig_data.checks.result import Result
from contact_rig_data.checks.rules.labels import check_labels, is_on_labels, label_findings
from contact_rig_data.labels.contact import contacts_of
from contact_rig_data.recording import Recording
from contact_rig_data.session.fingerprints import bag_fingerprint, software_digest


@dataclass(frozen=True, eq=False)
class Judgement:
    """The part of a check's result that other commands act on.

    Attributes:
        findings: Those on the data, errors first, and then those on the labels.
        unusable: For each channel that has bad samples, (S, 2) spans of their times.
        offsets_ms: How much later than declared each channel is, where that could be measured.
            They are all against one channel, so removing them all aligns the recording.
        usual_frames: The ``frame_id`` of the good samples, for each channel that names several.
    """

    findings: list[Finding]
    unusable: dict[str, Spans] = field(default_factory=dict)
    offsets_ms: dict[str, float] = field(default_factory=dict)
    usual_frames: dict[str, str] = field(default_factory=dict)

    def on(self, episode: int, ignoring: Collection[str] = ()) -> list[Finding]:
        """Return the findings that bear on an episode, except on the channels in ``ignoring``."""
        return [
            finding
            for finding in self.findings
            if finding.bears_on(episode) and finding.channel not in ignoring
        ]

    def errors(self, episode: int, ignoring: Collection[str] = ()) -> list[Finding]:
        """Return the findings that fail an episode, except on the channels in ``ignoring``."""
        return [finding for finding in self.on(episode, ignoring) if finding.label == "error"]

    def verdict(self, episode: int, ignoring: Collection[str] = ()) -> Verdict:
        """Return the verdict on an episode, as if it lacked the channels in ``ignoring``."""
        return verdict_of(self.on(episode, ignoring))


@dataclass(frozen=True)
class _StoredJudgement:
    """A cache file's content: a ``Judgement``, and the digest of what it was made from."""

    state: str
    findings: list[Finding]
    unusable: dict[str, list[tuple[Int64, Int64]]]
    offsets_ms: dict[str, float]
    usual_frames: dict[str, str]


def judgement_of(
    recording: Recording, on_check: Callable[[], None] | None = None, labels: Path | None = None
) -> Judgement:
    """Return the judgement on a recording, from the cache if possible.

    The cache holds if the bag, the rig, the marks and this software are as they were. Otherwise
    the recording is checked, which reads all of it.

    Args:
        recording: The recording, with the rig to judge it by.
        on_check: Is called before the recording is checked, if that is needed.
        labels: The folder of its review files, if they are not in their usual place.
    """
    state = _state_digest(recording)  # Before any reading, so that a change during it is noticed.
    judgement = _load(recording, state)
    if judgement is None:
        if on_check:
            on_check()
        judgement = _judgement_from(_check_all_but_labels(recording))
        _store(recording, state, judgement)
    return replace(judgement, findings=[*judgement.findings, *_on_labels(recording, labels)])


def remember(recording: Recording, result: Result) -> None:
    """Store the result of a check, so that an export need not make it again."""
    findings = [finding for finding in result.findings if not is_on_labels(finding)]
    _store(recording, _state_digest(recording), _judgement_from(replace(result, findings=findings)))


def _check_all_but_labels(recording: Recording) -> Result:
    # These need scipy, which an export from the cache must not pay for.
    from contact_rig_data.checks import checklist, run

    return run.check(recording, [each for each in checklist.CHECKS if each is not check_labels])


def _judgement_from(result: Result) -> Judgement:
    usual_frames = result.context.usual_frames
    return Judgement(result.findings, result.unusable, result.offsets_ms(), usual_frames)


def _on_labels(recording: Recording, folder: Path | None) -> list[Finding]:
    """Return the findings on the labels as they are now. No sample is read."""
    episodes = recording.episodes()
    if not episodes:
        return []
    marked = not recording.is_unmarked(episodes)
    context = CheckContext(recording.rig, episodes, marked, contacts_of(recording.rig, []))
    return list(label_findings(recording, context, folder))


def _cache_file(recording: Recording) -> Path:
    """Return the cache file for this path and this rig."""
    identity = ascii((str(recording.path.resolve()), recording.rig))
    return cache_folder("checks") / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"


def _state_digest(recording: Recording) -> str:
    """Return a digest of all that a result depends on, apart from the path and the rig."""
    objects = recording.rig.objects.values()
    meshes = [recording.path / rig_object.mesh for rig_object in objects if rig_object.mesh]
    mesh_states = [
        (mesh.name, mesh.stat().st_size, mesh.stat().st_ctime_ns)
        for mesh in meshes
        if mesh.is_file()
    ]
    state = (
        software_digest(),
        bag_fingerprint(recording.path),
        mesh_states,
        # These two are what the recording saw when it was opened. The bag may have grown since.
        recording.reader.count,
        recording.reader.span,
        recording.episodes(),
        recording.incidents(),
        recording.session,
    )
    return hashlib.sha256(ascii(state).encode()).hexdigest()


def _store(recording: Recording, state: str, judgement: Judgement) -> None:
    """Write the cache file. A failure is ignored, since it only makes the next time as slow."""
    stored = _StoredJudgement(
        state=state,
        findings=judgement.findings,
        unusable={name: spans.tolist() for name, spans in judgement.unusable.items()},
        offsets_ms=judgement.offsets_ms,
        usual_frames=judgement.usual_frames,
    )
    # A RuntimeError means that the user has no home folder.
    with suppress(OSError, RuntimeError):
        path = _cache_file(recording)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_text(path, json.dumps(stored, default=vars))


def _load(recording: Recording, state: str) -> Judgement | None:
    """Return the stored judgement, or None if there is none, or it is out of date or damaged."""
    try:
        stored = convert_record(json.loads(_cache_file(recording).read_bytes()), _StoredJudgement)
    except (OSError, RuntimeError, ValueError):
        return None
    if stored.state != state:
        return None
    unusable = {name: spans_of(spans) for name, spans in stored.unusable.items()}
    return Judgement(stored.findings, unusable, stored.offsets_ms, stored.usual_frames)
