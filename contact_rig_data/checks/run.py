"""Run every check on a recording."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from contact_rig.rig import KindSpec
from contact_rig.samples import Samples
from contact_rig_data.checks import clocks, commands, fitness, lineup, timing, values, whole
from contact_rig_data.checks.clock_shape import ClockShape, clock_shape
from contact_rig_data.checks.clock_steps import find_clock_steps, skipped_times, step_findings
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.dead_axes import dead_axes
from contact_rig_data.checks.finding import Finding, error_if
from contact_rig_data.checks.following import Following
from contact_rig_data.checks.frame_ids import frame_changes
from contact_rig_data.checks.images import images
from contact_rig_data.checks.intruders import intruders
from contact_rig_data.checks.jumps import jumps
from contact_rig_data.checks.label_spans import label_findings
from contact_rig_data.checks.moments import shortened, with_frame
from contact_rig_data.checks.repeats import repeats
from contact_rig_data.checks.result import Result
from contact_rig_data.checks.scanner import Scanner
from contact_rig_data.checks.time_scan import TimeScan
from contact_rig_data.checks.track import Flag, Track
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.contact import contacts_of, find_contacts
from contact_rig_data.recording import Recording
from contact_rig_data.required import FieldWatch, channels_of
from contact_rig_sync.latency import measure_alignment

Blocks = Iterable[tuple[str, Samples]]
_ORDER = ("error", "warning", "unverified")


def check(recording: Recording) -> Result:
    """Read the bag once for its events, and once for everything else."""
    rig, episodes = recording.rig, recording.episodes()
    marked = not recording.is_unmarked(episodes)
    present = recording.reader.topics
    if not any(present[c.topic].count for c in rig.channels.values() if c.topic in present):
        text = "There is nothing to check: no channel has a message."
        context = Context(rig, episodes, marked, contacts_of(rig, []))
        return Result(recording.path, context, [Finding("error", "empty", None, text)])
    discarded = frozenset(e.index for e in read_labels(recording).episodes if e.discarded)
    context = Context(rig, episodes, marked, find_contacts(recording), discarded=discarded)
    scanners = {name: Scanner(name, channel) for name, channel in rig.channels.items()}
    following = Following(rig)
    fields = fitness.required_of_channels(recording)
    watch = fitness.field_watch(fields, context)
    times = TimeScan(recording)
    blocks = _scanned(recording.blocks(), scanners, following, watch, times)
    alignment = measure_alignment(rig, blocks)
    tracks = {name: scanner.track() for name, scanner in scanners.items() if scanner.count}
    result = _examine(recording, tracks, times, context)
    context = result.context
    findings = [*whole.alignment_findings(alignment), *_silent(tracks, fields, context)]
    findings += result.findings
    for track in tracks.values():
        findings += dead_axes(recording, track, context)
    findings += frame_changes(recording, tracks, context)
    findings += commands.findings(following, tracks, alignment.channels, context)
    findings += shortened(_content(recording, context))
    findings += list(fitness.unfit_episodes(watch, fields, tracks, findings, context))
    findings = [with_frame(finding, tracks, context) for finding in findings]
    findings.sort(key=lambda f: (_ORDER.index(f.label), -1 if f.episode is None else f.episode))
    return replace(
        result,
        findings=findings,
        alignment=alignment.channels,
        estimates=alignment.estimates,
        unusable=dict(context.unusable),
    )


def _content(recording: Recording, context: Context) -> Iterator[Finding]:
    yield from label_findings(recording, context)
    if context.rig.where(lambda spec: spec.subject == "hand"):
        from contact_rig_data.checks.hands.run import hand_findings  # Few rigs need its imports.

        yield from hand_findings(recording, context)


def _scanned(
    blocks: Blocks,
    scanners: Mapping[str, Scanner],
    following: Following,
    watch: FieldWatch,
    times: TimeScan,
) -> Blocks:
    """The blocks without their misleading samples, so that one fault does not feign another."""
    for name, samples in blocks:
        misleading = scanners[name].add(samples)
        watch.push(name, samples)
        times.push(name, samples)
        sound = samples[~misleading] if misleading.any() else samples
        following.push(name, sound)
        yield name, sound


def _examine(
    recording: Recording, tracks: dict[str, Track], times: TimeScan, context: Context
) -> Result:
    shapes = {name: clock_shape(track) for name, track in tracks.items()}
    lag_ns = clocks.shared_lag_ns(shapes)
    if lag_ns and not context.marked:  # Its one episode is so far on the recorder's clock.
        (bag,) = context.episodes
        moved = replace(bag, start_ns=bag.start_ns - lag_ns, end_ns=bag.end_ns - lag_ns)
        context = replace(context, episodes=[moved])
    steps = find_clock_steps(tracks, times.coverages)
    paces = {
        name: timing.pace(track, shapes[name], times.coverages[name], skipped_times(steps, track))
        for name, track in tracks.items()
    }
    witnesses = lineup.witnesses(tracks, context)
    findings = [
        *whole.completeness(recording.reader.truncated, context),
        *whole.troubles(recording.incidents(), context),
        *step_findings(steps, tracks, context),
        *clocks.rig_clocks(tracks, shapes, context),
        *clocks.device_clocks(recording, tracks, context),
    ]
    for name, track in tracks.items():
        own = _channel(track, shapes[name], paces[name], context, lag_ns)
        findings += map(_excused, own) if _is_annotation(track.channel.spec) else own
    findings += list(times.stray_findings(context, findings))
    findings += [*lineup.lineup(witnesses, context), *whole.tolerance(context)]
    return Result(recording.path, context, findings, tracks, paces, witnesses=witnesses)


def _is_annotation(spec: KindSpec) -> bool:
    """Whether it tells of a hand in some frames only, as pixels and contact maps often do."""
    return spec.subject == "hand" and spec.quantity != "keypoints"


def _excused(finding: Finding) -> Finding:
    return (
        replace(finding, severity="warning")
        if finding.code == "missing" or (finding.code in ("gap", "nan", "lost") and finding.spans)
        else finding
    )


def _silent(
    tracks: Mapping[str, Track], fields: Sequence[str], context: Context
) -> Iterator[Finding]:
    for name, channel in context.rig.channels.items():
        if name not in tracks:
            severity = error_if(name in channels_of(fields))
            yield Finding(severity, "silent", name, f"There is no message on {channel.topic}.")


def _channel(
    track: Track, shape: ClockShape, pace: timing.Pace, context: Context, lag_ns: int
) -> Iterator[Finding]:
    yield from timing.rates(track, pace, context)
    yield from timing.gaps(track, pace, context, lag_ns)
    yield from timing.stamps(track, shape, pace, context)
    context.mask(track.name, track.where((track.reasons != 0) | track.has(Flag.DAMAGED)))
    yield from repeats(track, context)
    yield from values.absences(track, context)
    yield from values.saturation(track, context)
    yield from values.implausible(track, context)
    yield from values.lost(track, context)
    yield from images(track, context)
    yield from jumps(track, context)
    yield from intruders(track, context)
