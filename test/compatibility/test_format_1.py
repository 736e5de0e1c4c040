"""What a user stored with format version 1 opens whole. Never change the files in format_1."""

import shutil
from pathlib import Path

import h5py
import pytest

from contact_rig import topics
from contact_rig.rig import load_rig
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import load_taxonomy
from contact_rig_data.calibration import read_snapshots
from contact_rig_data.labels import read_labels, read_marks
from contact_rig_data.recording import Recording

T0 = 1_700_000_000_000_000_000
# Samples, the first and the last time after T0, and the sum of all values.
CHANNELS = {
    "wrist": (636, 678_584, 6_350_688_586, 4376.812079),
    "right_tip": (159, 30_455_140, 6_321_159_181, 630.833939),
    "arm": (64, 1_278_146, 6_301_226_472, -820.978438),
    "arm_command": (64, 540_436, 6_300_458_647, -7.521375),
    "scene": (20, 11_213_123, 6_344_516_345, 0.0),
}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "campaign")


@pytest.mark.parametrize("part", ["session", "session/bag"])
def test_samples_keep_their_times_and_values(stored, part):
    recording = Recording(stored / part)
    assert recording.rig == load_rig(stored / "rig.yaml")
    for name, samples in recording.read_all().items():
        *counts, total = CHANNELS[name]
        assert [len(samples), *(samples.time_ns[[0, -1]] - T0)] == counts
        assert samples.values.sum() == pytest.approx(total)
    assert recording.read("scene").payloads[0].pixels().shape == (36, 48, 3)
    assert recording.decoded(topics.FRAMES)[5].channels[0].name == "wrist"


def test_labels_and_settings_are_all_there(stored, cli):
    recording = Recording(stored / "session")
    labels = read_labels(recording)
    (episode,) = labels.episodes
    assert (episode.task, episode.object, episode.outcome) == (
        "pick_place",
        "foam_sphere",
        "success",
    )
    assert (
        " ".join(span.label for span in episode.subtasks) == "reach grasp transport place retreat"
    )
    assert read_marks(stored / "session") == Recording(stored / "session/bag").marks()
    assert (len(labels.proposed), len(labels.events)) == (5, 4)
    assert [(event.kind, event.time_ns - T0) for event in labels.reviewed] == [
        ("onset", 904_190_673)
    ]
    assert recording.session.provenance.operator == "op_07"
    assert "wrist" in read_snapshots(recording)[0].baselines
    assert "plug" in load_taxonomy(stored / "taxonomy.yaml").tasks
    assert load_plan(stored / "plan.yaml", recording.session.taxonomy).total > 1
    assert "withdrawn" in cli("consent", "list", stored).out


@pytest.mark.parametrize("form", ["lerobot", "hdf5", "rlds"])
def test_it_exports(stored, form, cli, tmp_path):
    out = tmp_path / "dataset"
    result = cli("export", stored / "session", "--format", form, "--out", out, "--json")
    assert result.status == 0, result.err
    assert (result.json["frames"], result.json["splits"]) == (18, {"train": 1})
    assert result.json["channels"]["wrist"]["samples"] == 577
    if form == "hdf5":
        with h5py.File(out / "dataset.hdf5") as file:
            assert file["data/demo_0/raw/wrist/values"].shape == (577, 6)


@pytest.mark.parametrize(
    ("file", "version"),
    [
        ("session/session.yaml", "format_version: "),
        ("session/labels/script.review.jsonl", '"format_version": '),
        ("campaign.yaml", "format: "),
        ("splits.jsonl", '"format": '),
        ("consent.jsonl", '"format": '),
    ],
)
def test_a_newer_version_is_refused_by_name(stored, file, version, cli, tmp_path):
    path = stored / file
    path.write_text(path.read_text().replace(f"{version}1", f"{version}9", 1))
    result = cli("export", stored / "session", "--format", "hdf5", "--out", tmp_path / "dataset")
    assert result.status == 2
    assert path.name in result.err
    assert "format 9" in result.err.replace("version ", "")
