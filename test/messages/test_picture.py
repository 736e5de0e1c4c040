import io
import struct

import numpy as np
import pytest
from builders import T0, image, write_bag
from PIL import Image

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.types import encode, header
from contact_rig.rig import message_types

RED = [255, 0, 0]


def raw(*args, override=None, **keys):
    return Picture(
        Schema.standard(message_types.IMAGE), image(T0, *args, **keys), override
    ).pixels()


def packed(form, pixels, codec, prefix=b""):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, codec)
    data = np.frombuffer(prefix + file.getvalue(), np.uint8)
    return encode(message_types.COMPRESSED_IMAGE, header=header(T0), format=form, data=data)


def compressed(*args):
    return Picture(Schema.standard(message_types.COMPRESSED_IMAGE), packed(*args)).pixels()


def test_row_padding_is_skipped_and_a_short_buffer_refused():
    data = [*range(9), 99, 99, 99, *range(9, 18), 99, 99, 99]
    assert raw("rgb8", 2, 3, data).ravel().tolist() == list(range(18))
    with pytest.raises(ChannelError, match="only 20 bytes"):
        raw("rgb8", 2, 3, data[:20], step=12)


def test_red_is_red_in_every_encoding():
    jpeg = compressed("bgr8; jpeg compressed bgr8", np.full((8, 8, 3), RED, np.uint8), "JPEG")
    pictures = [
        raw("rgb8", 1, 1, RED),
        raw("bgr8", 1, 1, RED[::-1]),
        raw("bgra8", 1, 1, [0, 0, 255, 7]),
        raw("yuv422_yuy2", 1, 2, [81, 90, 81, 240]),
        raw("yuv422", 1, 2, [90, 81, 240, 81]),
        raw("yuv422", 1, 2, [81, 90, 81, 240], override="yuv422_yuy2"),
        jpeg,
    ]
    for pixels in pictures:
        assert pixels[0, 0].astype(int) == pytest.approx(RED, abs=3)


def test_compressed_depth_is_exact_or_refused():
    depth = np.array([[0, 1000, 65535]], np.uint16)
    assert (
        compressed("16UC1; compressedDepth png", depth, "PNG", bytes(12)).tolist() == depth.tolist()
    )
    with pytest.raises(ChannelError, match="rvl"):
        compressed("16UC1; compressedDepth rvl", depth, "PNG", bytes(12))
    assert compressed("16UC1; png compressed", depth, "PNG").tolist() == depth.tolist()


def test_float_depth_comes_back_within_its_quantisation():
    metres, a = np.array([[0.3, 1.0, 9.0]]), 100 * 101
    b = 1 - a / 10
    stored = np.append(a / metres + b, [[0]], axis=1).astype(np.uint16)
    depth = compressed("32FC1; compressedDepth png", stored, "PNG", struct.pack("<iff", 0, a, b))
    assert depth.dtype == np.float32
    np.testing.assert_allclose(depth, [[0.3, 1.0, 9.0, np.nan]], rtol=1e-3)
    with pytest.raises(ChannelError, match="depth scale"):
        compressed("32FC1; compressedDepth png", stored, "PNG", bytes(12))


def test_big_endian_pixels_are_read_in_their_byte_order():
    assert raw("mono16", 1, 2, [1, 2, 3, 4, 9], big_endian=1).tolist() == [[0x102, 0x304]]


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_gives_back_a_picture_of_even_slopes(pattern):
    rows, columns = np.mgrid[:6, :8]
    picture = np.stack([200 - 4 * rows, 50 + 2 * rows + 6 * columns, 8 * columns], 2).astype("u1")
    plane = np.tile(np.reshape(["rgb".index(colour) for colour in pattern], (2, 2)), (3, 4))
    mosaic = picture[rows, columns, plane]
    packed = compressed(f"bayer_{pattern}8; png compressed bayer_{pattern}8", mosaic, "PNG")
    for pixels in (raw(f"bayer_{pattern}8", 6, 8, mosaic.tobytes()), packed):
        np.testing.assert_array_equal(pixels[1:-1, 1:-1], picture[1:-1, 1:-1])
        np.testing.assert_allclose(pixels.astype(int), picture, atol=8)


@pytest.mark.parametrize(("source", "warned"), [("yuv422_yuy2", True), ("mono8", False)])
def test_colour_that_was_compressed_to_grey_is_warned_of(cli, tmp_path, source, warned):
    data = packed(f"{source}; jpeg compressed mono8", np.zeros((8, 8), np.uint8), "JPEG")
    bag = write_bag(tmp_path / "bag", {"/eye": (message_types.COMPRESSED_IMAGE, [(T0, data)])})
    assert ("to grey" in cli("inspect", bag).err) == warned
    findings = cli("check", bag, "--json").json["findings"]
    assert any(finding["code"] == "colour_lost" for finding in findings) == warned


def photo(codec, **options):
    file = io.BytesIO()
    pixels = np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8)
    Image.fromarray(pixels).save(file, codec, **options)
    return file.getvalue()


def opened(data, form="jpeg"):
    array = np.frombuffer(data, np.uint8)
    message = encode(message_types.COMPRESSED_IMAGE, header=header(T0), format=form, data=array)
    return Picture(Schema.standard(message_types.COMPRESSED_IMAGE), message).pixels()


@pytest.mark.parametrize(
    ("codec", "options"),
    [("JPEG", {}), ("JPEG", {"restart_marker_rows": 1}), ("PNG", {})],
)
def test_an_image_that_lacks_bytes_in_its_middle_is_damaged(codec, options):
    data = photo(codec, **options)
    assert (opened(data, codec) == np.asarray(Image.open(io.BytesIO(data)))).all()
    for start in range(1000, 3000, 250):
        with pytest.raises(MalformedError):
            opened(data[:start] + data[start + 600 :], codec)


def test_the_padding_of_usb_cameras_is_no_damage():
    data = photo("JPEG", restart_marker_rows=1)
    for padded in (
        data.replace(b"\xff\xd1", bytes(12) + b"\xff\xd1"),
        data[:-2] + bytes(500) + data[-2:],
        data + bytes(500),
        data.replace(b"\xff\xdb", bytes(2) + b"\xff\xdb"),
    ):
        assert (opened(padded) == opened(data)).all()


@pytest.mark.parametrize("form", ["zstd", "rgb8; jxl compressed rgb8", "h264"])
def test_another_compression_is_unsupported_and_not_damaged(form):
    with pytest.raises(ChannelError, match="unsupported") as caught:
        opened(bytes(range(100)), form)
    assert not isinstance(caught.value, MalformedError)
