import os
import shutil
from pathlib import Path

import pytest
from builders import press_bag
from campaign_builders import TAXONOMY, add_marks, make_session
from PIL import Image

from contact_rig.marks import Mark
from contact_rig.session_plan import load_plan
from contact_rig_bringup.sim import SimSettings, write_session
from contact_rig_data.bags import Reader
from contact_rig_data.campaign.holdings import read_holdings
from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording

EXAMPLE = Path(__file__).parents[3] / "config" / "protocol" / "campaign.yaml"


def filled(report):
    return {(c["material"], c["geometry"]): c["episodes"] for c in report["cells"] if c["episodes"]}


def test_a_simulated_session_gives_filled_and_empty_cells(cli, tmp_path):
    write_session(tmp_path / "demo", SimSettings(episodes=2, cameras=False))
    things = [TAXONOMY.objects[e.object] for e in Recording(tmp_path / "demo").episodes()]
    report = cli("coverage", tmp_path / "demo", "--json", "--plot", tmp_path / "map.png").json
    assert len(report["cells"]) == 9 * 5
    assert filled(report) == {(thing.material, thing.geometry): 1 for thing in things}
    assert Image.open(tmp_path / "map.png").convert("L").getextrema() == (0, 255)
    assert "2 of them simulated" in cli("coverage", tmp_path).out


def test_every_axis_is_counted(cli, tmp_path):
    hard = {"task": "insert", "object": "mug", "grasp": "power", "failure": "slip", "by": "op_02"}
    make_session(tmp_path / "a", [{}, {"outcome": "failure", "by": "OP_01"}, hard])
    report = cli("coverage", tmp_path, "--json").json
    used = {axis: {k: n for k, n in own.items() if n} for axis, own in report["axes"].items()}
    assert filled(report) == {("wood", "box"): 2, ("ceramic", "irregular"): 1}
    assert used["task"] == {"pick_place": 2, "insert": 1} and report["axes"]["task"]["push"] == 0
    assert used["grasp_type"] == {"pinch": 2, "power": 1}
    assert used["outcome"] == {"success": 2, "failure": 1}
    assert (used["failure_cause"], used["recovery"]) == ({"slip": 1}, {"recovered": 1})
    assert used["operator"] == {"op_01": 2, "op_02": 1}


def test_nothing_is_silently_uncounted(cli, tmp_path):
    session = make_session(
        tmp_path / "a", [{}, {"object": ""}, {"object": "odd"}, {"discard": True}]
    )
    shutil.copytree(session, tmp_path / "backup" / "a")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "unmounted").symlink_to(tmp_path / "nowhere")
    make_session(tmp_path / "taps", [{}], purpose="calibration")
    (make_session(tmp_path / "broken", [{}]) / "session.yaml").write_text("[")
    press_bag(tmp_path / "bare", 0.1)
    result = cli("coverage", tmp_path, session, "--json")
    assert (result.status, result.json["episodes"], result.json["no_cell"]) == (0, 4, 3)
    assert {
        (Path(e["path"]).name, e["reason"], e["episodes"]) for e in result.json["left_out"]
    } == {
        ("a", "discarded", 1),
        ("a", "copy", 4),
        ("taps", "not_production", 1),
        ("broken", "unreadable", None),
        ("unmounted", "unreadable", None),
    }
    text = cli("coverage", tmp_path).out
    assert text.count("Not counted") == 4 and "3 episode(s) are in no cell" in text


def test_no_session_is_bad_input(cli, tmp_path):
    assert "does not exist" in cli("coverage", tmp_path / "absent").err
    assert "no session or bag" in cli("coverage", tmp_path).err
    (tmp_path / "junk.mcap").write_bytes(b"junk")
    result = cli("coverage", tmp_path)
    assert result.status == 2 and "No session can be read" in result.err


def test_peak_force_is_measured_from_the_episodes_own_zero(tmp_path):
    make_session(tmp_path / "a", [{"force": 4}, {"force": -25}])
    assert [e.force_n for e in read_holdings([tmp_path]).episodes] == pytest.approx([4, 25])


def test_a_heavy_handed_operator_is_flagged_once_a_second_session_confirms_it(cli, tmp_path):
    def after(day):
        for number, force in enumerate((20, 10, 10)):
            episodes = [{"force": force + i / 10} for i in range(10)]
            make_session(tmp_path / f"{day}{number}", episodes, f"op_0{number}")
        return cli("coverage", tmp_path).out

    first = after("monday")
    assert " differs" not in first and "Unconfirmed" in first and "op_00: force +96%" in first
    lines = [line for line in after("tuesday").splitlines() if " differs" in line]
    assert len(lines) == 1 and lines[0].startswith("op_00 differs: force +96%")


def test_a_second_run_opens_no_bag_and_no_run_writes_to_a_session(cli, tmp_path, monkeypatch):
    make_session(tmp_path / "a", [{}, {"object": "mug"}])
    before = {path: path.stat().st_ctime_ns for path in tmp_path.rglob("*")}
    first = cli("coverage", tmp_path, "--json").json
    monkeypatch.setattr(Reader, "__init__", lambda *_, **__: pytest.fail("a bag was opened"))
    assert cli("coverage", tmp_path, "--json").json == first | {"summarised": 0}
    assert first["summarised"] == 1
    assert before == {path: path.stat().st_ctime_ns for path in tmp_path.rglob("*")}


