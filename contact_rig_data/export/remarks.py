"""What a survey has to tell the user about a bag."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from contact_rig.episodes import Episode
from contact_rig_data.checks.measure.strays import MIN_ASTRAY_SAMPLES
from contact_rig_data.export.faults import Reason
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.scan import Scan
from contact_rig_data.recording import Recording


def clock_faults(
    episodes: Sequence[Episode], scan: Scan, unused: Collection[str]
) -> Iterator[tuple[int, Reason]]:
    """Each episode in which a channel's samples cannot be put in order of time, with the reason."""
    message = (
        "Its stamps go back in time, or are further than sync.buffer_s from their receive times."
    )
    cure = (
        "A channel with a clock of its own needs 'clock: device' in the rig file, and a simulator "
        "'use_sim_time: true'. If the recorder merely fell behind, raise sync.buffer_s."
    )
    for episode, extents in zip(episodes, scan.extents, strict=True):
        for name, extent in extents.items():
            all_astray = scan.astray.has_only_strays(name)
            if name not in unused and (extent.astray >= MIN_ASTRAY_SAMPLES or all_astray):
                yield episode.index, Reason("backwards", name, message, cure)


def remarks(
    recording: Recording,
    episodes: Sequence[Episode],
    scan: Scan,
    profiles: Mapping[str, Profile],
    whole: bool,
) -> Iterator[str]:
    """Warnings, given the pass that ``recording`` has just made. ``whole`` is for no marks."""
    if recording.reader.truncated:
        yield recording.reader.shortfall
    for episode in episodes:
        if not episode.complete:
            yield f"{recording.path}: episode {episode.index} has no end mark."
    for name, profile in profiles.items() if episodes else ():
        early = scan.admitted[name] - scan.extents[0][name].count if whole else 0
        # A command's time is when it was sent, and the usual ones have no stamp.
        unstamped = 0 if name in recording.rig.commands else recording.timeline.unstamped[name]
        strays = scan.astray.strays[name]
        counts = {
            "have no stamp, and take their receive time": unstamped,
            "are damaged, and are masked": recording.malformed[name],
            "are left out, being stamped far from when they were received": strays,
            "are left out, being stamped before the recording began": early,
        }
        for fate, count in counts.items():
            if count:
                yield f"{recording.path}: {count} sample(s) of '{name}' {fate}."
        if profile.lost_colour:
            yield f"{recording.path}: the colour images of '{name}' were compressed to grey."
