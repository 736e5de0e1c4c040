"""Findings on episodes that an export cannot use: too long, empty, or lacking a required field."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from contact_rig.episodes import Episode
from contact_rig.errors import ContactRigError
from contact_rig.samples import Mask
from contact_rig.units import SECOND
from contact_rig.wording import beside
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.track import Track
from contact_rig_data.recording import Recording
from contact_rig_data.recording.inference import infer_rig
from contact_rig_data.required import LABELS, FieldWatch, required_fields

MAX_EPISODE_HOURS = 12
_FOREVER_NS = 2**62


def required_of_channels(recording: Recording) -> list[str]:
    """The required fields that are no labels. An inferred rig requires no topic that is empty."""
    fields = [field for field in required_fields(recording) if field not in LABELS]
    topics = recording.reader.topics
    empty = {
        name
        for name, channel in recording.rig.channels.items()
        if channel.topic not in topics or not topics[channel.topic].count
    }
    with suppress(ContactRigError):
        if empty and not recording.session and recording.rig == infer_rig(recording.reader):
            return [field for field in fields if field not in empty]
    return fields


def field_watch(fields: Sequence[str], context: Context) -> FieldWatch:
    """One for the episodes. A bag without marks is one episode, whatever its stamps are."""
    episodes = context.episodes
    if not context.marked:
        episodes = [replace(each, start_ns=-_FOREVER_NS, end_ns=_FOREVER_NS) for each in episodes]
    return FieldWatch(fields, episodes, context.rig)


def unfit_episodes(
    watch: FieldWatch,
    fields: Sequence[str],
    tracks: Mapping[str, Track],
    found: Sequence[Finding],
    context: Context,
) -> Iterator[Finding]:
    """A channel that an error among those ``found`` already fails in an episode gets no more."""
    error = watch.error()
    for episode in context.episodes:
        failed = {f.channel for f in found if f.severity == "error" and f.bears_on(episode.index)}
        if (hours := (episode.end_ns - episode.start_ns) / SECOND / 3600) > MAX_EPISODE_HOURS:
            length = beside(hours, MAX_EPISODE_HOURS)
            text = f"It lasts {length} hours, and an export takes at most {MAX_EPISODE_HOURS}."
            yield _error("too_long", None, text, episode)
        if context.marked and not any(_times_in(t, episode).any() for t in tracks.values()):
            yield _error("empty_episode", None, "It has no sample on any channel.", episode)
            continue
        for field in fields:
            name = field.partition(".")[0]
            if name in failed:
                continue
            if error and episode.index in error.absent.get(field, ()):
                text = f"The required field '{field}' has no value in the episode."
                yield _error("field_absent", name, text, episode)
            elif error and episode.index in error.default.get(field, ()):
                text = f"The required field '{field}' is all default: it holds nothing but zeros."
                yield _error("field_default", name, text, episode)
            elif name in tracks and _is_all_masked(tracks[name], episode, context):
                text = f"The required field '{field}' has no usable sample in the episode."
                yield _error("field_absent", name, text, episode)


def _times_in(track: Track, episode: Episode) -> Mask:
    return (track.time_ns >= episode.start_ns) & (track.time_ns <= episode.end_ns)


def _is_all_masked(track: Track, episode: Episode, context: Context) -> bool:
    if track.name not in context.unusable:
        return False
    times = track.time_ns[_times_in(track, episode)]
    return bool(len(times) and context.is_masked(track.name, times).all())


def _error(code: str, channel: str | None, text: str, episode: Episode) -> Finding:
    span = episode.start_ns, episode.end_ns
    return Finding("error", code, channel, text, "episode", episode.index, *span)
