"""Faults are planted between the bag and the files. None may reach a published dataset."""

import numpy as np
import pytest
from signals import arm, camera, force, ticks

from contact_rig_data.export import lerobot
from contact_rig_data.export.dataset.episodes import FrameChunk
from contact_rig_data.export.frames import tracks
from contact_rig_data.export.lerobot import video

SCENE = "observation.images.scene"


@pytest.fixture
def source(bag):
    return bag(wrist=force(ticks(200, 1)), arm=arm(ticks(50, 1)), scene=camera(ticks(20, 1)))


def changed(name, change):
    return lambda values: values | {name: change(np.array(list(values[name])))}


def at(index, value):
    def change(array):
        array[index] = value
        return array

    return change


FAULTS = {
    "count": (changed("window_count.wrist", at(3, 9)), "window_count.wrist differs in frame 3"),
    "value": (changed("observation.state", at((7, 1), 0)), "observation.state differs in frame 7"),
    "nan": (changed("observation.arm", at((2, 0), np.nan)), "observation.arm differs in frame 2"),
    "sample": (changed("observation.wrist.window", at((4, 2, 5), 1)), "window differs in frame 4"),
    "mask": (changed("valid.scene", at(5, False)), "valid.scene differs in frame 5"),
    "late force": (changed("observation.wrist", lambda a: np.roll(a, 1, 0)), "wrist differs"),
    "late video": (changed(SCENE, lambda a: np.concatenate([a[:1], a[:-1]])), "out of step"),
    "other video": (changed(SCENE, at(0, 255)), "is not the bag's image"),
    "short video": (changed(SCENE, lambda a: a[:-1]), "is shorter"),
    "long video": (changed(SCENE, lambda a: np.concatenate([a, a[-1:]])), "is longer"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_of_the_writer_is_caught(source, export, monkeypatch, tmp_path, fault):
    write, (spoil, text) = lerobot.write, FAULTS[fault]

    def faulty(layout, record, chunks, part):
        write(layout, record, (FrameChunk(spoil(c.values), c.samples) for c in chunks), part)

    monkeypatch.setattr(lerobot, "write", faulty)
    monkeypatch.setattr(lerobot.episodes, "count_pixels", lambda *_: np.ones((3, 256), int))
    found = export(source)
    assert found.status == 1 and text in found.err
    assert [path.name for path in tmp_path.iterdir()] == [source.name]


def test_a_frame_that_the_encoder_drops_is_caught(source, export, monkeypatch):
    add, frames = video.VideoEncoder.add, iter(range(99))
    monkeypatch.setattr(
        video.VideoEncoder, "add", lambda *given: None if next(frames) == 19 else add(*given)
    )
    assert f"{SCENE} is shorter" in export(source).err


def test_a_sample_that_the_framing_loses_is_caught_by_the_survey(source, export, monkeypatch):
    push = tracks.NumberTrack.push
    monkeypatch.setattr(tracks.NumberTrack, "push", lambda self, rows: push(self, rows[1:]))
    assert "'wrist' has 199 samples, where the bag has 200" in export(source).err


@pytest.mark.parametrize("name", ["*.mp4", "data/*/*.parquet", "info.json", "episodes/*/*.parquet"])
def test_a_file_that_is_cut_short_is_caught(source, export, monkeypatch, name):
    assemble = lerobot.assemble

    def cut(dataset, existing):
        assemble(dataset, existing)
        (path,) = dataset.folder.rglob(name)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    monkeypatch.setattr(lerobot, "assemble", cut)
    found = export(source)
    assert found.status == 1 and "not published" in found.err and not found.folder.exists()
