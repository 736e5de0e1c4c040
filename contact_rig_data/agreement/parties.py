"""From what was named on the command line to the sets of labels that are about one recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from contact_rig.errors import choices
from contact_rig.rig import Rig
from contact_rig_data.labels import Labels, ReviewError, read_labels
from contact_rig_data.labels.csv_file import read_csv
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.intake import is_tasks, names_of
from contact_rig_data.labels.sets import LabelSet, label_set
from contact_rig_data.labels.studio_tasks import PREDICTIONS, read_tasks
from contact_rig_data.labels.view import RESERVED
from contact_rig_data.recording import Recording

_BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")


@dataclass
class Comparison:
    """The sets of labels about one recording. The recording is None if only files were named."""

    name: str = ""
    recording: Recording | None = None
    labels: Labels | None = None
    start_ns: int | None = None
    sets: list[LabelSet] = field(default_factory=list)

    def add(self, found: LabelSet) -> None:
        """Two parties of one name are told apart by a number."""
        names, name = {other.name for other in self.sets}, found.name
        numbered = (f"{name} ({number})" for number in range(2, len(names) + 3))
        name = next(other for other in (name, *numbered) if other not in names)
        self.sets.append(replace(found, name=name))


def gather(
    sources: Sequence[str],
    of: Sequence[str] = (),
    folder: Path | None = None,
    rig: Rig | None = None,
) -> list[Comparison]:
    """A source is a file of labels, ``BAG:NAME``, or a bag, which gives the sets named in ``of``.

    Without ``of`` a bag gives its reviewers, and its marks and proposals if that is too few.
    """
    named = [_split(source) for source in sources]
    paths = {path.resolve(): path for path, _ in named if _is_bag(path)}
    bags = {key: _open(path, folder, rig) for key, path in paths.items()}
    if folder and len(bags) != 1:
        raise ReviewError("--labels is the folder of one recording, so name exactly one.")
    copies: dict[object, Comparison] = {}
    offered = {*RESERVED, *(name for _, labels in bags.values() for name in labels.reviewers)}
    for name in set(of) - offered:
        raise ReviewError(f"No recording has labels by '{name}'. {choices(name, sorted(offered))}")
    for path, name in (pair for pair in named if _is_bag(pair[0])):
        recording, labels = bags[path.resolve()]
        new = Comparison(names_of(recording)[0], recording, labels, start_of(recording))
        comparison = copies.setdefault((recording.reader.span, recording.reader.count), new)
        here = [name for name in of if name in RESERVED or name in labels.reviewers]
        labellers = sorted({decision.by for decision in labels.decisions if not decision.settles})
        for chosen in [name] if name else here if of else labellers:
            found = label_set(recording, labels, chosen)
            if name or found not in comparison.sets:  # A copied review is no second opinion.
                comparison.add(found)
    comparisons = list(copies.values())
    _add_files(comparisons, [path for path, _ in named if not _is_bag(path)])
    if not of and not any(name for _, name in named) and not _comparable(comparisons):
        for c in comparisons:
            if c.recording and c.labels:
                more = (label_set(c.recording, c.labels, name) for name in ("marked", "proposed"))
                c.sets += [one for one in more if one.events]
    if not _comparable(comparisons):
        held = "; ".join(
            f"{c.name or 'a recording'}: {', '.join(s.name for s in c.sets) or 'none'}"
            for c in comparisons
        )
        raise ReviewError(f"Agreement needs two sets of labels about one recording. Found {held}.")
    return comparisons


def _comparable(comparisons: Sequence[Comparison]) -> bool:
    return any(len(comparison.sets) > 1 for comparison in comparisons)


def _split(source: str) -> tuple[Path, str]:
    cuts = [len(source), *(i for i in reversed(range(len(source))) if source[i] == ":")]
    try:
        cut = next((cut for cut in cuts if cut and Path(source[:cut]).exists()), None)
    except OSError as error:
        raise ReviewError(f"Cannot read {source}: {error.strerror}.") from error
    if cut is None or (cut < len(source) and not _is_bag(Path(source[:cut]))):
        raise ReviewError(f"{source} does not exist.")
    return Path(source[:cut]), source[cut + 1 :]


def _is_bag(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _BAG_SUFFIXES


def _open(path: Path, folder: Path | None, rig: Rig | None) -> "tuple[Recording, Labels]":
    recording = Recording(path, rig)
    return recording, read_labels(recording, folder)


def _add_files(comparisons: list[Comparison], paths: Sequence[Path]) -> None:
    files = [(path, _read(path)) for path in paths]
    single = len(comparisons) <= 1 and len({r for _, sets in files for r, *_ in sets} - {""}) <= 1
    single &= all(len({r for r, *_ in found}) <= 1 for _, found in files)
    held = Counter((r, one.name) for _, found in files for r, _, one in found)
    shared = {name for (_, name), count in held.items() if count > 1}
    empty = []
    for path, found in files:
        for recording, start_ns, one in found:
            name = f"{path}{one.name.removeprefix(path.stem)}" if one.name in shared else one.name
            if single or recording or start_ns is not None:
                _target(comparisons, recording, start_ns, single).add(replace(one, name=name))
            elif not one.times():
                empty.append(replace(one, name=name))
            else:
                raise ReviewError(
                    f"With several recordings, each row of {path} must name its 'recording'."
                )
    for comparison, one in product(comparisons, empty):
        comparison.add(one)
    for comparison in comparisons:
        if comparison.start_ns is not None:
            comparison.sets = [one.on_rig_clock(comparison.start_ns) for one in comparison.sets]


def _target(known: list[Comparison], name: str, start_ns: int | None, single: bool) -> Comparison:
    for c in known:
        names = names_of(c.recording) if c.recording else [c.name]
        same_start = None in (start_ns, c.start_ns) or start_ns == c.start_ns
        unnamed = not (name and c.name)
        sure = name in names or (unnamed and start_ns is not None and start_ns == c.start_ns)
        if same_start and (sure or (single and (start_ns is not None or unnamed))):
            c.start_ns = start_ns if c.start_ns is None else c.start_ns
            return c
    known.append(Comparison(name, start_ns=start_ns))
    return known[-1]


def _read(path: Path) -> list[tuple[str, int | None, LabelSet]]:
    """Each set in a file, with the name and, if known, the start of its recording."""
    if not is_tasks(path):
        return [(name, found.origin_ns, found) for name, found in read_csv(path).items()]
    return [
        (name, start_ns, replace(found, name=f"{path.stem}:{annotator}"))
        for (name, start_ns), parties in read_tasks(path).items()
        for annotator, found in parties.items()
        if annotator != PREDICTIONS
    ]
