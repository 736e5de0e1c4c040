"""From what was named on the command line to the sets of labels that are about each recording.

Each recording becomes one ``Comparison``, and copies of a recording count as one. The sets in
files of labels then join the comparison of the recording that they are about, which they may tell
by its name, by its start, or not at all.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from contact_rig.errors import choices
from contact_rig.rig import Rig
from contact_rig_data.labels import Labels, ReviewError, read_labels
from contact_rig_data.labels.csv_file import read_csv
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.label_import import is_studio_file, recording_names
from contact_rig_data.labels.label_sets import LabelSet, label_set
from contact_rig_data.labels.labels import RESERVED_NAMES
from contact_rig_data.labels.studio_tasks import PREDICTIONS, read_tasks
from contact_rig_data.recording import Recording

_BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")


@dataclass
class Comparison:
    """The sets of labels that are about one recording.

    Attributes:
        name: The recording's name, or empty if nothing gives it one.
        recording: The recording, or None if only files of labels were named.
        labels: All of the recording's labels, or None with it.
        start_ns: Its start on the rig's clock, if that is known.
        sets: One for each party.
    """

    name: str = ""
    recording: Recording | None = None
    labels: Labels | None = None
    start_ns: int | None = None
    sets: list[LabelSet] = field(default_factory=list)

    def add(self, found: LabelSet) -> None:
        """Add a party's set. If its name is taken it gets a number, as in ``op_07 (2)``."""
        taken = {other.name for other in self.sets}
        name = found.name
        number = 1
        while name in taken:
            number += 1
            name = f"{found.name} ({number})"
        self.sets.append(replace(found, name=name))


class _NamedSource(NamedTuple):
    """One argument: a file of labels or a bag. ``set_name`` is what follows ``BAG:``, or empty."""

    path: Path
    set_name: str


class _SetInFile(NamedTuple):
    """A set of labels in a file, with what the file says of its recording: perhaps nothing."""

    recording_name: str
    start_ns: int | None
    labels: LabelSet


def gather(
    sources: Sequence[str],
    of: Sequence[str] = (),
    folder: Path | None = None,
    rig: Rig | None = None,
) -> list[Comparison]:
    """Read the sets of labels to compare, and return them recording by recording.

    Args:
        sources: Each is a CSV file, a JSON export of Label Studio, a bag, or ``BAG:NAME`` for one
            set of a bag.
        of: The names of the sets that a bag gives. By default it gives its reviewers', and also
            its marks and proposals if there would otherwise be nothing to compare.
        folder: Holds the review files of the one bag, if they are not in their usual place.
        rig: The rig to read the bags with, in place of their own.

    Raises:
        ReviewError: A source or a set does not exist, or no recording has two sets.
    """
    named = [_parse_source(source) for source in sources]
    bags = [source for source in named if _is_bag(source.path)]
    files = [source.path for source in named if not _is_bag(source.path)]
    comparisons = _compare_bags(bags, of, folder, rig)
    _add_files(comparisons, files)

    sets_were_chosen = bool(of) or any(source.set_name for source in named)
    if not sets_were_chosen and not _any_has_two_sets(comparisons):
        for comparison in comparisons:
            _add_marks_and_proposals(comparison)
    if not _any_has_two_sets(comparisons):
        found = "; ".join(_describe_sets(comparison) for comparison in comparisons)
        raise ReviewError(f"Agreement needs two sets of labels about one recording. Found {found}.")
    return comparisons


def _parse_source(source: str) -> _NamedSource:
    """Split ``BAG:NAME``. Both parts may hold colons, so the longest path that exists is taken."""
    colons = [index for index, character in enumerate(source) if character == ":"]
    for length in (len(source), *reversed(colons)):
        path = Path(source[:length])
        try:
            exists = length > 0 and path.exists()
        except OSError as error:
            raise ReviewError(f"Cannot read {source}: {error.strerror}.") from error
        if not exists:
            continue
        if length == len(source) or _is_bag(path):
            return _NamedSource(path, source[length + 1 :])
        break  # Only a bag has sets to choose from.
    raise ReviewError(f"{source} does not exist.")


def _is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _BAG_SUFFIXES


def _compare_bags(
    sources: Sequence[_NamedSource], of: Sequence[str], folder: Path | None, rig: Rig | None
) -> list[Comparison]:
    """Return a comparison for each distinct recording, with the sets that its copies give."""
    distinct_paths = {source.path.resolve(): source.path for source in sources}
    opened: dict[Path, tuple[Recording, Labels]] = {}
    for resolved, path in distinct_paths.items():
        recording = Recording(path, rig)
        opened[resolved] = (recording, read_labels(recording, folder))
    if folder and len(opened) != 1:
        raise ReviewError("--labels is the folder of one recording, so name exactly one.")
    _check_set_names(of, [labels for _, labels in opened.values()])

    # Copies of a recording are known by having the same times and the same number of messages.
    comparisons: dict[object, Comparison] = {}
    for source in sources:
        recording, labels = opened[source.path.resolve()]
        identity = (recording.reader.span, recording.reader.count)
        if identity not in comparisons:
            name = recording_names(recording)[0]
            comparisons[identity] = Comparison(name, recording, labels, start_of(recording))
        comparison = comparisons[identity]
        if source.set_name:
            comparison.add(label_set(recording, labels, source.set_name))
            continue
        for set_name in _default_set_names(labels, of):
            found = label_set(recording, labels, set_name)
            # A review that was copied with its session is no second opinion.
            if found not in comparison.sets:
                comparison.add(found)
    return list(comparisons.values())


