import pytest

from contact_rig.errors import ConfigError
from contact_rig.files.csv_table import numbered_lines, split_rows
from contact_rig.files.text import read_text_file, read_unicode_file

TEXT = "name: a\r\nnote: Prüfung für 5 €\r\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
def test_text_is_read_and_can_be_stored_as_it_was(tmp_path, encoding):
    (tmp_path / "file").write_bytes(TEXT.encode(encoding))
    file = read_text_file(tmp_path / "file")
    assert file.text == TEXT
    assert file.encode(file.text) == TEXT.encode(encoding)


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_empty_text(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    assert read_unicode_file(tmp_path / "file").text == ""


@pytest.mark.parametrize("bad", [b"\xfc", b"\x81"])
def test_a_file_that_must_be_unicode_is_refused_at_its_first_bad_line(tmp_path, bad):
    (tmp_path / "file").write_bytes(TEXT.encode() + bad)
    with pytest.raises(ConfigError, match="file:3: this is not UTF-8 text"):
        read_unicode_file(tmp_path / "file")


def test_utf16_that_is_cut_short_is_refused_with_the_cause_and_the_cure(tmp_path):
    (tmp_path / "file").write_bytes(TEXT.encode("utf-16")[:-1])
    with pytest.raises(ConfigError, match=r"NUL characters.*Save it as UTF-8"):
        read_text_file(tmp_path / "file")


@pytest.mark.parametrize("separator", [",", " "])
def test_with_strict_quotes_a_cell_may_run_over_any_number_of_lines(separator):
    text = f'a{separator} "b' + "\nb" * 30 + f'"\nc{separator}d'
    rows = list(split_rows(numbered_lines(text), separator, strict_quotes=True))
    assert [(row.line, len(row.cells)) for row in rows] == [(1, 2), (32, 2)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_long_text_keeps_every_line_and_its_number(line_end):
    lines = ["x" * (number % 3) for number in range(100_000)]
    text = line_end.join(lines) + line_end
    assert list(numbered_lines(text)) == list(enumerate(lines, 1))
