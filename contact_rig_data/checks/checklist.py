"""The list of checks: the one place that says which checks run, and in what order.

A check is a function that takes the ``Evidence`` and yields findings. A check of a single channel
takes that channel's ``ChannelTrack`` first, and is listed inside ``for_each_channel``.

To add a check:

1. Write the function, in the file of ``rules/`` that suits its subject or in a new one. This one
   would warn of a force above 100 N::

       # A larger force in newtons may harm the sensor. Chosen by judgement.
       _MAX_FORCE_N = 100.0

       def check_overload(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
           '''Warn of forces that are larger than the sensor can bear.'''
           if track.channel.spec.quantity != "wrench":
               return
           too_large = []
           for _, block in evidence.recording.blocks([track.name]):
               too_large.append(np.linalg.norm(block.field("force"), axis=1) > _MAX_FORCE_N)
           is_usable = track.reasons == 0
           spans = track.spans_where(np.concatenate(too_large) & is_usable)
           yield from evidence.context.warn(track, "overload", spans, "It is too high in {amount}")

   A track holds no values, so this check reads them again. The blocks have the track's samples in
   the same order. It passes over unusable samples, which other checks report.

   ``track.py`` and ``evidence.py`` say what has been measured. ``context.py`` says how to choose
   between ``warn``, ``weigh_loss`` and ``fail_episodes``. With ``mask=True`` the last two also keep
   the samples out of exports.
2. Add it to ``CHECKS`` below. Its place matters only if it reads what other checks have found.
3. Give its code a cure in ``cures.py``, and a row in the manual's table of findings.
4. Test it in ``test/data/checks``. The ``bench`` fixture is a clean session for a test to spoil.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from contact_rig.rig import KindSpec
from contact_rig_data.checks import hands
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.rules import (
    clocks,
    commands,
    dead_axes,
    events,
    formats,
    jumps,
    labels,
    repeats,
    session,
    timing,
    values,
)
from contact_rig_data.checks.track import ChannelTrack

Check = Callable[[Evidence], Iterable[Finding]]
ChannelCheck = Callable[[ChannelTrack, Evidence], Iterable[Finding]]


def for_each_channel(*channel_checks: ChannelCheck) -> Check:
    """Return a check that runs these checks, in order, on each channel that has a message."""

    def check_channels(evidence: Evidence) -> Iterator[Finding]:
        for track in evidence.tracks.values():
            for channel_check in channel_checks:
                for finding in channel_check(track, evidence):
                    yield _excuse_sparse_annotation(finding, track.channel.spec)

    return check_channels


def _excuse_sparse_annotation(finding: Finding, spec: KindSpec) -> Finding:
    """Make absent data a warning in a hand's pixels or contact maps, which few frames may have."""
    is_annotation = spec.subject == "hand" and spec.quantity != "keypoints"
    is_absent_at_times = finding.code in ("gap", "nan", "lost") and bool(finding.spans)
    if is_annotation and (is_absent_at_times or finding.code == "missing"):
        return replace(finding, severity="warning")
    return finding


# The checks run from the top down, and findings of equal rank are reported in this order. The order
# also matters where a comment says so, since a check can see what earlier ones found and masked.
CHECKS: tuple[Check, ...] = (
    clocks.check_alignment,
    session.check_silent_channels,
    session.check_completeness,
    session.check_incidents,
    clocks.check_clock_steps,
    clocks.check_rig_clocks,
    clocks.check_device_clocks,
    for_each_channel(
        timing.check_rate,
        timing.check_gaps,
        values.check_damage,
        timing.check_missing_stamps,
        timing.check_stamp_order,
        timing.check_stamp_precision,
        values.mask_rejected_samples,
        repeats.check_repeats,
        values.check_absent_values,
        values.check_saturation,
        values.check_implausible_values,
        values.check_lost_tracking,
        formats.check_images,
        # These two pass over the samples that the checks above have masked.
        jumps.check_jumps,
        jumps.check_second_publisher,
    ),
    # This is silent where a finding on a clock, or on the order of stamps, names the cause.
    timing.check_strays,
    events.check_events,
    events.check_tolerance,
    # This passes over masked samples too.
    for_each_channel(dead_axes.check_dead_axes),
    formats.check_frame_ids,
    commands.check_commands_are_followed,
    commands.check_command_delays,
    for_each_channel(commands.check_command_backlog, commands.check_lost_commands),
    labels.check_labels,
    hands.check_hands,
    # Keep this last: it asks whether any usable sample is left.
    session.check_episodes_are_exportable,
)
