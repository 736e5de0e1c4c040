"""Which files make up a bag, in which order, and what its ``metadata.yaml`` promises.

A recorder writes ``metadata.yaml`` last, so after a crash it is absent or out of date. The files
are therefore found by their names, and the metadata only chooses among them.

The name of a split holds its number, in one of three forms. Each date is when that split was begun.

- ``run_3.mcap``, from rosbag2.
- ``3_run_2025_10_09-08_54_35.mcap``, from newer releases of rosbag2.
- ``run_2017-12-29-01-43-23_3.bag``, from ROS 1.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, ScalarEvent

from contact_rig.errors import BagError
from contact_rig_data.bags.limits import MAX_METADATA_BYTES

SUFFIXES = (".mcap", ".db3", ".bag")
METADATA_FILE = "metadata.yaml"

_NUMBER = r"(?P<number>\d{1,9})"
_ROS2_DATE = r"\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d"
_ROS1_DATE = r"\d{4}(?:-\d\d){5}"
# The forms of a split's name, in the order in which they are tried.
_SPLIT_PATTERNS = (
    rf"{_NUMBER}_(?:.*_)?(?P<date>{_ROS2_DATE})\.(?:mcap|db3)",
    rf".*(?P<date>{_ROS1_DATE})_{_NUMBER}\.bag",
    # The seconds of a date at the end of a name are not a split's number.
    rf".*_{_NUMBER}(?<!{_ROS2_DATE})\.(?:mcap|db3|bag)",
)

# The keys of the metadata that are read, and how deep they lie. They are in the mapping under the
# file's only key, ``rosbag2_bagfile_information``.
_COUNT_KEY = "message_count"
_FILES_KEY = "relative_file_paths"
_KEY_DEPTH = 2
# Metadata that is nested deeper than this is ignored. Chosen by judgement.
_MAX_YAML_DEPTH = 16
# Parsing stops after this many scalars and brackets, which bounds its time. Chosen by judgement.
_MAX_YAML_EVENTS = 20_000
# The two long lists, as rosbag2 lays them out. They are most of the file, and slow to parse.
_LONG_LISTS = r"(?m)^  (?:topics_with_message_count|files):\n(?:  [ -].*\n)+"


@dataclass(frozen=True)
class BagListing:
    """The files of one bag.

    Attributes:
        files: Its splits, in order.
        promised_count: How many messages its metadata gives; 0 if it has none.
        missing: For each hole in the numbering of the splits, the name of the first that is absent.
    """

    files: list[Path]
    promised_count: int
    missing: list[str]


def storage_suffix(file: Path) -> str:
    """Return the suffix that tells a file's format, such as ``.mcap``, even if it is compressed."""
    return Path(file.name.removesuffix(".zstd")).suffix.lower()


def list_bag(path: Path) -> BagListing:
    """List the files of a bag folder, or a single bag file.

    Only files directly in the folder are listed, whatever paths the metadata gives.

    Raises:
        BagError: There is no bag, or there are several and the metadata does not choose one.
    """
    if not path.exists():
        raise BagError(f"{path} does not exist.")
    candidates = _find_bag_files(path)
    if not candidates:
        raise BagError(f"{path} is not a bag: expected .mcap, .db3 or .bag files.")

    promised_count, listed_names = _read_metadata(path / METADATA_FILE)
    files = _select_listed(candidates, listed_names)
    if not files:
        files, *other_recordings = _group_by_recording(candidates)
        if other_recordings:
            names = ", ".join(sorted(file.name for file in candidates))
            raise BagError(
                f"{path} holds several bags. Give each a folder, or name one file: {names}."
            )
    missing = _missing_splits(files) if path.is_dir() else []
    return BagListing(files, promised_count, missing)


def earlier_splits(file: Path) -> list[Path]:
    """Return the splits of the same recording that lie beside ``file`` and come before it.

    A latched topic is recorded only once, so whoever reads one split alone looks for it in these.
    There are none for a folder.
    """
    own_name = _SplitName.parse(file.name)
    if not file.is_file() or own_name.number == 0:
        return []
    candidates = [
        each
        for each in _find_bag_files(file.parent)
        if _SplitName.parse(each.name).series == own_name.series
    ]
    _, listed_names = _read_metadata(file.parent / METADATA_FILE)
    for recording in (_select_listed(candidates, listed_names), *_group_by_recording(candidates)):
        if any(_SplitName.parse(each.name) == own_name for each in recording):
            return [each for each in recording if _split_number(each) < own_name.number]
    return []


