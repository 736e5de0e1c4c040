"""Judge the trial: it can be exported, and losing any required field would be an error.

The trial's episodes are exported to a scratch folder, as sessions will be. That also asserts that
each episode has every required field. Then the assertion itself is put to the test. Each field in
turn is taken out of the trial's data, and is *proven* if that raises an error which names it.
"""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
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
    LABEL_FIELDS,
    RequiredFieldError,
    assert_fields,
    channels_of,
    columns_of,
    describe_field_fault,
    required_fields,
)

# The episodes of a trial. It takes two to show that a field is missed when only one lacks it.
TRIAL_EPISODES = 2

# The frame rate of the trial's export, which is low to keep it quick. Chosen by judgement.
_EXPORT_FPS = 5
# The most images that the proof keeps of each block, so that they fit in memory. Chosen by
# judgement.
_IMAGES_PER_BLOCK = 4


def judge_trial(
    recording: Recording, episodes: list[Episode], unsent: Collection[str] = ()
) -> tuple[list[PreflightFinding], list[str]]:
    """Export the trial, and prove its required fields.

    Args:
        recording: The preflight's recording.
        episodes: Its episodes that were ended.
        unsent: The commands that the operator did not use. The trial goes without them.

    Returns:
        The findings, and the fields that were proven.
    """
    if len(episodes) < TRIAL_EPISODES:
        message = f"The trial has {len(episodes)} whole episodes of {TRIAL_EPISODES}."
        cure = "Run preflight again, and let it finish."
        return [PreflightFinding("error", "trial_incomplete", None, message, cure)], []

    rig = recording.rig
    fields = [
        field for field in required_fields(recording) if field.partition(".")[0] not in unsent
    ]
    findings = []
    try:
        if export_finding := _try_export(recording, unsent):
            findings.append(export_finding)
            # The export stopped before it came to the fields.
            assert_fields(fields, episodes, recording.blocks(channels_of(fields)), rig)
    except RequiredFieldError as error:
        findings += _field_findings("field_absent", "absent", error.absent)
        findings += _field_findings("field_default", "all default", error.default)
        # A field that is at fault already cannot be proven by taking it out.
        fields = [field for field in fields if field not in error.absent | error.default]

    blocks = list(_trial_blocks(recording, fields, episodes))
    proven = []
    for field in fields:
        if _removal_is_noticed(rig, field, fields, episodes, blocks):
            proven.append(field)
        else:
            message = f"Removing the required field '{field}' raises no error that names it."
            cure = "Report it as a bug."
            findings.append(PreflightFinding("error", "field_unguarded", None, message, cure))
    return findings, proven


def _try_export(recording: Recording, unsent: Collection[str]) -> PreflightFinding | None:
    """Export the trial and read it back. Return why that could not be done, or None if it was.

    Raises:
        RequiredFieldError: An episode lacks a required field.
    """
    settings = ExportSettings(
        rig=None if recording.has_own_rig else recording.rig,
        fps=_EXPORT_FPS,
        trial=True,
        without=tuple(unsent) or None,
    )
    try:
        with tempfile.TemporaryDirectory(prefix="contact_rig_") as folder:
            export([recording.path], Path(folder, "trial"), settings)
    except RequiredFieldError:
        raise
    except SetupError as error:  # The export's extra is not installed, and the error says how to.
        message = "The trial was not exported."
        return PreflightFinding("warning", "export_untried", None, message, cure=str(error))
    except ContactRigError as error:
        message = f"The trial cannot be exported: {str(error).splitlines()[0]}"
        cure = "Sessions would fail in the same way."
        return PreflightFinding("error", "export_failed", None, message, cure)
    return None


def _field_findings(
    code: str, fault: str, episodes_by_field: Mapping[str, list[int]]
) -> Iterator[PreflightFinding]:
    """Yield a finding for each field that has a ``fault`` in the episodes with those indices."""
    for field, episode_indices in episodes_by_field.items():
        channel = next(iter(channels_of([field])), None)
        if channel:
            cure = (
                "Touch and move every sensor in each trial episode, or leave it out of "
                "preflight.required."
            )
        else:
            cure = "Check that the session node records marks."
        message = describe_field_fault(field, fault, episode_indices)
        yield PreflightFinding("error", code, channel, message, cure)


def _trial_blocks(
    recording: Recording, fields: Sequence[str], episodes: Sequence[Episode]
) -> Iterator[tuple[str, Samples]]:
    """Yield the fields' samples from the trial's start to its end, with only a few images."""
    start_ns = episodes[0].start_ns
    end_ns = episodes[-1].end_ns
    for name, samples in recording.blocks(channels_of(fields)):
        rows = np.flatnonzero((samples.time_ns >= start_ns) & (samples.time_ns <= end_ns))
        if samples.payloads:
            step = len(rows) // _IMAGES_PER_BLOCK + 1
            rows = rows[::step]
        yield name, samples[rows]


def _removal_is_noticed(
    rig: Rig,
    field: str,
    fields: list[str],
    episodes: list[Episode],
    blocks: list[tuple[str, Samples]],
) -> bool:
    """Take a field out of the last episode, and return whether the error names both.

    Args:
        rig: The rig.
        field: The field to take out.
        fields: All the fields that are asserted.
        episodes: The trial's episodes.
        blocks: The trial's samples, by channel.
    """
    last = episodes[-1]
    channels = channels_of([field])
    # A command that may pause would still be in force from before, so it leaves every episode.
    stays_in_force = any(rig.channels[name].may_pause for name in channels)
    removed_from_ns = episodes[0].start_ns if stays_in_force else last.start_ns
    if field in LABEL_FIELDS:
        # A label is a string or a tuple, and the slice gives an empty one of the same type.
        emptied: dict[str, Any] = {field: getattr(last, field)[:0]}
        episodes = [*episodes[:-1], replace(last, **emptied)]
    remaining_blocks = (
        (name, _without_field(samples, field, removed_from_ns) if name in channels else samples)
        for name, samples in blocks
    )
    try:
        assert_fields(fields, episodes, remaining_blocks, rig)
    except RequiredFieldError as error:
        return last.index in error.absent.get(field, ())
    return False


def _without_field(samples: Samples, field: str, from_ns: int) -> Samples:
    """Remove a whole channel from ``from_ns`` on, or make a part such as ``arm.effort`` NaN."""
    is_removed = samples.time_ns >= from_ns
    if "." not in field:
        return samples[~is_removed]
    values = samples.values.copy()
    values[np.flatnonzero(is_removed)[:, None], columns_of(field, samples)] = np.nan
    return replace(samples, values=values)