def test_changed_labels_are_seen_without_decoding_sensors_again(tmp_path, monkeypatch):
    session = make_session(tmp_path / "a", [{}, {}, {}])
    read_holdings([session])
    Review(Recording(session), "rev_1", propose=False).set_outcome(0, "failure")
    monkeypatch.setattr(Recording, "blocks", lambda *_: pytest.fail("sensors were decoded"))
    assert read_holdings([session]).episodes[0].outcome == "failure"
    add_marks(session, [Mark("discard", id=99, episode=2)])
    assert len(read_holdings([session]).episodes) == 2
    marks = session / "labels" / "marks.jsonl"
    times = marks.stat().st_atime_ns, marks.stat().st_mtime_ns
    marks.write_text(marks.read_text().replace("pinch", "power"))
    os.utime(marks, ns=times)
    episode = read_holdings([session]).episodes[1]
    assert (episode.grasp_type, episode.force_n) == (("power",), pytest.approx(10))


def test_a_changed_bag_is_seen_even_with_its_old_size_and_date(tmp_path):
    one, other = (make_session(tmp_path / d / "a", [{"force": n}]) for d, n in (("x", 5), ("y", 7)))
    read_holdings([one])
    (file,) = one.glob("bag/*.mcap")
    old = file.stat()
    file.write_bytes((other / "bag" / file.name).read_bytes())
    os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert file.stat().st_size == old.st_size
    assert read_holdings([one]).episodes[0].force_n == pytest.approx(7)


def test_a_damaged_or_unwritable_cache_costs_only_time(cli, tmp_path, monkeypatch):
    make_session(tmp_path / "a", [{}])
    first = cli("coverage", tmp_path, "--json").json
    (entry,) = Path(os.environ["XDG_CACHE_HOME"]).rglob("summaries/*.json")
    entry.write_text(entry.read_text()[:-40])
    assert cli("coverage", tmp_path, "--json").json == first
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry))
    result = cli("coverage", tmp_path, "--json")
    assert result.json == first and "cannot be cached" in result.err


def test_following_the_plan_closes_every_gap_with_no_episode_to_spare(cli, tmp_path):
    (tmp_path / "campaign.yaml").write_text("""
targets:
  per_cell: 0
  cells:
    - {material: wood, geometry: box, episodes: 3}
    - {material: steel, geometry: cylinder, episodes: 4}
  tasks: {insert: 3}
  task_objects: {insert: [steel_cylinder]}
  grasp_types: {power: 2}
  failure_causes: {drop: 2}
  recoveries: 1
""")
    make_session(tmp_path / "a", [{}])
    report = cli("coverage", tmp_path, "--json", "--plan", tmp_path / "next.yaml").json
    assert [gap["missing"] for gap in report["gaps"]] == [2, 4, 3, 2, 2, 1]
    plan = load_plan(tmp_path / "next.yaml", TAXONOMY)
    assert plan.total == 6 and sum(item.repeat for item in plan.items if item.recover) == 1
    assert {item.object for item in plan.items if item.task == "insert"} == {"steel_cylinder"}
    asked = [
        {"task": i.task, "object": i.object, "grasp": i.grasp or "pinch"}
        | ({"failure": i.induce} if i.induce else {})
        for i in plan.items
        for _ in range(i.repeat)
    ]
    assert "never overwritten" in cli("coverage", tmp_path, "--plan", tmp_path / "next.yaml").err
    make_session(tmp_path / "b", asked)
    done = cli("coverage", tmp_path, "--json", "--plan", tmp_path / "third.yaml").json
    assert (done["gaps"], done["plan"]) == ([], None)


def test_the_example_campaign_plans_one_session(cli, tmp_path):
    make_session(tmp_path / "a", [{}])
    result = cli("coverage", tmp_path, "--campaign", EXAMPLE, "--plan", tmp_path / "next.yaml")
    assert load_plan(tmp_path / "next.yaml", TAXONOMY).total == 40
    assert "no object to plan these cells with: wood flat" in result.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("targets: {tasks: {insrt: 3}}", "The nearest is 'insert'"),
        ("target: {}", "The nearest is 'targets'"),
        ("format: 2\nnovelty: 1", "Upgrade contact_rig"),
        ("splits: {hold_out: object, test_operators: [a]}", "one object in two splits"),
    ],
)
def test_a_bad_campaign_file_is_explained(cli, tmp_path, text, message):
    make_session(tmp_path / "a", [{}])
    (tmp_path / "campaign.yaml").write_text(text)
    result = cli("coverage", tmp_path / "a")
    assert result.status == 2 and message in result.err and "campaign.yaml" in result.err


def test_a_replay_and_a_recovered_copy_are_not_counted_again(cli, tmp_path):
    original = make_session(tmp_path / "a", [{}, {}])
    make_session(tmp_path / "replayed" / "a", [{}, {}], source="replay", command_hz=20)
    assert cli("recover", original, "--out", tmp_path / "recovered").status == 0
    report = cli("coverage", tmp_path, "--json").json
    assert report["episodes"] == 2
    assert [(e["reason"], e["detail"]) for e in report["left_out"]] == [
        ("copy", f"of {original}")
    ] * 2


def test_a_renamed_copy_of_a_bare_bag_has_the_same_labels(cli, tmp_path):
    shutil.copytree(press_bag(tmp_path / "a"), tmp_path / "b")
    (copy,) = cli("coverage", tmp_path, "--json").json["left_out"]
    assert copy["detail"] == f"of {tmp_path / 'a'}"
