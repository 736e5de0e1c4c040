"""The two-episode trial: it can be exported, and losing any required field is an error."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.errors import ContactRigError, SetupError
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_data.export.run import export
from contact_rig_data.export.settings import ExportSettings
from contact_rig_data.preflight.report import PreflightFinding
from contact_rig_data.recording import Recording
from contact_rig_data.required import (
    LABELS,
    RequiredFieldError,
    assert_fields,
    channels_of,
    columns_of,
    describe,
    required_fields,
)

EPISODES = 2
_CURE = "Touch and move every sensor in each trial episode, or leave it out of preflight.required."
_FRAMES_KEPT = 4
_FPS = 5


def judge_trial(
    recording: Recording, episodes: list[Episode], idle: Collection[str] = ()
) -> tuple[list[PreflightFinding], list[str]]:
    """The findings, and the fields whose removal was shown to raise an error.

    ``idle`` are the commands that the operator did not use. The trial goes without them.
    """
    if len(episodes) < EPISODES:
        text = f"The trial has {len(episodes)} whole episodes of {EPISODES}."
        cure = "Run preflight again, and let it finish."
        return [PreflightFinding("error", "trial_incomplete", None, text, cure)], []
    rig = recording.rig
    fields = [field for field in required_fields(recording) if field.partition(".")[0] not in idle]
    findings: list[PreflightFinding] = []
    try:
        findings += _export_findings(recording, idle)
        if findings:  # The export stopped before it came to the fields.
            assert_fields(fields, episodes, recording.blocks(channels_of(fields)), rig)
    except RequiredFieldError as error:
        findings += _faults("field_absent", "absent", error.absent)
        findings += _faults("field_default", "all default", error.default)
        fields = [field for field in fields if field not in error.absent | error.default]
    blocks = list(_trial_data(recording, fields, episodes))
    proven = [field for field in fields if _is_enforced(rig, field, fields, episodes, blocks)]
    for field in fields:
        if field not in proven:
            text = f"Removing the required field '{field}' raises no error that names it."
            findings.append(
                PreflightFinding("error", "field_unguarded", None, text, "Report it as a bug.")
            )
    return findings, proven


def _export_findings(recording: Recording, idle: Collection[str]) -> list[PreflightFinding]:
    """Export the trial to a scratch folder, and verify it. Few frames a second keep that quick."""
    rig = None if recording.has_own_rig else recording.rig
    settings = ExportSettings(rig=rig, fps=_FPS, trial=True, without=tuple(idle) or None)
    try:
        with tempfile.TemporaryDirectory(prefix="contact_rig_") as folder:
            export([recording.path], Path(folder, "trial"), settings)
    except RequiredFieldError:
        raise
    except SetupError as error:
        return [
            PreflightFinding(
                "warning", "export_untried", None, "The trial was not exported.", str(error)
            )
        ]
    except ContactRigError as error:
        text = f"The trial cannot be exported: {str(error).splitlines()[0]}"
        return [
            PreflightFinding(
                "error", "export_failed", None, text, "Sessions would fail in the same way."
            )
        ]
    return []


def _faults(code: str, fault: str, found: dict[str, list[int]]) -> Iterator[PreflightFinding]:
    for field, episodes in found.items():
        channel = next(iter(channels_of([field])), None)
        cure = _CURE if channel else "Check that the session node records marks."
        yield PreflightFinding("error", code, channel, describe(field, fault, episodes), cure)


def _trial_data(
    recording: Recording, fields: Sequence[str], episodes: Sequence[Episode]
) -> Iterator[tuple[str, Samples]]:
    """The trial's samples, with few enough images to hold in memory."""
    start_ns, end_ns = episodes[0].start_ns, episodes[-1].end_ns
    for name, samples in recording.blocks(channels_of(fields)):
        rows = np.flatnonzero((samples.time_ns >= start_ns) & (samples.time_ns <= end_ns))
        yield name, samples[rows[:: len(rows) // _FRAMES_KEPT + 1] if samples.payloads else rows]


def _is_enforced(
    rig: Rig,
    field: str,
    fields: list[str],
    episodes: list[Episode],
    blocks: list[tuple[str, Samples]],
) -> bool:
    """Take the field out of the last episode alone. The error must name both.

    A command that may pause would still be in force, so it is taken out of every episode.
    """
    last = episodes[-1]
    owners = channels_of([field])
    is_held = any(rig.channels[name].may_pause for name in owners)
    from_ns = episodes[0].start_ns if is_held else last.start_ns
    if field in LABELS:
        unset: dict[str, Any] = {field: getattr(last, field)[:0]}
        episodes = [*episodes[:-1], replace(last, **unset)]
    rest = (
        (name, _without(field, samples, from_ns) if name in owners else samples)
        for name, samples in blocks
    )
    try:
        assert_fields(fields, episodes, rest, rig)
    except RequiredFieldError as error:
        return last.index in error.absent.get(field, ())
    return False


def _without(field: str, samples: Samples, from_ns: int) -> Samples:
    inside = samples.time_ns >= from_ns
    if "." not in field:
        return samples[~inside]
    values = samples.values.copy()
    values[np.flatnonzero(inside)[:, None], columns_of(field, samples)] = np.nan
    return replace(samples, values=values)
