"""A damaged file is read, or refused with an error of ours. Bags have tests of their own."""

import io
import json
import os
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from damage import damaged
from hands_builders import hand_points
from hypothesis import HealthCheck, given, settings

from contact_rig.errors import ConfigError, ContactRigError
from contact_rig.incidents import read_incidents
from contact_rig.rig import load_rig, parse_rig
from contact_rig.rig.edit import update_channels
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import load_taxonomy
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_bringup.drivers.intrinsics import IntrinsicsFile
from contact_rig_bringup.drivers.netft_protocol import parse_settings
from contact_rig_data.agreement import gather, measure
from contact_rig_data.campaign import find_campaign
from contact_rig_data.campaign.campaign_file import SplitSettings
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.planning import next_plan, progress_on_targets
from contact_rig_data.campaign.splits import assign_splits, split_settings
from contact_rig_data.campaign.withdrawal import consent_standings
from contact_rig_data.hands.formats.keypoints import KeypointFileOptions
from contact_rig_data.hands.importing import KeypointPlacement, import_keypoints
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.new_session import read_objects
from contact_rig_data.importing import import_session, parse_source
from contact_rig_data.labels import episodes_of, read_disagreements, read_marks
from contact_rig_data.labels.review_files import ReviewFiles
from contact_rig_data.labels.verdicts import gather_cases
from contact_rig_data.session import Provenance, Session
from contact_rig_events.truth import read_truth

