"""The summary of a session, and the cache that keeps it.

Reading and checking a session takes seconds, and a campaign has hundreds. So each session is read
once into a ``SessionSummary``, which stands in for it until one of its files changes. Summaries are
kept in the user's cache folder, and never in the session, which may be read-only.

A cache entry holds three digests, so that a change costs only the work that depends on it:

- ``bag``: the bag and ``session.yaml``. After a change, everything is read again.
- ``labels``: the label files. After a change, the peak forces of unchanged episodes are kept, so
  no sensor data is decoded for them.
- ``checked``: what else ``check`` depends on. After a change, only the check is repeated.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np

from contact_rig import __version__
from contact_rig.errors import BagError, ChannelError
from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import cache_folder
from contact_rig.incidents import JOURNAL_FILE
from contact_rig.samples import Floats, Times
from contact_rig.taxonomy import Taxonomy, parse_taxonomy
from contact_rig.units import MILLISECOND
from contact_rig_data.campaign.facts import EpisodeFacts, episode_facts
from contact_rig_data.campaign.lineage import creation_times, origin_of, provenance_of, session_id
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.episode_edits import discard_decision_times
from contact_rig_data.labels.labels import taxonomy_of
from contact_rig_data.labels.review_files import labels_folder
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE
from contact_rig_data.session.fingerprints import bag_fingerprint, software_digest
from contact_rig_data.session.folder import OBJECTS_FOLDER

# Part of every entry's digest. Raise the last number when a summary's content changes.
_CACHE_VERSION = f"{__version__}/2"

# An episode's force is measured from its median over this first stretch, which takes out the
# sensor's bias. Chosen by judgement.
_FORCE_ZERO_NS = 100 * MILLISECOND
# The quantile that serves as the peak force, so that a lone spike does not. Chosen by judgement.
_PEAK_QUANTILE = 0.99

PeakForces = Mapping[tuple[int, int], float | None]
"""The peak force in newtons for each episode's start and end. It is None without samples."""


@dataclass(frozen=True)
class SessionSummary:
    """What a campaign needs to know of a session or a bag. The fields are the cache's keys.

    Attributes:
        id: Its ``session_id``.
        extent: The bag's message count, and its first and last receive time in nanoseconds.
        truncated: Whether the bag was cut short.
        origin: As ``origin_of`` gives it.
        purpose: ``production``, or what else the session was recorded for.
        operator: The session's operator.
        consent: The session's reference to that operator's consent.
        licence: The rig's ``capture.licence``.
        taxonomy_json: Its taxonomy. Empty if it has none, and its episodes need none.
        objects: The objects whose pose or contacts it records.
        kinds: The kinds of its channels.
        channels: The names of its channels.
        created: Its ``creation_times``.
        decided_ns: By episode index, when a reviewer last discarded or restored the episode.
        episodes: All of its episodes, with reviewed labels and peak forces.
        warnings: What went wrong in reading it. They hold no path, because it may be moved.
    """

    id: str
    extent: list[int]
    truncated: bool
    origin: str
    purpose: str
    operator: str
    consent: str
    licence: str
    taxonomy_json: str
    objects: list[str]
    kinds: list[str]
    channels: list[str]
    created: list[str]
    decided_ns: dict[int, int]
    episodes: list[EpisodeFacts]
    warnings: list[str]

    @property
    def first_received_ns(self) -> int:
        """When the bag's first message was received."""
        return self.extent[1]

    @property
    def taxonomy(self) -> Taxonomy | None:
        """The taxonomy that its labels come from, if any."""
        return _parsed_taxonomy(self.taxonomy_json) if self.taxonomy_json else None

    @property
    def reusable_peaks(self) -> PeakForces:
        """The peak forces, which hold while the bag and the rig stay the same.

        There are none if it has warnings, since only reading the bag again would repeat those.
        """
        if self.warnings:
            return {}
        return {episode.span: episode.force_n for episode in self.episodes}


@lru_cache(maxsize=64)
def _parsed_taxonomy(text: str) -> Taxonomy:
    return parse_taxonomy(text)


