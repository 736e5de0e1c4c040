"""Bags whose splits have their number first, and a date of their own."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import zstandard
from builders import MS, T0, WRENCH, wrench, write_bag
from hostile import write_sqlite

from contact_rig.errors import BagError
from contact_rig_data.bags import Reader
from contact_rig_data.bags.files import earlier_splits, list_bag


def name_of(number, minute, suffix=".mcap"):
    return f"{number}_run_2025_10_09-08_{minute:02d}_20{suffix}"


def describe(folder, names, count):
    listed = "".join(f"    - {name}\n" for name in names)
    text = f"  message_count: {count}\n  relative_file_paths:\n{listed}"
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information:\n{text}")


@cache
def split_content(number, is_sqlite):
    """A split that holds one message, received ``number`` milliseconds after ``T0``."""
    streams = {"/wrench": (WRENCH, [(T0 + number * MS, wrench(T0 + number * MS))])}
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        if is_sqlite:
            return write_sqlite(source, streams).read_bytes()
        return next(write_bag(source, streams).glob("*.mcap")).read_bytes()


def split_bag(folder, suffix, count=12):
    folder.mkdir()
    files = [folder / name_of(number, number // 2, suffix) for number in range(count)]
    for number, file in enumerate(files):
        content = split_content(number, ".db3" in suffix)
        file.write_bytes(zstandard.compress(content) if "zstd" in suffix else content)
    return files


@pytest.mark.parametrize("has_metadata", [True, False])
@pytest.mark.parametrize("suffix", [".mcap", ".db3", ".mcap.zstd", ".db3.zstd"])
def test_splits_with_the_number_first_are_one_whole_bag(cli, tmp_path, suffix, has_metadata):
    files = split_bag(tmp_path / "run", suffix)
    if has_metadata:
        describe(tmp_path / "run", [file.name for file in files], 12)
    assert cli("recover", tmp_path / "run", "--out", tmp_path / "copy").status == 0
    for reader in (Reader(tmp_path / "run"), Reader(tmp_path / "copy")):
        assert [message.time_ns for message in reader.messages()] == [
            T0 + n * MS for n in range(12)
        ]
        assert not reader.truncated
    assert earlier_splits(files[11]) == files[:11]


def test_a_missing_split_is_named_and_an_unlisted_last_one_is_read(tmp_path):
    files = split_bag(tmp_path / "run", ".mcap", 4)
    describe(tmp_path / "run", [files[0].name], 0)
    files[1].unlink()
    reader = Reader(tmp_path / "run")
    assert reader.count == 3 and "1_run_*.mcap is missing" in reader.shortfall


def touched(folder, *names):
    for name in names:
        (folder / name).touch()
    return [folder / name for name in names]


def test_two_recordings_of_one_name_are_never_joined(tmp_path):
    first = touched(tmp_path, name_of(0, 10), name_of(1, 11))
    second = touched(tmp_path, name_of(0, 30), name_of(1, 31), name_of(2, 32))
    with pytest.raises(BagError, match="several bags"):
        list_bag(tmp_path)
    assert earlier_splits(second[2]) == second[:2]
    describe(tmp_path, [file.name for file in first], 0)
    assert list_bag(tmp_path).files == first
    assert earlier_splits(second[2]) == second[:2]


@pytest.mark.parametrize(
    "names",
    [
        (name_of(0, 10), "1_walk_2025_10_09-08_11_20.mcap"),
        (name_of(5, 10), name_of(0, 30)),
        ("run_2025_10_09-08_53_20.mcap", "run_2025_10_09-08_53_21.mcap"),
        ("1_run_0.mcap", "2_run_0.mcap"),
    ],
)
def test_files_of_different_recordings_are_refused(tmp_path, names):
    touched(tmp_path, *names)
    with pytest.raises(BagError, match="several bags"):
        list_bag(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ("run_2017-12-29-01-43-23_0.bag", "run_2017-12-29-02-43-23_1.bag"),
        ("7_run_2025_10_09-08_53_20_9.mcap", "7_run_2025_10_09-08_53_20_10.mcap"),
    ],
)
def test_other_dated_splits_are_one_bag(tmp_path, names):
    files = touched(tmp_path, *names)
    assert list_bag(tmp_path).files == files
