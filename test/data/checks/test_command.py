import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from contact_rig.rig import load_rig
from contact_rig.wording import at_most, beside
from contact_rig_bringup.sim import Faults, SimSettings, write_session
from contact_rig_data.checks import Finding, check
from contact_rig_data.checks.judgement import judgement_of
from contact_rig_data.checks.result import opening_sentence
from contact_rig_data.recording import Recording


def errors(result):
    return {(f.code, f.channel) for f in result.findings if f.severity == "error"}


def test_json_and_exit_status(bench, cli):
    assert cli("check", bench.write(), "--json").status == 0
    bench["scene"].sent[75] = False
    result = cli("check", bench.write(), "--json")
    assert (result.status, result.json["passed"]) == (1, False)
    (finding,) = result.json["findings"]
    assert {"severity", "code", "channel", "message", "episode", "start_ns", "end_ns"} <= {*finding}
    assert [episode["verdict"] for episode in result.json["episodes"]] == ["failed", "passed"]


def test_the_report_stands_alone_and_escapes_what_people_wrote(bench, cli):
    bench.task = bench.rig["name"] = '<script>alert("x")</script>'
    bench["pad"].freeze(2.3, 2.6)
    session = bench.write()
    bag = {file: file.read_bytes() for file in (session / "bag").iterdir()}
    result = cli("check", session)
    page = (session / "check.html").read_text("utf-8")
    assert "error [frozen] pad, episode 0" in result.out
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.count("<svg") == 5 and 'class="fault error"' in page
    assert not re.search(r'src=|href="[^#]|url\(|@import|\bnan\b', page)
    assert bag == {file: file.read_bytes() for file in (session / "bag").iterdir()}


