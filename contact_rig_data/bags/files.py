"""Which files make up a bag, and what its ``metadata.yaml`` promises."""

import re
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, ScalarEvent

from contact_rig.errors import BagError
from contact_rig_data.bags.limits import MAX_METADATA_BYTES
from contact_rig_data.bags.splits import SplitName, recordings

SUFFIXES = (".mcap", ".db3", ".bag")
_WANTED = ("message_count", "relative_file_paths")
_MAX_DEPTH, _MAX_EVENTS = 16, 20_000


@dataclass(frozen=True)
class Listing:
    """A bag's files in order, the message count in its metadata or 0, and the splits it lacks."""

    files: list[Path]
    promised: int
    missing: list[str]


def suffix_of(file: Path) -> str:
    """The suffix that tells a file's storage format, compressed or not."""
    return Path(file.name.removesuffix(".zstd")).suffix.lower()


def list_bag(path: Path) -> Listing:
    """The files of a bag folder, or a bare file. Names in the metadata never lead out of it."""
    if not path.exists():
        raise BagError(f"{path} does not exist.")
    files = _bag_files(path)
    if not files:
        raise BagError(f"{path} is not a bag: expected .mcap, .db3 or .bag files.")
    promised, listed = _read_metadata(path / "metadata.yaml")
    own = _described(files, listed)
    if not own:
        own, *others = recordings(files)
        if others:
            names = ", ".join(sorted(file.name for file in files))
            raise BagError(
                f"{path} holds several bags. Give each a folder, or name one file: {names}."
            )
    return Listing(own, promised, _missing(own) if path.is_dir() else [])


def earlier_splits(file: Path) -> list[Path]:
    """The splits of the same bag that lie beside ``file``, and come before it."""
    if not file.is_file() or not _number(file):
        return []
    series = SplitName.of(file.name).series
    files = [each for each in _bag_files(file.parent) if SplitName.of(each.name).series == series]
    _, listed = _read_metadata(file.parent / "metadata.yaml")
    for recording in (_described(files, listed), *recordings(files)):
        if SplitName.of(file.name) in (SplitName.of(each.name) for each in recording):
            return [each for each in recording if _number(each) < _number(file)]
    return []


def _bag_files(path: Path) -> list[Path]:
    found = {file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()}
    # A file beside its own compressed copy is one that the recorder had not yet removed.
    files = [f for f in found if suffix_of(f) in SUFFIXES and f.with_suffix("") not in found]
    return [file for file in files if file == path or not file.name.startswith("._")]


def _described(files: list[Path], listed: set[str]) -> list[Path]:
    """The files that the metadata lists, with the splits that were begun after it was written."""
    names = {SplitName.of(name) for name in listed}
    places = {(name.series, name.number) for name in names}
    own = []
    for recording in recordings(files):
        splits = {file: SplitName.of(file.name) for file in recording}
        is_begun = any(
            split in names or (not split.date and (split.series, 0) in places)
            for split in splits.values()
        )
        for file, split in splits.items():
            if split in names or (is_begun and (split.series, split.number) not in places):
                own.append(file)
    return sorted(own, key=lambda file: (_number(file), file.name))


def _number(file: Path) -> int:
    return SplitName.of(file.name).number


def _missing(files: list[Path]) -> list[str]:
    """The first split of each hole in the numbering."""
    holes = [one for one, other in pairwise(files) if _number(other) > _number(one) + 1]
    return [SplitName.of(file.name).following for file in holes]


def _read_metadata(path: Path) -> tuple[int, set[str]]:
    """The message count and the file names; nothing if the file is absent or unreadable."""
    try:
        readable = path.is_file() and path.stat().st_size <= MAX_METADATA_BYTES
        values = _wanted_values(path.read_text("utf-8-sig")) if readable else {}
    except (OSError, YAMLError, ValueError, AssertionError):
        return 0, set()
    count = "".join(values.get("message_count", ()))
    names = {Path(name).name for name in values.get("relative_file_paths", ())}
    return int(count) if re.fullmatch(r"[0-9]{1,19}", count) else 0, names


def _wanted_values(text: str) -> dict[str, list[str]]:
    """The scalars under each wanted key. Nothing is built, so aliases and tags do nothing."""
    values: dict[str, list[str]] = {}
    depth, key = 0, None
    for event in islice(YAML(typ="safe", pure=True).parse(_without_lists(text)), _MAX_EVENTS):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > _MAX_DEPTH:
            return {}
        scalar = event.value if isinstance(event, ScalarEvent) else None
        if depth == 2 and key is None and scalar is not None:
            key = scalar
            continue
        if key in _WANTED and scalar is not None:
            values.setdefault(key, []).append(scalar)
        key = key if depth > 2 else None
    return values


def _without_lists(text: str) -> str:
    """Drop two lists as rosbag2 lays them out: they are most of the file, and slow to parse."""
    return re.sub(r"(?m)^  (?:topics_with_message_count|files):\n(?:  [ -].*\n)+", "", text)