def _summarise(path: Path, known_peaks: PeakForces) -> SessionSummary:
    """Read a session. Its sensor data is read only for episodes that ``known_peaks`` lacks."""
    recording = Recording(path)
    reader = recording.reader
    rig = recording.rig
    session = session_id(recording)
    labels = read_labels(recording)
    provenance = provenance_of(recording)
    episodes = episode_facts(recording, labels.episodes, session)

    warnings = [reader.shortfall] if reader.truncated else []
    peaks = dict(known_peaks)
    new_spans = [episode.span for episode in episodes if episode.span not in peaks]
    try:
        peaks.update(zip(new_spans, _peak_forces_n(recording, new_spans), strict=True))
    except ChannelError as error:
        warnings.append(f"Its forces are unknown. {error}")

    taxonomy_json = ""
    has_taxonomy = recording.session and recording.session.taxonomy
    if has_taxonomy or any(episode.object for episode in episodes):
        taxonomy_json = json.dumps(asdict(taxonomy_of(recording)), ensure_ascii=False)
    object_channels = rig.where(lambda spec: spec.takes_key("object"))
    tracked_objects = {rig.object_of(name) for name in object_channels}

    return SessionSummary(
        id=session,
        extent=[reader.count, *(reader.span or (0, 0))],
        truncated=reader.truncated,
        origin=origin_of(recording),
        purpose=provenance.purpose if provenance else "production",
        operator=provenance.operator if provenance else "",
        consent=provenance.consent if provenance else "",
        licence=rig.capture.licence,
        taxonomy_json=taxonomy_json,
        objects=sorted(tracked_objects & rig.objects.keys()),
        kinds=sorted({channel.kind for channel in rig.channels.values()}),
        channels=list(rig.channels),
        created=creation_times(provenance),
        decided_ns=discard_decision_times(labels.decisions),
        episodes=[replace(episode, force_n=peaks.get(episode.span)) for episode in episodes],
        warnings=[text.replace(str(path), "The bag") for text in warnings],
    )


def _peak_forces_n(recording: Recording, spans: Sequence[tuple[int, int]]) -> list[float | None]:
    """Return the largest peak of any wrench channel in each span; None if it has no samples.

    A peak is a high quantile of ``|F - F0|``, where ``F0`` is the force at the span's start.
    """
    if not spans:
        return []
    peaks_by_span: list[list[float]] = [[] for _ in spans]
    for time_ns, force_n in _read_forces(recording):
        for peaks_n, span in zip(peaks_by_span, spans, strict=True):
            first, end = np.searchsorted(time_ns, span)
            if end <= first:
                continue
            zero_end = min(end, np.searchsorted(time_ns, time_ns[first] + _FORCE_ZERO_NS))
            change_n = force_n[first:end] - np.median(force_n[first:zero_end], axis=0)
            peaks_n.append(float(np.quantile(np.linalg.norm(change_n, axis=1), _PEAK_QUANTILE)))
    return [max(peaks_n, default=None) for peaks_n in peaks_by_span]


def _read_forces(recording: Recording) -> list[tuple[Times, Floats]]:
    """Return the (N,) sorted times and the (N, 3) finite forces of each wrench channel."""
    names = list(recording.rig.of_kind("wrench"))
    if not names:
        return []
    time_blocks: dict[str, list[Times]] = {}
    force_blocks: dict[str, list[Floats]] = {}
    for name, samples in recording.blocks(names):
        force_n = samples.field("force")
        is_finite = np.isfinite(force_n).all(axis=1)
        time_blocks.setdefault(name, []).append(samples.time_ns[is_finite])
        force_blocks.setdefault(name, []).append(force_n[is_finite])
    channels = []
    for name in time_blocks:
        time_ns = np.concatenate(time_blocks[name])
        order = np.argsort(time_ns)
        channels.append((time_ns[order], np.concatenate(force_blocks[name])[order]))
    return channels


class _SummaryCacheEntry(msgspec.Struct, omit_defaults=True):
    """One file of the cache. The module's docstring explains the three digests.

    Attributes:
        faults: As ``SummaryCache.faults`` gives them. None until the session has been checked.
    """

    bag: str
    labels: str
    summary: SessionSummary
    checked: str | None = None
    faults: dict[int, list[str]] | None = None