def test_the_stored_result_of_a_check_is_read_without_scipy(bench, cli):
    session = bench.write()
    assert cli("check", session).status == 0
    code = (
        "import sys\n"
        "from contact_rig_data.checks.judgement import judgement_of\n"
        "from contact_rig_data.recording import Recording\n"
        "judgement_of(Recording(sys.argv[1]))\n"
        "sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, session], check=False).returncode == 0


def test_a_stored_result_is_as_it_was_made_and_a_damaged_one_is_made_again(
    bench, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    bench["pad"].freeze(2.3, 2.6)
    session = bench.write()
    checks = []

    def judge():
        judgement = judgement_of(Recording(session), on_check=lambda: checks.append(session))
        return judgement.findings, judgement.unusable["pad"].tolist()

    fresh = judge()
    assert judge() == fresh and len(checks) == 1
    (file,) = (tmp_path / "cache").rglob("checks/*.json")
    file.write_text(file.read_text().replace('"error"', "7"))
    assert judge() == fresh and len(checks) == 2


def test_a_bare_bag_gets_a_report_only_on_request(bench, cli, tmp_path):
    bag = bench.write() / "bag"
    assert cli("check", bag, "--json").json["report"] is None
    assert not list(tmp_path.rglob("*.html"))
    assert cli("check", bag, "--report", tmp_path / "new" / "r.html").status == 0
    assert (tmp_path / "new" / "r.html").is_file()
    refused = cli("check", bag, "--report", bag / "bag_0.mcap")
    assert refused.status == 2 and "is no report" in refused.err


def test_a_session_that_cannot_take_the_report_is_still_checked(bench, cli):
    session = bench.write()
    (session / "check.html").mkdir()
    result = cli("check", session)
    assert result.status == 0 and "--report" in result.err


def test_a_truncated_bag_spoils_only_the_running_episode(bench):
    session = bench.write()
    file = session / "bag" / "bag_0.mcap"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    result = check(Recording(session))
    found = {(f.severity, f.code, f.episode) for f in result.findings}
    assert found == {("error", "truncated", 1), ("warning", "unfinished", 1)}
    assert result.episode_verdict(0) == "passed"


def test_a_bag_with_nothing_in_it_does_not_pass(bench, cli):
    for feed in bench.feeds.values():
        feed.sent[:] = False
    result = cli("check", bench.write(), "--json")
    assert (result.status, result.json["findings"][0]["code"]) == (1, "empty")


def test_a_saved_latency_is_checked_again_in_each_session(tmp_path):
    """The rig file's latency no longer holds. Before that, all is well."""
    faults = {"left_tip": Faults(latency_ms=120)}
    run = write_session(
        tmp_path / "s", SimSettings(seed=3, episodes=1, cameras=False, faults=faults)
    )
    assert errors(check(Recording(tmp_path / "s"))) == set()
    stale = run.rig.channels | {"left_tip": replace(run.rig.channels["left_tip"], latency_ms=20)}
    result = check(Recording(tmp_path / "s", replace(run.rig, channels=stale)))
    assert errors(result) == {("misaligned", "left_tip")}
    assert result.episode_verdict(0) == "failed"


def test_sensors_without_any_noise_are_not_frozen(tmp_path, without_alignment):
    write_session(tmp_path / "s", SimSettings(seed=3, episodes=1, cameras=False, noise_scale=0))
    assert errors(check(Recording(tmp_path / "s"))) == set()


@pytest.mark.parametrize("name", ["franka_contacts", "uskin_slip", "tap_test", "ur_carry"])
def test_real_recordings_are_whole(data, name, without_alignment):
    folder = data(name)
    for bag in sorted(folder.glob("*/metadata.yaml")):
        assert errors(check(Recording(bag.parent, load_rig(folder / "rig.yaml")))) == set()


def test_it_opens_with_the_usable_episodes_and_the_next_command(bench, cli):
    bench["pad"].freeze(2.3, 2.6)
    bench["wrist"].freeze(2.3, 2.6)
    session = bench.write()
    result = cli("check", session)
    summary = cli("check", session, "--json").json["summary"]
    assert summary.startswith("1 of 2 episodes is usable; next, run: contact-rig export ")
    assert result.out.splitlines()[0] == summary
    page = (session / "check.html").read_text("utf-8")
    assert page.index("1 of 2 episodes is usable") < page.index("Findings")
    cure = "Check the device, its cable"
    assert (result.out.count(cure), page.count(cure)) == (1, 1)


def test_an_episode_that_is_discarded_later_neither_counts_nor_fails(bench, cli):
    bench["pad"].freeze(2.3, 2.6)
    session = bench.write()
    assert cli("labels", "discard", session, "--episode", 0, "--author", "ada").status == 0
    result = cli("check", session, "--json")
    assert (result.status, result.json["verdict"]) == (0, "passed")
    assert result.json["summary"].startswith("1 of 1 episode is usable (1 more discarded);")
    assert [episode["discarded"] for episode in result.json["episodes"]] == [True, False]


@pytest.mark.parametrize(
    ("codes", "ending"),
    [
        ([], "contact-rig export 'my run' --format lerobot --out dataset --rig r.yaml"),
        (["misaligned"], "--out dataset --rig r.yaml --retime"),
        (["misaligned", "command_order"], "contact-rig check 'my run' --rig RIG"),
        (["label_required"], "contact-rig review 'my run' --rig r.yaml"),
        (["frozen"], "contact-rig preflight --rig r.yaml"),
    ],
)
def test_the_next_command_suits_the_errors(codes, ending):
    findings = [Finding("error", code, "wrist", "") for code in codes]
    assert opening_sentence(Path("my run"), Path("r.yaml"), [0, 1], 0, findings).endswith(ending)


def test_every_documented_code_has_a_cure():
    docs = Path(__file__).parents[3] / "docs"
    findings = (docs / "guides" / "check.md").read_text("utf-8").partition("## Findings")[2]
    rows = re.findall(r"^\| (`.*?) \|", findings.partition("\n## ")[0], re.MULTILINE)
    codes = [code for row in rows for code in re.findall(r"`(\w+)`", row)]
    assert len(codes) > 40
    assert [code for code in codes if not Finding("error", code, None, "").cure] == []


def test_a_figure_stays_on_its_side_of_a_limit():
    assert [beside(value, 5) for value in (5.04, 4.996, 7.26)] == ["5.04", "4.996", "7.3"]
    assert [at_most(limit) for limit in (4.99, 250, 0.375)] == ["4.9", "250", "0.37"]


def test_of_a_real_force_controlled_arm_only_the_log_that_ends_early_fails(data):
    """Its quiet counts repeat, and in one trial its speed rings in step with the force."""
    folder = data("hiro_assembly")
    rig = load_rig(folder / "rig.yaml")
    found = [errors(check(Recording(folder / f"trial_0{i}", rig))) for i in (2, 3, 7)]
    assert found == [{("gap", "arm")}, set(), set()]
