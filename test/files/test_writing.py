import errno
import os

import pytest

from contact_rig.files.atomic import replace_text
from contact_rig.files.json_lines import DamagedLineError, DamagePolicy, LogReader, LogWriter
from contact_rig.incidents import JOURNAL_FILE, add_note, read_incidents


def full_disk(_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("held", "size", "after"),
    [
        (b"", 0, b"{}\n"),
        (b"old\n", 4, b"old\n{}\n"),
        (b"old", 3, b"old\n{}\n"),
        (b"old\ntor", 4, b"old\n{}\n"),
        (b"old\ntor", None, b"old\ntor\n{}\n"),
    ],
)
def test_lines_begin_on_a_line_of_their_own(tmp_path, held, size, after):
    path = tmp_path / "log"
    path.write_bytes(held)
    with LogWriter(path) as writer:
        assert writer.append([{}], size) == len(after)
    assert path.read_bytes() == after


def test_lines_that_do_not_reach_the_disk_are_taken_back(tmp_path, monkeypatch):
    path = tmp_path / "log"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with LogWriter(path) as writer, pytest.raises(OSError, match="No space"):
        writer.append([{}])
    assert path.read_bytes() == b"old"


def test_the_policy_decides_which_damaged_lines_are_refused():
    assert LogReader(int, DamagePolicy.SKIP).read(b"1\n{\n3\n{") == [1, 3]
    assert LogReader(int, DamagePolicy.DROP_TORN).read(b"1\n{") == [1]
    for policy, data in [(DamagePolicy.DROP_TORN, b"1\n{\n"), (DamagePolicy.REFUSE, b"1\n{")]:
        with pytest.raises(DamagedLineError) as caught:
            LogReader(int, policy).read(data)
        assert caught.value.line == 2


def test_an_incident_after_a_torn_line_is_kept(tmp_path):
    (tmp_path / JOURNAL_FILE).write_bytes(b'{"node": "sy')
    add_note(tmp_path, "Recovered.")
    assert [incident.text for incident in read_incidents(tmp_path)] == ["Recovered."]


def test_no_draft_outlives_a_replacement_or_its_failure(tmp_path, monkeypatch):
    (tmp_path / "folder").mkdir()
    for text in ("first", "é"):
        replace_text(tmp_path / "file", text)
    with pytest.raises(IsADirectoryError):
        replace_text(tmp_path / "folder", "text")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        replace_text(tmp_path / "file", "lost")
    assert (tmp_path / "file").read_text("utf-8") == "é"
    assert {path.name for path in tmp_path.iterdir()} == {"file", "folder"}