CONFIG = Path(__file__).parents[1] / "config"
RIG = """name: bench
tolerance_ms: 5
channels:
  wrist: {kind: wrench, topic: /wrench, rate_hz: 1000, payload: {mass_kg: 1, centre_m: [0, 0, 1]}}
  arm: {kind: joints, topic: /joints, joints: [a, b], latency_ms: 2.5}
  pad:
    kind: tactile
    topic: /pad
    grid: [2, 2]
    driver: {type: serial, address: /dev/pad, taxels: 4, prefix: [counter]}
sync: {reference: arm}
"""
CAMERA = """image_width: 32
image_height: 24
camera_matrix: {rows: 3, cols: 3, data: [40, 0, 16, 0, 41, 12, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 0, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [40, 0, 16, 0, 0, 41, 12, 0, 0, 0, 1, 0]}
"""
MARKS = """{"kind": "start", "label": "push", "time_ns": 10, "id": 1, "episode": 0}
{"kind": "subtask", "label": "reach", "time_ns": 20, "id": 2, "episode": 0}
{"kind": "failure", "label": "drop", "time_ns": 30, "id": 3, "episode": 0, "induced": true}
{"kind": "undo", "id": 4, "target": 3}
{"kind": "end", "label": "success", "time_ns": 50, "id": 5, "episode": 0}
"""
REVIEW = """{"format_version": 1, "recording_start_ns": 0, "recording_end_ns": 99}
{"id": "a", "by": "op_07", "at_ns": 5, "verdicts": [{"key": "k", "source": "added", \
"accepted": true, "original": {"kind": "slip", "time_ns": 20, "end_ns": 30, "confidence": 0.5}}]}
{"id": "b", "by": "op_07", "at_ns": 6, "outcomes": [{"episode": 0, "outcome": "failure"}], \
"spans": [{"group": "phases", "label": "contact", "start_ns": 1, "end_ns": 9}]}
"""
LABELS = """kind,time_s,end_s,label,origin,format_version
slip,1.5,1.75,,1000 ns,1
grasp,1,2,pinch,1000 ns,1
outcome,1,,success,1000 ns,1
"""
TASKS = """[{"data": {"format_version": 1, "recording": "a", "origin_ns": "0", "start_ns": "0",
"end_ns": "9000000", "shown": "events"}, "annotations": [{"completed_by": {"id": 4}, "result": [
{"from_name": "outcome", "type": "choices", "value": {"choices": ["success"]}},
{"from_name": "events", "type": "timeserieslabels",
"value": {"start": 1.5, "end": 2, "timeserieslabels": ["slip:left"]}}]}]}]"""
DISAGREEMENTS = """{"format_version": 1, "disagreements": [{"group": "events", "start_ns": 5,
"end_ns": 5, "sides": [{"by": "a", "label": "slip", "event": {"kind": "slip", "time_ns": 5}}]}]}"""
SPLITS = """{"format": 1, "settings": {"seed": 7, "train": 0.8, "validation": 0.1, "test": 0.1, \
"hold_out": "object", "test_objects": ["jar"], "test_operators": [], "balance": ["task"]}}
{"format": 1, "session": "a1", "episode": 0, "split": "test", "group": "mug", "start_ns": 1, \
"end_ns": 9, "replayed": false, "labels": {"task": ["push"]}}
"""
CONSENT = '{"format": 1, "operator": "op_07", "withdrawn": true, "time_ns": 5, "note": "letter"}\n'
PAGE = (
    "<netft><runrate>7000</runrate><scfgfu>N</scfgfu><scfgtu>Nmm</scfgtu><cfgcpf>1000</cfgcpf>"
    "<cfgcpt>10</cfgcpt></netft>"
)
CVAT = """<annotations><meta><task><labels><label><name>wrist</name><parent>left</parent></label>
</labels><original_size><width>64</width><height>48</height></original_size></task></meta>
<image name="f_0.jpg" width="64" height="48"><skeleton label="left">
<points label="wrist" points="5,6.5" occluded="1"/><points label="index_tip" points="7,8">
<attribute name="confidence">0.5</attribute></points></skeleton></image>
<track label="right"><skeleton frame="2" outside="0"><points label="wrist" points="5,6"/>
<points label="thumb_tip" points="9,8" outside="1"/></skeleton></track></annotations>"""
COCO = {
    "images": [{"id": 1, "file_name": "f_0.jpg", "width": 64, "height": 48}],
    "categories": [{"id": 2, "name": "left hand", "keypoints": ["wrist", "index_tip"]}],
    "annotations": [{"image_id": 1, "category_id": 2, "keypoints": [5, 6.5, 2, 7, 8, 1]}],
}
MESH = "v 0 0 0\nv 90 0 0\nv 0 90 0\nv 0 0 90\nf 1 3 2\nf 1 2 4\nf 1/1 4/2 3/3\nf -3 -2 -1\n"
OBJECTS = """objects:
  knife:
    mesh: knife.obj
    unit: mm
    friction: 0.8
    zones:
      handle: {box: [[-1, -1, -1], [10, 95, 10]]}
      tip: {sphere: [90, 0, 0, 5]}
      edge: {vertices: [1, 3]}
"""
TAXONOMY = load_taxonomy()


def saved(save, *array, **arrays):
    save(file := io.BytesIO(), *array, **arrays)
    return file.getvalue()


def import_hand(path):
    given = KeypointFileOptions(unit="m" if path.suffix.startswith(".np") else None)
    place = KeypointPlacement(rate_hz=None if path.suffix == ".npz" else 30)
    return import_keypoints(path, path.parent / "out", given, place)


def load_shapes(path):
    for name, text in (("knife.obj", MESH), ("objects.yaml", OBJECTS)):
        if name != path.name:
            path.with_name(name).write_text(text)
    objects = read_objects(path.with_name("objects.yaml"))
    return [Shape.load(name, item).centre for name, item in objects.items()]


def import_csv(path):
    return import_session(path.parent / "out", [parse_source(["arm", "joints", str(path)])])


def agree_with_itself(path):
    return measure(gather([str(path)] * 2), 1000)


def plan_campaign(path):
    holdings = Holdings(find_campaign(path))
    return next_plan(holdings, progress_on_targets(holdings))


def extend_splits(path):
    episodes = [EpisodeFacts("a1", i, 1, 9, "push", object=o) for i, o in enumerate(["mug", "cup"])]
    rules = split_settings(find_campaign(path)) or SplitSettings()
    return assign_splits(path.parent, episodes, rules, record=False)


