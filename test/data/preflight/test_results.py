from dataclasses import asdict
from datetime import datetime, timedelta, timezone

import pytest

from contact_rig.rig import parse_rig
from contact_rig.yaml_schema import parse
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.preflight import (
    Finding,
    NoPassError,
    PreflightPass,
    Report,
    find_pass,
    last_report,
    save_report,
)
from contact_rig_data.preflight.report import known_arrivals

TEXT = "name: a/b\nchannels: {wrist: {kind: wrench, topic: /w, latency_ms: 2}}\n"
RIG, RECALIBRATED = parse_rig(TEXT), parse_rig(TEXT.replace("2", "3"))
WARNING = Finding("warning", "qos_latched", "wrist", "It is: latched.", "Do not.")


def test_a_pass_is_found_and_can_be_embedded():
    report = Report(60.0, [WARNING])
    save_report(RIG, report)
    found = find_pass(parse_rig("# Comments change nothing.\n" + TEXT))
    assert found == PreflightPass(report.time, 60.0, ("qos_latched (wrist): It is: latched.",))
    assert parse(PreflightPass, yaml_text(asdict(found)), "pass") == found
    assert last_report(RIG) == report


def test_there_is_no_pass_without_a_readable_result():
    with pytest.raises(NoPassError, match="none has been run"):
        find_pass(RIG)
    save_report(RIG, Report(60.0, [])).write_text("[1")
    with pytest.raises(NoPassError, match="cannot be read"):
        find_pass(RIG)


def test_a_failure_ends_a_pass():
    save_report(RIG, Report(60.0, []))
    save_report(RIG, Report(60.0, [Finding("error", "bias", "wrist", "", "")]))
    with pytest.raises(NoPassError, match=r"failed with bias \(wrist\)"):
        find_pass(RIG)


@pytest.mark.parametrize(("hours", "why"), [(13, r"13\.0 h old"), (-2, "in the future")])
def test_a_pass_lapses(hours, why):
    time = datetime.now(timezone.utc) - timedelta(hours=hours)
    save_report(RIG, Report(60.0, [], time=time.isoformat()))
    with pytest.raises(NoPassError, match=why):
        find_pass(RIG)


def test_a_changed_rig_needs_a_new_pass():
    save_report(RIG, Report(60.0, []))
    with pytest.raises(NoPassError, match=r"changed .* channels\.wrist\.latency_ms"):
        find_pass(RECALIBRATED)


def test_the_first_arrival_is_the_reference_until_the_latency_is_measured_again():
    for arrival_ms in (4.0, 9.0):
        save_report(RIG, Report(60.0, [], {"wrist": {"arrival_ms": arrival_ms}}))
    assert known_arrivals(RIG) == {"wrist": 4.0}
    assert known_arrivals(RECALIBRATED) == {}
