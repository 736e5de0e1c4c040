"""What ``check`` concluded about a recording, kept in the user's cache while it is current.

The export, coverage and the audit all ask here, so they judge an episode as ``check`` does.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import cache_folder
from contact_rig.spans import Spans, spans_of
from contact_rig_data import checks
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, Verdict, verdict_of
from contact_rig_data.checks.label_spans import label_findings
from contact_rig_data.labels.contact import contacts_of
from contact_rig_data.recording import Recording
from contact_rig_data.session.fingerprints import bag_fingerprint, software_digest

# The findings on labels begin so. They are quick to make and change with every review.
_ON_LABELS = "label_"


@dataclass(frozen=True, eq=False)
class Judgement:
    """The part of a ``Result`` that others act on.

    Attributes:
        findings: Errors first.
        unusable: For each channel, the stretches of sample times whose samples are bad.
        offsets_ms: How much later than declared each channel is, where that could be measured.
            They are all against one channel, so removing them all aligns the recording.
        usual_frames: The ``frame_id`` of the good samples, for each channel that names several.
    """

    findings: list[Finding]
    unusable: dict[str, Spans] = field(default_factory=dict)
    offsets_ms: dict[str, float] = field(default_factory=dict)
    usual_frames: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, result: "checks.Result") -> "Judgement":
        """That of a check which has just been made."""
        frames = result.context.usual_frames
        return cls(result.findings, result.unusable, result.offsets_ms(), frames)

    def on(self, episode: int, ignoring: Collection[str] = ()) -> list[Finding]:
        """The findings that bear on an episode, but for those on the channels ``ignoring``."""
        return [f for f in self.findings if f.bears_on(episode) and f.channel not in ignoring]

    def errors(self, episode: int, ignoring: Collection[str] = ()) -> list[Finding]:
        """Those of them that fail the episode."""
        return [finding for finding in self.on(episode, ignoring) if finding.label == "error"]

    def verdict(self, episode: int, ignoring: Collection[str] = ()) -> Verdict:
        """The verdict on one episode, as ``check`` gives it."""
        return verdict_of(self.on(episode, ignoring))


def judgement_of(
    recording: Recording, on_check: Callable[[], None] | None = None, labels: Path | None = None
) -> Judgement:
    """The stored judgement if the bag, the rig, the marks and this release are as they were.

    Otherwise ``on_check`` is called, and the recording is checked, which reads all of it.
    ``labels`` is the folder of its review files, if they are not in their usual place.
    """
    state = _state_of(recording)  # Before the reading, so that a change during it shows next time.
    judgement = _load(recording, state)
    if judgement is None:
        if on_check:
            on_check()
        judgement = Judgement.of(checks.check(recording))
        _store(recording, state, judgement)
    lasting = [each for each in judgement.findings if not each.code.startswith(_ON_LABELS)]
    return replace(judgement, findings=[*lasting, *_on_labels(recording, labels)])


def remember(recording: Recording, result: "checks.Result") -> None:
    """Store the result of a check, so that an export need not make it again."""
    _store(recording, _state_of(recording), Judgement.of(result))


def _on_labels(recording: Recording, folder: Path | None) -> list[Finding]:
    episodes = recording.episodes()
    marked = not recording.is_unmarked(episodes)
    context = Context(recording.rig, episodes, marked, contacts_of(recording.rig, []))
    return list(label_findings(recording, context, folder)) if episodes else []


def _cache_file(recording: Recording) -> Path:
    about = ascii((str(recording.path.resolve()), recording.rig))
    return cache_folder("checks") / f"{hashlib.sha256(about.encode()).hexdigest()[:32]}.json"


def _state_of(recording: Recording) -> str:
    """A digest of all that a result depends on, beside the path and the rig.

    The count and the span are those that ``recording`` saw, in case the bag has grown since.
    """
    meshes = [recording.path / item.mesh for item in recording.rig.objects.values() if item.mesh]
    about = (
        software_digest(),
        bag_fingerprint(recording.path),
        [
            (mesh.name, mesh.stat().st_size, mesh.stat().st_ctime_ns)
            for mesh in meshes
            if mesh.is_file()
        ],
        recording.reader.count,
        recording.reader.span,
        recording.episodes(),
        recording.incidents(),
        recording.session,
    )
    return hashlib.sha256(ascii(about).encode()).hexdigest()


def _store(recording: Recording, state: str, judgement: Judgement) -> None:
    content = {
        "state": state,
        "findings": [asdict(f) for f in judgement.findings if not f.code.startswith(_ON_LABELS)],
        "unusable": {name: spans.tolist() for name, spans in judgement.unusable.items()},
        "offsets_ms": judgement.offsets_ms,
        "usual_frames": judgement.usual_frames,
    }
    with suppress(OSError, RuntimeError):  # Without a cache, the next time is as slow.
        path = _cache_file(recording)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_text(path, json.dumps(content))


def _load(recording: Recording, state: str) -> Judgement | None:
    """None if nothing is stored, or if it is out of date or damaged."""
    with suppress(OSError, RuntimeError, ValueError, KeyError, TypeError, AttributeError):
        content = json.loads(_cache_file(recording).read_bytes())
        if content["state"] == state:
            return Judgement(
                [_finding(fields) for fields in content["findings"]],
                {name: spans_of(spans) for name, spans in content["unusable"].items()},
                content["offsets_ms"],
                content["usual_frames"],
            )
    return None


def _finding(fields: dict[str, Any]) -> Finding:
    finding = Finding(**fields)
    return replace(finding, spans=tuple((start, end) for start, end in finding.spans))