class SummaryCache:
    """Gives the summaries of sessions and the faults of their episodes, from the cache if it can.

    A cache that is damaged or cannot be written costs only time.

    Attributes:
        summarised: How many sessions had to be read, because their summary was not current.
        write_warning: Why the cache could not be written; empty if it could.
    """

    def __init__(self) -> None:
        self.summarised = 0
        self.write_warning = ""
        self._entries: dict[Path, _SummaryCacheEntry] = {}

    def summary(self, path: Path) -> SessionSummary:
        """Return the summary of a session or a bag.

        Raises:
            ContactRigError: It cannot be read.
        """
        # The digests are taken before the reading, so that a change during it is seen next time.
        try:
            bag_digest = _bag_digest(path)
            labels_digest = _digest(_names_and_contents(labels_folder(path)))
        except (OSError, RuntimeError) as error:  # A RuntimeError is a link to itself.
            raise BagError(f"Cannot read {path}: {error}.") from error

        known_peaks: PeakForces = {}
        stored = _load_entry(path)
        if stored and stored.bag == bag_digest:
            if stored.labels == labels_digest:
                self._entries[path] = stored
                return stored.summary
            known_peaks = stored.summary.reusable_peaks
        summary = _summarise(path, known_peaks)
        self.summarised += 1
        self._entries[path] = _SummaryCacheEntry(bag_digest, labels_digest, summary)
        self._store(path)
        return summary

    def faults(self, path: Path, on_check: Callable[[], None]) -> dict[int, list[str]]:
        """Return the errors of each episode that fails ``check``, by the episode's index.

        Args:
            path: A session whose ``summary`` has been asked for. The errors are kept with it.
            on_check: Is called if the session has to be checked, which takes a while.

        Returns:
            Sorted texts such as ``frozen on wrist``.

        Raises:
            ContactRigError: The session cannot be checked.
        """
        entry = self._entries[path]
        check_digest = _check_digest(path)
        if entry.faults is None or entry.checked != check_digest:
            entry.faults = _find_faults(path, entry.summary.episodes, on_check)
            entry.checked = check_digest
            self._store(path)
        return entry.faults

    def _store(self, path: Path) -> None:
        text = json.dumps(msgspec.to_builtins(self._entries[path]))
        try:
            cache_folder("summaries").mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_text(_entry_file(path), text)
        except (OSError, RuntimeError) as error:  # A RuntimeError is a user without a home.
            self.write_warning = f"Summaries cannot be cached ({error}). Set XDG_CACHE_HOME."


def _find_faults(
    path: Path, episodes: Iterable[EpisodeFacts], on_check: Callable[[], None]
) -> dict[int, list[str]]:
    # Deferred, because it is slow to import and a run from the cache does not need it.
    from contact_rig_data.checks.judgement import judgement_of

    judgement = judgement_of(Recording(path), on_check)
    faults = {}
    for episode in episodes:
        texts = {
            f"{error.code} on {error.channel}" if error.channel else error.code
            for error in judgement.errors(episode.index)
        }
        if texts:
            faults[episode.index] = sorted(texts)
    return faults


def _entry_file(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    return cache_folder("summaries") / f"{name}.json"


def _load_entry(path: Path) -> _SummaryCacheEntry | None:
    """Return the cache's entry for a session; None if it is missing or damaged."""
    try:
        content = json.loads(_entry_file(path).read_bytes())
        # JSON has turned the episode indices that are keys into strings.
        return msgspec.convert(content, _SummaryCacheEntry, str_keys=True)
    except (OSError, RuntimeError, ValueError, msgspec.ValidationError):
        return None


def _bag_digest(path: Path) -> str:
    """Return a digest of the bag's fingerprint, the session's description and this release."""
    session_file = path / SESSION_FILE
    description = session_file.read_bytes() if session_file.is_file() else b""
    return _digest([_CACHE_VERSION.encode(), description, bag_fingerprint(path).encode()])


def _check_digest(path: Path) -> str:
    """Return a digest of the journal, the meshes and the software, on which a check depends too."""
    files = [path / JOURNAL_FILE, *sorted((path / OBJECTS_FOLDER).glob("*"))]
    change_times = [(file.name, file.stat().st_ctime_ns) for file in files if file.is_file()]
    return _digest([software_digest().encode(), repr(change_times).encode()])


def _names_and_contents(folder: Path) -> Iterator[bytes]:
    """Yield the name and then the content of each file in a folder, if that exists."""
    if not folder.is_dir():
        return
    for file in sorted(folder.iterdir()):
        if file.is_file():
            yield os.fsencode(file.name)
            yield file.read_bytes()


def _digest(parts: Iterable[bytes]) -> str:
    # Each part is hashed by itself, so that moving a boundary between parts changes the result.
    part_digests = b"".join(hashlib.sha256(part).digest() for part in parts)
    return hashlib.sha256(part_digests).hexdigest()