@dataclass(frozen=True, order=True)
class _SplitName:
    """A file's name, taken apart. Names sort by series, then by date, then by number.

    Attributes:
        series: What the names of one recording's splits share. It has ``/`` in place of the number
            and ``*`` in place of the date.
        date: As text that sorts by time; empty if the name has none.
        number: From 0. A file that is no split has 0.
    """

    series: str
    date: str = ""
    number: int = 0

    @classmethod
    def parse(cls, name: str) -> "_SplitName":
        """Take a file's name apart. The result is the same if the file is compressed."""
        name = name.removesuffix(".zstd")
        for pattern in _SPLIT_PATTERNS:
            if match := re.fullmatch(pattern, name, re.IGNORECASE):
                series = name[: match.start("number")] + "/" + name[match.end("number") :]
                date = match.groupdict().get("date", "")
                if date:
                    series = series.replace(date, "*")
                return cls(series, date, int(match["number"]))
        return cls(name)

    def next_name(self) -> str:
        """Return the name of the following split, with ``*`` in place of a date."""
        return self.series.replace("/", str(self.number + 1))


def _split_number(file: Path) -> int:
    return _SplitName.parse(file.name).number


def _find_bag_files(path: Path) -> list[Path]:
    """Return the bag files in a folder, or ``path`` itself if it is one, in no set order."""
    entries = path.iterdir() if path.is_dir() else [path]
    present = {entry for entry in entries if entry.is_file()}
    files = []
    for file in present:
        # A recorder removes the plain file only once its compressed copy is complete.
        has_plain_original = file.with_suffix("") in present
        # macOS puts such a file beside each file that it copies to another file system.
        is_macos_companion = file.name.startswith("._") and file != path
        if storage_suffix(file) in SUFFIXES and not has_plain_original and not is_macos_companion:
            files.append(file)
    return files


def _group_by_recording(files: Iterable[Path]) -> list[list[Path]]:
    """Return the splits of each recording, in order.

    Dated splits of different recordings may share a series, as all with the default name do. In
    order of date, a number that does not rise then begins another recording.
    """
    recordings: list[list[Path]] = []
    previous = None
    for name, file in sorted((_SplitName.parse(file.name), file) for file in files):
        if previous and previous.series == name.series and previous.number < name.number:
            recordings[-1].append(file)
        else:
            recordings.append([file])
        previous = name
    return recordings


def _select_listed(files: list[Path], listed_names: set[str]) -> list[Path]:
    """Return the files that the metadata lists, and the splits begun after it was written."""
    listed = {_SplitName.parse(name) for name in listed_names}
    listed_numbers = {(name.series, name.number) for name in listed}
    selected = []
    for recording in _group_by_recording(files):
        names = {file: _SplitName.parse(file.name) for file in recording}
        # The metadata is about this recording if it lists one of its splits. Without dates a series
        # is one recording, so it is enough that the first split is listed, even if that is gone.
        is_described = any(
            name in listed or (not name.date and (name.series, 0) in listed_numbers)
            for name in names.values()
        )
        for file, name in names.items():
            is_new_split = is_described and (name.series, name.number) not in listed_numbers
            if name in listed or is_new_split:
                selected.append(file)
    return sorted(selected, key=lambda file: (_split_number(file), file.name))


def _missing_splits(files: list[Path]) -> list[str]:
    """Return the name of the first absent split of each hole in the numbering."""
    names = [_SplitName.parse(file.name) for file in files]
    return [name.next_name() for name, later in pairwise(names) if later.number > name.number + 1]


def _read_metadata(path: Path) -> tuple[int, set[str]]:
    """Return the message count and the file names; 0 and none if the file cannot be used."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_METADATA_BYTES:
            return 0, set()
        scalars = _collect_scalars(path.read_text("utf-8-sig"))
    except (OSError, YAMLError, ValueError, AssertionError):
        return 0, set()
    count_text = "".join(scalars.get(_COUNT_KEY, ()))
    count = int(count_text) if re.fullmatch(r"[0-9]{1,19}", count_text) else 0
    names = {Path(name).name for name in scalars.get(_FILES_KEY, ())}
    return count, names


def _collect_scalars(text: str) -> dict[str, list[str]]:
    """Return the scalars under each of the two wanted keys of the metadata.

    It follows the parser's events and builds no objects, so YAML's aliases and tags do nothing.
    """
    events = YAML(typ="safe", pure=True).parse(re.sub(_LONG_LISTS, "", text))
    scalars: dict[str, list[str]] = {}
    depth = 0
    key = None  # The key whose value is being read, or None if a key comes next.
    for event in islice(events, _MAX_YAML_EVENTS):
        if isinstance(event, CollectionStartEvent):
            depth += 1
            if depth > _MAX_YAML_DEPTH:
                return {}
        elif isinstance(event, CollectionEndEvent):
            depth -= 1
        elif isinstance(event, ScalarEvent):
            if depth == _KEY_DEPTH and key is None:
                key = event.value
                continue
            if key in (_COUNT_KEY, _FILES_KEY):
                scalars.setdefault(key, []).append(event.value)
        if depth <= _KEY_DEPTH:  # The value is complete.
            key = None
    return scalars
