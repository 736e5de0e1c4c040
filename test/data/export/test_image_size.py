"""``--image-size``, and the pictures that a policy is given."""

import io

import h5py
import numpy as np
import pytest
from builders import image
from lerobot_files import exact_depths
from PIL import Image
from signals import camera, compressed, shade, ticks

from contact_rig.rig import message_types
from contact_rig_data.export.pictures import FARTHEST_MM, NEAREST_MM, depth_view, resize

TIMES = ticks(10, 0.5)
CHANNELS = {"scene": "kind: camera", "gel": "kind: tactile_image", "range": "kind: depth"}


def scene(time_ns):
    """96 x 64: stripes one pixel wide, a ramp, and a level that changes with time."""
    rows, columns = np.mgrid[:64, :96]
    planes = [columns % 2 * 200, rows * 3, np.full_like(rows, shade(time_ns))]
    return np.dstack(planes).astype(np.uint8)


def step():
    """60 x 40 of depth: a near surface beside a far one."""
    return np.tile(np.where(np.arange(60) < 31, 300, 2000), (40, 1)).astype(np.uint16)[..., None]


@pytest.fixture
def source(bag):
    return bag(
        scene=(message_types.IMAGE, TIMES, lambda t: image(t, "rgb8", 64, 96, scene(t).tobytes())),
        gel=camera(TIMES, (12, 10)),
        range=(message_types.IMAGE, TIMES, lambda t: image(t, "16UC1", 40, 60, step().tobytes())),
    )


def test_fine_stripes_are_averaged_and_do_not_alias():
    small = resize(scene(TIMES[0]), 24, 16)
    assert small.shape == (16, 24, 3) and (small[:, 1:-1, 0] == 100).all()


def test_depth_gains_no_distance_between_two_surfaces():
    assert resize(step(), 8, 3)[..., 0].tolist() == [[300] * 4 + [2000] * 4] * 3


def test_depth_is_brighter_when_nearer_and_black_where_unknown():
    millimetres = np.array([[0, 1, NEAREST_MM, 700, FARTHEST_MM, 65535]], np.uint16)[..., None]
    assert depth_view(millimetres)[0].tolist() == [[v] * 3 for v in (0, 255, 255, 128, 1, 1)]
    metres = np.array([[np.nan, np.inf, -1, 0.7, 100]], np.float32)[..., None]
    assert depth_view(metres)[0, :, 0].tolist() == [0, 0, 0, 128, 1]


def test_every_image_of_a_video_dataset_gets_the_size(source, export):
    found = export(source, "--image-size", "24x16", channels=CHANNELS)
    assert {found[f"observation.images.{name}"].shape for name in CHANNELS} == {(5, 16, 24, 3)}
    wanted = [resize(scene(t), 24, 16) for t in TIMES]
    assert np.abs(found["observation.images.scene"].astype(int) - wanted).mean() < 4
    np.testing.assert_array_equal(exact_depths(found["depth.range"]), [resize(step(), 24, 16)] * 5)


def test_an_exact_format_holds_the_pixels_that_resize_gives(source, export):
    found = export(source, "--image-size", "24x16", "--format", "hdf5", channels=CHANNELS)
    with h5py.File(found.folder / "dataset.hdf5") as file:
        seen = file["data/demo_0/obs"]
        np.testing.assert_array_equal(seen["scene"], [resize(scene(t), 24, 16) for t in TIMES])
        np.testing.assert_array_equal(file["data/demo_0/depth/range"][0], resize(step(), 24, 16))


def test_rlds_is_resized_and_verified(source, export):
    found = export(source, "--image-size", "24x16", "--format", "rlds", channels=CHANNELS)
    features = found.json("contact_rig.json")["layout"]["features"]
    assert [f["shape"] for f in features if f["role"] == "depth"] == [[16, 24, 1]]


@pytest.mark.parametrize("size", [(40, 30), (41, 27), (200, 160)])
def test_jpeg_comes_out_as_resize_would_have_it(bag, export, size):
    grain = np.random.default_rng(0).integers(0, 256, (120, 160, 1), np.uint8)
    file = io.BytesIO()
    Image.fromarray((grain * [1, 0.8, 0.6]).astype(np.uint8)).save(file, "JPEG", quality=95)
    stream = message_types.COMPRESSED_IMAGE, TIMES, lambda t: compressed(t, "jpeg", file.getvalue())
    found = export(bag(scene=stream), "--image-size", "{}x{}".format(*size), "--crf", 0)
    wanted = resize(np.asarray(Image.open(file)), *size)
    assert np.abs(found["observation.images.scene"].astype(int) - wanted).mean() < 3


def test_a_camera_may_change_its_size_between_bags(bag, export):
    bags = bag(scene=camera(TIMES, (16, 16))), bag(scene=camera(ticks(10, 0.5, 9), (24, 32)))
    assert "--image-size" in export(*bags).err
    assert export(*bags, "--image-size", "20x16")["observation.images.scene"].shape[:2] == (10, 16)
