"""Why an episode is unfit to train on, and what its user can do about it.

Most reasons are errors that ``check`` found. The export adds those that depend on its options or on
its own pass over the bag: a broken clock, a missing required field, and a command that the robot
did not follow. A misaligned bag can be saved by *retiming*, which adds the offsets that ``check``
measured to the channels' latencies.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig.units import SECOND
from contact_rig.wording import listed
from contact_rig_data.checks.context import MAX_EPISODE_HOURS
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.judgement import Judgement
from contact_rig_data.checks.measure.following import CommandFault
from contact_rig_data.checks.measure.strays import MIN_ASTRAY_SAMPLES
from contact_rig_data.export.errors import MOST_NAMED_EPISODES
from contact_rig_data.export.state_action.action import NEXT_STATE
from contact_rig_data.export.survey.frame_grid import FrameGrid
from contact_rig_data.export.survey.scan import BagScan
from contact_rig_data.required import RequiredFieldError, describe_field_fault

BROKEN_CLOCK = "backwards"
"""The code of the reason for a channel whose samples cannot be put in order of time."""

_KEEP_FAULTY_CURE = "--keep-faulty exports such episodes anyway, with their bad samples masked."
_RETIME_CURE = "Export with --retime, which removes the offsets that were measured."
_NEXT_STATE_CURE = f"--action {NEXT_STATE} takes the motion itself as the action."
_DISCARD_CURE = "Drop it with 'contact-rig labels discard'."


@dataclass(frozen=True)
class FaultReason:
    """One error of an episode. ``export --json`` prints these fields.

    Attributes:
        code: One of the codes in docs/guides/check.md.
        channel: The channel at fault, or None.
        message: Sentences on what is wrong.
        cure: Sentences on what to do about it.
    """

    code: str
    channel: str | None
    message: str
    cure: str


@dataclass(frozen=True)
class FaultyEpisode:
    """An episode that is left out. ``export --json`` prints these fields.

    Attributes:
        bag: The path of its bag.
        episode: Its index in that bag.
        reasons: Its errors.
    """

    bag: str
    episode: int
    reasons: list[FaultReason] = field(default_factory=list)


NO_SAMPLES = FaultReason("empty", None, "It has no sample on any channel.", _DISCARD_CURE)


def check_reason(error: Finding, may_retime: bool) -> FaultReason:
    """Turn an error of ``check`` into a reason. ``may_retime`` is false once that was tried."""
    cure = _RETIME_CURE if error.code == "misaligned" and may_retime else error.cure
    return FaultReason(error.code, error.channel, error.message, cure)


def command_reason(fault: CommandFault) -> FaultReason:
    """Turn a command that the robot did not follow into a reason."""
    return FaultReason(fault.code, fault.channel, fault.text, _NEXT_STATE_CURE)


def length_reason(grid: FrameGrid) -> FaultReason | None:
    """Return the reason why an episode is too long to export, or None if it is not."""
    hours = (grid.stop_ns - grid.start_ns) / SECOND / 3600
    if hours <= MAX_EPISODE_HOURS:
        return None
    message = (
        f"It lasts {math.ceil(hours):,} hours, and the limit is {MAX_EPISODE_HOURS}. A "
        "clock may have been set while it was recorded."
    )
    return FaultReason("too_long", None, message, _DISCARD_CURE)


def clock_reasons(
    episodes: Sequence[Episode], scan: BagScan, unused: Collection[str]
) -> Iterator[tuple[int, FaultReason]]:
    """Yield an episode's index and a reason for each channel whose clock is broken in it.

    Args:
        episodes: The episodes that the scan was given.
        scan: The finished pass over the bag.
        unused: The channels whose faults do not count.
    """
    message = (
        "Its stamps go back in time, or are further than sync.buffer_s from their receive times."
    )
    cure = (
        "A channel with a clock of its own needs 'clock: device' in the rig file, and a simulator "
        "'use_sim_time: true'. If the recorder merely fell behind, raise sync.buffer_s."
    )
    for episode, tallies in zip(episodes, scan.tallies, strict=True):
        for name, tally in tallies.items():
            is_broken = tally.astray >= MIN_ASTRAY_SAMPLES or scan.astray.has_only_strays(name)
            if is_broken and name not in unused:
                yield episode.index, FaultReason(BROKEN_CLOCK, name, message, cure)


def field_reasons(error: RequiredFieldError | None, rig: Rig) -> Iterator[tuple[int, FaultReason]]:
    """Yield an episode's index and a reason for each required field that it lacks."""
    if error is None:
        return
    lacking = {*error.absent, *error.default}
    required = rig.channels if rig.preflight.required is None else rig.preflight.required
    still_required = [name for name in required if name not in lacking]
    for code, state, episodes_by_field in (
        ("field_absent", "absent", error.absent),
        ("field_default", "all default", error.default),
    ):
        for field_name, episodes in episodes_by_field.items():
            prefix = field_name.partition(".")[0]
            channel = prefix if prefix in rig.channels else None
            message = describe_field_fault(field_name, state, episodes)
            cure = _field_cure(field_name, channel, still_required)
            for episode in episodes:
                yield episode, FaultReason(code, channel, message, cure)