PARSERS = {
    "rig.yaml": (RIG, load_rig),
    "edited.yaml": (RIG, lambda path: update_channels(path, {"arm": {"latency_ms": 3.0}})),
    "taxonomy.yaml": ((CONFIG / "protocol" / "taxonomy.yaml").read_text(), load_taxonomy),
    "plan.yaml": (
        (CONFIG / "protocol" / "plan.yaml").read_text(),
        lambda p: load_plan(p, TAXONOMY),
    ),
    "session.yaml": (
        Session(Provenance("live", "embedded", created="", software={}), parse_rig(RIG)).text(),
        lambda path: Session.parse(read_yaml_text(path), path.name).text(),
    ),
    "camera.yaml": (CAMERA, lambda path: IntrinsicsFile.load(path).encode(1, "camera")),
    "labels/marks.jsonl": (MARKS, lambda path: episodes_of(read_marks(path.parents[1]), 0, 99)),
    "incidents.jsonl": (
        '{"node": "sync", "text": "It crashed.", "start_ns": 10, "end_ns": 20}\n',
        lambda path: [incident.describe() for incident in read_incidents(path.parent)],
    ),
    "truth.csv": ("recording,kind,time_s,end_s\na,onset,1.5,\na,slip,2,2.25\n", read_truth),
    "labels/op_07.review.jsonl": (
        REVIEW,
        lambda path: gather_cases([], [], ReviewFiles(path.parent, (0, 99)).read()),
    ),
    "labels.csv": (LABELS, agree_with_itself),
    "tasks.json": (TASKS, agree_with_itself),
    "disagreements.json": (
        DISAGREEMENTS,
        lambda path: [(one.id, one.describe()) for one in read_disagreements(path)],
    ),
    "campaign.yaml": ((CONFIG / "protocol" / "campaign.yaml").read_text(), plan_campaign),
    "splits.jsonl": (SPLITS, extend_splits),
    "consent.jsonl": (
        CONSENT,
        lambda path: consent_standings(Holdings(find_campaign(path)), [path]),
    ),
    "log.csv": ("time_s,a,b\n0.00,1.5,-2\n0.01,1234.25,3e-2\n0.02,0.125,4\n", import_csv),
    "cvat.xml": (CVAT, import_hand),
    "coco.json": (json.dumps(COCO, indent=1), import_hand),
    "hand.npy": (saved(np.save, hand_points()[None].astype("f2")), import_hand),
    "hand.npz": (saved(np.savez, keypoints=hand_points(), time_s=[0.5]), import_hand),
    "objects.yaml": (OBJECTS, load_shapes),
    "knife.obj": (MESH, load_shapes),
    "netftapi2.xml": (PAGE, lambda path: parse_settings(path.read_bytes())),
}


def read(folder, name, data):
    path = Path(mkdtemp(dir=folder), name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return PARSERS[name][1](path)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", PARSERS)
def test_damage_gives_a_result_or_an_error_that_says_why(name, tmp_path):
    good = PARSERS[name][0]
    good = good.encode() if isinstance(good, str) else good
    read(tmp_path, name, good)

    @settings(
        max_examples=int(os.environ.get("CONTACT_RIG_FUZZ", 60)),
        suppress_health_check=list(HealthCheck),
    )
    @given(damaged(good))
    def attempt(data):
        try:
            read(tmp_path, name, data)
        except ContactRigError as error:
            assert len(str(error)) > 15

    attempt()


def test_aliases_cannot_multiply_the_work():
    merges = "".join(
        f"  c{i + 1}: &m{i + 1} {{<<: [{', '.join([f'*m{i}'] * 40)}]}}\n" for i in range(7)
    )
    rig = parse_rig(f"name: x\nchannels:\n  c0: &m0 {{kind: wrench, topic: /w}}\n{merges}")
    assert rig.channels["c7"] == rig.channels["c0"]
    with pytest.raises(ConfigError, match="expected keys"):
        parse_rig("name: x\nchannels: &loop {<<: *loop}")
