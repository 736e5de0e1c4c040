"""The column that holds a label's end, under the names that people give it."""

import pytest

from contact_rig.errors import ConfigError
from contact_rig_data.labels.csv_file import read_csv


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time_s,end", "1.5,2.5"),
        ("time_ms,End Time", "1500,2500"),
        ("time_s,stop (ms)", "1.5,2500"),
    ],
)
def test_an_end_without_a_unit_has_that_of_the_time(tmp_path, header, row):
    (file := tmp_path / "labels.csv").write_text(f"kind,{header}\nslip,{row}\n")
    (slip,) = read_csv(file)[""].events
    assert (slip.time_ns, slip.end_ns) == (1_500_000_000, 2_500_000_000)


@pytest.mark.parametrize("name", ["end_frame", "duration_s"])
def test_an_end_that_cannot_be_read_is_not_ignored(tmp_path, name):
    (file := tmp_path / "labels.csv").write_text(f"kind,time_s,{name}\nslip,1.5,2\n")
    with pytest.raises(ConfigError, match=f"'{name}' .* called end_s"):
        read_csv(file)