def _check_set_names(names: Sequence[str], all_labels: Sequence[Labels]) -> None:
    """Raise ``ReviewError`` for the name of a set that none of the recordings has."""
    valid = set(RESERVED_NAMES)
    for labels in all_labels:
        valid.update(labels.reviewers)
    for name in names:
        if name not in valid:
            hint = choices(name, sorted(valid))
            raise ReviewError(f"No recording has labels by '{name}'. {hint}")


def _default_set_names(labels: Labels, of: Sequence[str]) -> list[str]:
    """Return the sets that a bag gives: those of ``of`` that it has, or else its reviewers'.

    Someone who has only settled disagreements, or discarded episodes, has given no labels.
    """
    if of:
        return [name for name in of if name in RESERVED_NAMES or name in labels.reviewers]
    labelling = [each for each in labels.decisions if not each.settles and not each.discards]
    return sorted({decision.by for decision in labelling})


def _add_marks_and_proposals(comparison: Comparison) -> None:
    """Add those of a recording's marks and proposals that have any event."""
    if comparison.recording and comparison.labels:
        for name in ("marked", "proposed"):
            found = label_set(comparison.recording, comparison.labels, name)
            if found.events:
                comparison.sets.append(found)


def _any_has_two_sets(comparisons: Sequence[Comparison]) -> bool:
    return any(len(comparison.sets) > 1 for comparison in comparisons)


def _describe_sets(comparison: Comparison) -> str:
    parties = ", ".join(party.name for party in comparison.sets)
    return f"{comparison.name or 'a recording'}: {parties or 'none'}"


def _add_files(comparisons: list[Comparison], paths: Sequence[Path]) -> None:
    """Add each set in the files to its recording's comparison, or to a new one, in place."""
    files = [_read_sets(path) for path in paths]
    one_recording = len(comparisons) <= 1 and _name_at_most_one_recording(files)
    ambiguous_names = _names_given_twice(files)

    empty_sets = []
    for path, entries in zip(paths, files, strict=True):
        for entry in entries:
            labels = entry.labels
            if labels.name in ambiguous_names:
                labels = replace(labels, name=f"{path}{labels.name.removeprefix(path.stem)}")
            if one_recording or entry.recording_name or entry.start_ns is not None:
                _comparison_for(entry, comparisons, one_recording).add(labels)
            elif not labels.times():
                empty_sets.append(labels)
            else:
                raise ReviewError(
                    f"With several recordings, each row of {path} must name its 'recording'."
                )

    for comparison in comparisons:
        # A file without rows says of every recording that it has no events.
        for labels in empty_sets:
            comparison.add(labels)
        if comparison.start_ns is not None:
            comparison.sets = [each.on_rig_clock(comparison.start_ns) for each in comparison.sets]


def _read_sets(path: Path) -> list[_SetInFile]:
    """Return the sets in a file. An annotator's is named ``FILE:ANNOTATOR``."""
    if not is_studio_file(path):
        return [_SetInFile(name, each.origin_ns, each) for name, each in read_csv(path).items()]
    return [
        _SetInFile(name, start_ns, replace(labels, name=f"{path.stem}:{annotator}"))
        for (name, start_ns), annotators in read_tasks(path).items()
        for annotator, labels in annotators.items()
        if annotator != PREDICTIONS
    ]


def _name_at_most_one_recording(files: Sequence[Sequence[_SetInFile]]) -> bool:
    """Return whether all the files' sets can be about the same recording, going by its name."""
    all_names = set()
    for entries in files:
        names = {entry.recording_name for entry in entries}
        if len(names) > 1:
            return False
        all_names |= names
    return len(all_names - {""}) <= 1


def _names_given_twice(files: Sequence[Sequence[_SetInFile]]) -> set[str]:
    """Return the names that two sets about one recording share, as ``a/x.csv`` and ``b/x.csv`` do.

    Such sets are named by their file's whole path, so that each stays one party in all recordings.
    """
    counts = Counter(
        (entry.recording_name, entry.labels.name) for entries in files for entry in entries
    )
    return {set_name for (_, set_name), count in counts.items() if count > 1}


def _comparison_for(
    entry: _SetInFile, comparisons: list[Comparison], one_recording: bool
) -> Comparison:
    """Return the comparison that a set in a file belongs to. If there is none, one is appended."""
    for comparison in comparisons:
        if _is_about(entry, comparison, one_recording):
            if comparison.start_ns is None:
                comparison.start_ns = entry.start_ns
            return comparison
    comparisons.append(Comparison(entry.recording_name, start_ns=entry.start_ns))
    return comparisons[-1]


def _is_about(entry: _SetInFile, comparison: Comparison, one_recording: bool) -> bool:
    """Return whether a set in a file is about the recording of a comparison.

    Args:
        entry: The set.
        comparison: The comparison.
        one_recording: Whether nothing that was named suggests more than one recording.
    """
    both_have_starts = entry.start_ns is not None and comparison.start_ns is not None
    if both_have_starts and entry.start_ns != comparison.start_ns:
        return False
    names = recording_names(comparison.recording) if comparison.recording else [comparison.name]
    if entry.recording_name in names:
        return True
    if entry.recording_name and comparison.name:
        # The names differ. The recording may have been renamed since the labels were exported.
        return one_recording and entry.start_ns is not None
    return one_recording or both_have_starts
