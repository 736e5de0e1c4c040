"""What HDF5 and RLDS both have to do."""

import json
from dataclasses import replace

import h5py
import known_bag as known
import numpy as np
import pytest

from contact_rig_data.export.dataset.layout import DatasetLayout, Feature
from contact_rig_data.export.dataset.manifest import read_manifest
from contact_rig_data.export.errors import VerificationError
from contact_rig_data.export.formats import load_format, step_keys

NAMES = "wrist", "arm", "goal", "scene"
both = pytest.mark.parametrize("form", ["hdf5", "rlds"])


def read_all(form, dataset):
    """Each episode's frame times, once its wrench and pictures are found to be the bag's."""
    for entry in dataset.entries:
        (chunk,) = load_format(form).read(dataset, entry.index)
        times, valid = chunk.values["time_ns"], chunk.values["valid.wrist"]
        wanted = known.forces(times[valid]).astype(np.float32)
        assert np.array_equal(chunk.values["observation.wrist"][valid], wanted)
        pictures = [known.picture("scene", t) for t in times]
        assert np.array_equal(chunk.values["observation.images.scene"], pictures)
        yield times


@pytest.fixture
def command(tmp_path, form):
    words = known.known_bag(tmp_path / "in" / "a", NAMES, range(2))
    return *words, "--format", form, "--out", tmp_path / "out", "--json"


@both
def test_appending_renumbers_episodes_by_split(cli, tmp_path, command, form):
    later = known.known_bag(tmp_path / "in" / "b", NAMES, range(2, 4))[1]
    (tmp_path / "in" / "campaign.yaml").write_text("splits: {train: 50, validation: 50, test: 0}")
    assert cli(*command).json["splits"] == {"train": 1, "validation": 1}
    before = read_manifest(tmp_path / "out").dataset.entries
    assert cli("export", later, *command[2:], "--append").json["added"] == 2
    dataset = read_manifest(tmp_path / "out").dataset
    assert before[1].record.id == dataset.entries[2].record.id
    numbers = [known.episode_of(times) for times in read_all(form, dataset)]
    assert numbers == [entry.record.details["episode"] for entry in dataset.entries]
    assert sorted(numbers) == [0, 1, 2, 3]
    assert len(list(dataset.folder.glob("*tfrecord*"))) == 4 * (form == "rlds")


@both
def test_an_interrupted_export_resumes(cli, tmp_path, command, form, monkeypatch):
    module = load_format(form)
    write = module.write

    def interrupted(layout, record, chunks, part):
        write(layout, record, chunks, part)
        if record.details["episode"] == 1:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(module, "write", interrupted)
        assert cli(*command).status == 2 and not (tmp_path / "out").exists()
    assert cli(*command).json["resumed"] == 1
    assert len(list(read_all(form, read_manifest(tmp_path / "out").dataset))) == 2


@both
def test_an_episode_that_is_left_out_leaves_no_trace(cli, tmp_path, command, form):
    cli(*command)
    existing = read_manifest(tmp_path / "out").dataset
    gone, kept = existing.entries
    (folder := tmp_path / "fewer").mkdir()
    dataset = replace(existing, folder=folder, entries=(replace(kept, index=0, previous=1),))
    load_format(form).assemble(dataset, existing)
    assert [known.episode_of(times) for times in read_all(form, dataset)] == [1]
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    assert kept.record.id.encode() in content and gone.record.id.encode() not in content


def spoil(monkeypatch, form, change):
    module = load_format(form)
    assemble = module.assemble
    monkeypatch.setattr(module, "assemble", lambda d, e: (assemble(d, e), change(d.folder)))


@pytest.mark.parametrize("form", ["hdf5"])
@pytest.mark.parametrize(
    ("key", "fault"),
    [
        ("actions", "action differs in frame 3"),
        ("raw/wrist/values", "'wrist' has other samples"),
        ("raw/arm/time_ns", "'arm' has other samples"),
        ("rewards", "rewards does not mark"),
    ],
)
def test_a_wrong_value_stops_hdf5(cli, tmp_path, command, form, monkeypatch, key, fault):
    def change(folder):
        with h5py.File(folder / "dataset.hdf5", "a") as file:
            file[f"data/demo_1/{key}"][3] += 1

    spoil(monkeypatch, form, change)
    result = cli(*command)
    assert result.status == 1 and fault in result.err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("form", ["rlds"])
def test_a_damaged_record_is_found(cli, tmp_path, command, form):
    cli(*command)
    dataset = read_manifest(tmp_path / "out").dataset
    first, second = sorted(dataset.folder.glob("*tfrecord*"))
    whole = first.read_bytes()
    for content, fault in (
        (whole[:-9], "checksum"),
        (whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:], "checksum"),
        (whole + whole, "checksum"),
        (b"", "length"),
        (second.read_bytes(), "another episode"),
    ):
        first.write_bytes(content)
        with pytest.raises(VerificationError, match=fault):
            list(read_all(form, dataset))


@pytest.mark.parametrize("form", ["hdf5"])
def test_appending_to_a_damaged_file_is_refused(cli, tmp_path, command):
    cli(*command)
    path = tmp_path / "out" / "dataset.hdf5"
    path.write_bytes(cut := path.read_bytes()[:5000])
    later = known.known_bag(tmp_path / "in" / "b", NAMES, [2])[1]
    result = cli("export", later, *command[2:], "--append")
    assert result.status == 2 and str(path) in result.err and path.read_bytes() == cut


@both
def test_an_episode_may_have_one_frame(cli, tmp_path, command):
    assert cli(*command, "--fps", 1).status == 0
    manifest = json.loads((tmp_path / "out" / "contact_rig.json").read_text())
    assert [episode["length"] for episode in manifest["episodes"]] == [1, 1]


def test_features_never_share_a_key():
    names = "observation.tip.window", "observation.tip_window", "observation.arm", "action"
    layout = DatasetLayout(
        "", 30, {}, tuple(Feature(name, "float32", (), "value") for name in names)
    )
    assert list(step_keys(layout, "obs", "actions").values()) == [
        "obs/observation__tip__window",
        "obs/observation__tip_window",
        "obs/arm",
        "actions",
    ]