def _field_cure(field_name: str, channel: str | None, still_required: Sequence[str]) -> str:
    if field_name == "subtasks":
        cure = "Subtasks can be added in 'contact-rig review'."
    else:
        cure = (
            "To export them as they are, give --rig a rig file with the line 'preflight: "
            f"{{required: [{', '.join(still_required)}]}}'. 'contact-rig init' drafts one from "
            "a bag."
        )
    if channel is None:
        return cure
    return f"Leave the channel out with --without {channel}. {cure}"


def merge_reasons(checked: Sequence[FaultReason], own: Sequence[FaultReason]) -> list[FaultReason]:
    """Return ``check``'s reasons, and those of the export's ``own`` that blame another channel.

    Where both find the same, the export's cure is taken, because it names the export's options.
    """
    own_cures = {(reason.code, reason.channel): reason.cure for reason in own}
    merged = []
    for reason in checked:
        cure = own_cures.get((reason.code, reason.channel), reason.cure)
        merged.append(replace(reason, cure=cure))
    blamed = {reason.channel for reason in checked} - {None}
    return merged + [reason for reason in own if reason.channel not in blamed]


def faults_text(episodes: Collection[FaultyEpisode]) -> list[str]:
    """Return lines that list the episodes with their reasons, and then give each cure once."""
    indices_by_fault: dict[tuple[str, FaultReason], list[int]] = {}
    for faulty in episodes:
        for reason in faulty.reasons:
            indices_by_fault.setdefault((faulty.bag, reason), []).append(faulty.episode)
    if not indices_by_fault:
        return []

    lines = []
    codes_by_cure: dict[str, list[str]] = {}
    for (bag, reason), indices in indices_by_fault.items():
        noun = "episodes" if len(indices) > 1 else "episode"
        numbers = listed(indices, MOST_NAMED_EPISODES)
        subject = f"'{reason.channel}', {reason.code}" if reason.channel else reason.code
        lines.append(f"{bag}, {noun} {numbers}: {subject}: {reason.message}")
        if reason.cure:
            codes_by_cure.setdefault(reason.cure, []).append(reason.code)
    for cure, codes in codes_by_cure.items():
        lines.append(f"For {', '.join(dict.fromkeys(codes))}: {cure}")
    return [*lines, _KEEP_FAULTY_CURE]


def offsets_to_remove(judgement: Judgement, unused: Collection[str]) -> dict[str, float]:
    """Return the milliseconds by which to retime each channel of a misaligned bag.

    There are none if the bag is within its tolerance, or if only ``unused`` channels are not.
    """
    misaligned = {each.channel for each in judgement.findings if each.code == "misaligned"}
    if not misaligned - set(unused):
        return {}
    return {name: round(offset, 3) for name, offset in judgement.offsets_ms.items() if offset}


def retimed_rig(rig: Rig, offsets_ms: Mapping[str, float]) -> Rig:
    """Return the rig with each offset added to its channel's latency."""
    channels = dict(rig.channels)
    for name, offset_ms in offsets_ms.items():
        channels[name] = replace(channels[name], latency_ms=channels[name].latency_ms + offset_ms)
    return replace(rig, channels=channels)
