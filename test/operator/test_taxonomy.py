"""Taxonomy and plan files."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest

from contact_rig.errors import ConfigError
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import DEFAULT_FILE, check_growth, load_taxonomy, parse_taxonomy
from contact_rig.yaml_syntax import yaml_text
from contact_rig_bringup.sim import MATERIALS, SHAPES

EXAMPLES = Path(__file__).parents[2] / "config" / "protocol"
SMALL = (EXAMPLES / "taxonomy.yaml").read_text()


@pytest.mark.parametrize("path", [None, EXAMPLES / "taxonomy.yaml"])
def test_a_taxonomy_survives_being_embedded(path):
    taxonomy = load_taxonomy(path)
    again = parse_taxonomy(yaml_text(asdict(taxonomy)))
    assert again == taxonomy
    check_growth(taxonomy, again)


def test_the_default_has_every_simulated_object():
    objects = load_taxonomy().objects.values()
    assert {(m, s) for m in MATERIALS for s in SHAPES} <= {
        (o.material, o.geometry) for o in objects
    }


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("align, seat, retreat", "align, sit", "tasks.plug: .*'sit'. The nearest is 'seat'"),
        ("material: steel", "material: iron", "objects.bnc_plug: .*Valid: plastic, steel"),
        ("jam, other", "jam, Jam", "'Jam' is repeated"),
        ("jam, other", "jam, none", "reserved"),
        ("jam, other", "jam other", "'jam other' may hold only"),
        ("{object} into", "{thing} into", "only {object}"),
        ("    subtasks: [reach, grasp, pull, retreat]\n", "", "tasks.unplug: list its subtasks"),
        ("version: 1", "version: 1.5", "not a whole number"),
        ("failure_causes", "failures", "nearest is 'failure_causes'"),
    ],
)
def test_a_bad_taxonomy_is_named(old, new, named):
    with pytest.raises(ConfigError, match=named):
        parse_taxonomy(SMALL.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("jam, other", "jam, other, bent_pin", None),
        ("jam, other", "other", "failure_causes has lost jam"),
        ("jam, other", "jam, bent_pin, other", "other has moved in failure_causes"),
        ("material: steel", "material: plastic", "the object bnc_plug has changed"),
        ("grasp, pull, retreat", "pull", "the task unplug has changed"),
    ],
)
def test_a_new_version_may_only_add(tmp_path, old, new, named):
    (tmp_path / "v1.yaml").write_text(SMALL)
    path = tmp_path / "v2.yaml"
    path.write_text(SMALL.replace("version: 1", "version: 2\nprevious: v1.yaml").replace(old, new))
    if named:
        with pytest.raises(ConfigError, match=named):
            load_taxonomy(path)
        return
    with pytest.raises(ConfigError, match="version must be above 1"):
        check_growth(parse_taxonomy(SMALL), replace(load_taxonomy(path), version=1))


def test_the_default_can_be_grown(tmp_path):
    text = DEFAULT_FILE.read_text().replace("version: 1", "version: 2\nprevious: default")
    (tmp_path / "lab.yaml").write_text(text + "  cup: {material: plastic, geometry: cylinder}\n")
    assert load_taxonomy(tmp_path / "lab.yaml").labels("objects")[-1] == "cup"


@pytest.mark.parametrize(
    ("items", "named"),
    [
        ("[]", "items is empty"),
        ("[{task: push}, {task: pusch}]", "item 2: .* no task 'pusch'. The nearest is 'push'"),
        ("[{task: push, object: teapot}]", "no object 'teapot'"),
        ("[{task: push, induce: fall}]", "no failure cause 'fall'"),
        ("[{task: push, grasp: hook}]", "no grasp type 'hook'"),
        ("[{task: push, recover: true}]", "recover needs a failure"),
        ("[{task: push, repeat: 0}]", "outside the range"),
    ],
)
def test_a_bad_plan_is_named(tmp_path, items, named):
    (tmp_path / "plan.yaml").write_text(f"items: {items}")
    with pytest.raises(ConfigError, match=named):
        load_plan(tmp_path / "plan.yaml", load_taxonomy())


def test_the_command_checks_files_without_ros(cli):
    plan = "--plan", EXAMPLES / "plan.yaml"
    assert "3 x pick_place rubber_box, INDUCE drop and recover" in cli("mark", "labels", *plan).out
    refused = cli("mark", "labels", "--taxonomy", EXAMPLES / "taxonomy.yaml", *plan)
    assert (refused.status, "Valid: plug, unplug" in refused.err) == (2, True)
    assert cli("mark").status == cli("mark", "undo", "--ago", "nan").status == 2
    assert "need a terminal" in cli("mark", "--keys").err
