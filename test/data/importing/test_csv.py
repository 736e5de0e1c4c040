import numpy as np
import pytest

from contact_rig.errors import ConfigError
from contact_rig_data.importing.times import ORIGIN_NS

PLAIN = "time_s,a,b\n0.00,1.5,-2\n0.01,1234.25,3e-2\n0.02,0.125,4\n"
HEAD, BODY = PLAIN.split("\n", 1)
EUROPEAN = PLAIN.replace(",", ";").replace(".", ",")
FORMS = {
    "plain": PLAIN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces and decimal commas": EUROPEAN.replace(";", "   "),
    "thousands": EUROPEAN.replace("1234", "1.234"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "bars": PLAIN.replace(",", " | "),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "titles": "Trial 7, 2024\nRate,100,\n\n" + PLAIN,
    "units row": "time,a,b\n[s],[rad],[rad]\n" + BODY,
    "numpy header": "# by a script\n# time_s a b\n" + BODY.replace(",", " "),
    "pandas index": ",time_s,a,b\n0,0.00,1.5,-2\n1,0.01,1234.25,3e-2\n2,0.02,0.125,4\n",
    "blank rows": PLAIN.replace("\n", "\n\n,,\n"),
    "repeated header": PLAIN.replace("0.02,", f"{HEAD}\n0.02,"),
    "notes": 'time_s,a,b,note\n0.00,1.5,-2,"x,\ny"\n0.01,1234.25,3e-2,go on\n0.02,0.125,4,ok',
    "CR": PLAIN.replace("\n", "\r"),
    "BOM and CRLF": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "UTF-16 without BOM": PLAIN.encode("utf-16-le"),
    "Windows-1252": ("Prüfung\n" + PLAIN).encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_samples(load, form):
    samples = load(FORMS[form])
    assert samples.columns == ("position.a", "position.b")
    assert samples.values.tolist() == [[1.5, -2], [1234.25, 0.03], [0.125, 4]]
    assert (samples.stamp_ns - ORIGIN_NS).tolist() == [0, 10_000_000, 20_000_000]


def test_no_header_and_no_time_column(load):
    samples = load("0.5,2\n,3\n1.5,NaN\n", "joints", "rate=3", "start=-1")
    np.testing.assert_array_equal(samples.values, [[0.5, 2], [np.nan, 3], [1.5, np.nan]])
    assert (samples.stamp_ns - ORIGIN_NS + 10**9).tolist() == [0, 333_333_333, 666_666_667]


def test_a_single_column_with_decimal_commas(load):
    assert load("width\n0,5\n0,25\n", "gripper", "rate=10").values.tolist() == [[0.5], [0.25]]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("time", "1709287200.123456789", "1709287200.133456789"),
        ("%time", "1709287200123456789", "1709287200133456789"),
        ("t (ms)", "1709287200123.456789", "1709287200133.456789"),
        ("stamp_\u00b5s", "1709287200123456.789", "1709287200133456.789"),
        ("date", "2024-03-01T10:00:00.123456789Z", "2024-03-01 11:30:00.133456789+01:30"),
        ("Zeit", "01.03.2024 10:00:00.123456789", "01.03.2024 10:00:00.133456789"),
    ],
)
def test_times_keep_every_nanosecond(load, name, first, second):
    samples = load(f"{name},a\n{first},1\n{second},2\n")
    assert samples.stamp_ns.tolist() == [1709287200123456789, 1709287200133456789]


@pytest.mark.parametrize(
    "names", ["sec,nanosec", "header.stamp.secs,header.stamp.nsecs", "t_sec,t_nsec"]
)
def test_a_stamp_may_be_in_two_columns(load, names):
    samples = load(f"{names},a\n1709287200,5,1\n1709287200,999999999,2\n1709287201,7,3\n")
    assert (samples.stamp_ns - 1709287200 * 10**9).tolist() == [5, 999_999_999, 1_000_000_007]
    assert samples.columns == ("position.a",)


def test_a_unit_is_taken_from_the_rate_or_said_aloud(load):
    assert np.diff(load("t,a\n0,1\n10,2\n", "joints", "rate=100").stamp_ns) == [10**7]
    assert np.diff(load("t,a\n0,1\n0.002,2\n").stamp_ns) == [2 * 10**6]
    assert "read as s" in load.notes


def test_rows_out_of_order_keep_their_order_and_times(load):
    samples = load("t_ms,a\n0,1\n20,2\n10,3\n30,4\n")
    assert ((samples.stamp_ns - ORIGIN_NS) // 10**6).tolist() == [0, 20, 10, 30]
    assert "earlier than the row before" in load.notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t_s;a\n0;1,234\n1;2,345\n", r":2: '1,234' may have .* decimal=comma"),
        ("t_s;a\n0;1,5\n1;2.5\n", r":3: '2.5' in column 'a' is not a number with a decimal comma"),
        ("t,a\n0,5\n1,7\n", r":2: '0' in column 't' has no unit.* Add unit=s"),
        ("t_s,a,b\n0,oops,5\n1,2,7\n2,3,9\n", r":2: 'oops' in column 'a'"),
        ("t_s,a,b\n#DIV/0!,2,5\n1,2,7\n2,3,9\n", r":2: '#DIV/0!' in column 't_s'"),
        ("t_s,a,b\n0,2,(5.0)\n1,2,(7.0)\n", r":2: '\(5.0\)' in column 'b'"),
        ("t_s,a,b\n0,2,5\n1,2,7\n2,3,9\n3,4", r":5: '3,4' has 2 cells"),
        ("t_s,a\n0,1\n,2\n2,3\n", r":3: '' in column 't_s' is not a time"),
        ("time,a\n01/02/2024 10:00:00,1\n01/02/2024 10:00:01,2\n", r":2: '01/02/2024.*like 2024-"),
        ("t_s,a\n1709287200,1\n0,2\n1709287202,3\n", r":3: '0' .* over 12 hours"),
        ("t_s,a\n1.7E+09,1\n1.7E+09,2\n1.7E+09,3\n", r"does not rise.* all their digits"),
        ("time_s,stamp_s,a\n0,5,1\n1,6,2\n", r"may each be the time.* time="),
        ("0,1,2\n5.5,6.5,7.5\n", r":1: '0,1,2' may be column names.* header=1"),
        ("a,b\n1,5\n3,4\n", r"no column is known to be the time.* rate="),
        ("0,5\n0,25\n", r":1: '0,5' may be one number or two"),
        ("t_s,a\n", r"no rows of numbers"),
        (b"PK\x03\x04\x14\x00", r"not a text file"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place_and_fix(load, content, message):
    with pytest.raises(ConfigError, match=message):
        load(content)


def test_options_settle_what_is_unclear(load):
    assert load("t_s;a\n0;1,234\n1;2,345\n", "joints", "decimal=comma").values[0, 0] == 1.234
    assert len(load("0,1,2\n5.5,6.5,7.5\n", "joints", "rate=1", "header=none")) == 2
    assert load("t_s:a\n0:5\n1:7\n", "joints", "separator=:").values.tolist() == [[5], [7]]
