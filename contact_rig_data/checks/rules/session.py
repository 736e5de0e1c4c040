"""Checks of the session as a whole: is its bag complete, and can an export use its episodes?"""

from collections.abc import Iterator

from contact_rig.episodes import Episode
from contact_rig.units import SECOND
from contact_rig.wording import beside
from contact_rig_data.checks.context import MAX_EPISODE_HOURS
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding, episode_finding, error_if, with_spans
from contact_rig_data.required import RequiredFieldError, channels_of


def check_silent_channels(evidence: Evidence) -> Iterator[Finding]:
    """Report each channel that has no message. That is an error if the channel is required."""
    required = channels_of(evidence.required_fields)
    for name, channel in evidence.context.rig.channels.items():
        if name not in evidence.tracks:
            text = f"There is no message on {channel.topic}."
            yield Finding(error_if(name in required), "silent", name, text)


def check_completeness(evidence: Evidence) -> Iterator[Finding]:
    """Report a bag that was cut short, and episodes that were never ended."""
    context = evidence.context
    last = context.episodes[-1]
    if evidence.recording.reader.truncated:
        if context.marked and last.complete:
            text = "The bag is cut short or was not closed, although its last episode had ended."
            yield Finding("warning", "truncated", None, text)
        else:
            text = (
                "The bag is cut short, and the end of the episode is lost. Whole messages are read."
            )
            finding = episode_finding("error", "truncated", None, text, last)
            yield with_spans(finding, [(last.end_ns, last.end_ns)])
    for episode in context.episodes:
        if not episode.complete:
            text = "The episode was never ended, so it may hold more or less than one attempt."
            yield episode_finding("warning", "unfinished", None, text, episode)


def check_incidents(evidence: Evidence) -> Iterator[Finding]:
    """Report crashes and flags as warnings. Any data that they cost has findings of its own."""
    for incident in evidence.recording.incidents():
        yield Finding("warning", "crash", None, incident.describe())
    for episode in evidence.context.episodes:
        for flag in episode.flags:
            yield Finding(
                "warning",
                "flagged",
                flag.channel or None,
                f"The episode was flagged while it was recorded: {flag.label or flag.text}.",
                scope="episode",
                episode=episode.index,
                start_ns=flag.time_ns,
                end_ns=flag.time_ns,
            )


def check_episodes_are_exportable(evidence: Evidence) -> Iterator[Finding]:
    """Report episodes that are too long, that are empty, or that lack a required field."""
    lacking = evidence.field_watch.error()
    for episode in evidence.context.episodes:
        hours = (episode.end_ns - episode.start_ns) / SECOND / 3600
        if hours > MAX_EPISODE_HOURS:
            text = (
                f"It lasts {beside(hours, MAX_EPISODE_HOURS)} hours, and an export takes at most "
                f"{MAX_EPISODE_HOURS}."
            )
            yield episode_finding("error", "too_long", None, text, episode)
        has_sample = any(track.is_in(episode).any() for track in evidence.tracks.values())
        if evidence.context.marked and not has_sample:
            text = "It has no sample on any channel."
            yield episode_finding("error", "empty_episode", None, text, episode)
        else:
            yield from _required_field_findings(episode, lacking, evidence)


def _required_field_findings(
    episode: Episode, lacking: RequiredFieldError | None, evidence: Evidence
) -> Iterator[Finding]:
    """Report the required fields that an episode lacks, unless their channel fails it already."""
    failed_channels = {
        finding.channel
        for finding in evidence.findings
        if finding.severity == "error" and finding.bears_on(episode.index)
    }
    for field in evidence.required_fields:
        name = field.partition(".")[0]
        if name in failed_channels:
            continue
        if lacking and episode.index in lacking.absent.get(field, ()):
            text = f"The required field '{field}' has no value in the episode."
            yield episode_finding("error", "field_absent", name, text, episode)
        elif lacking and episode.index in lacking.default.get(field, ()):
            text = f"The required field '{field}' is all default: it holds nothing but zeros."
            yield episode_finding("error", "field_default", name, text, episode)
        elif _is_all_masked(name, episode, evidence):
            text = f"The required field '{field}' has no usable sample in the episode."
            yield episode_finding("error", "field_absent", name, text, episode)


def _is_all_masked(name: str, episode: Episode, evidence: Evidence) -> bool:
    """Return whether a channel has samples in an episode, and all of them are masked."""
    if name not in evidence.tracks or name not in evidence.context.unusable:
        return False
    track = evidence.tracks[name]
    time_ns = track.time_ns[track.is_in(episode)]
    return bool(len(time_ns) and evidence.context.is_masked(name, time_ns).all())
