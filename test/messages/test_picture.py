import io

import numpy as np
import pytest
from builders import T0, image
from PIL import Image

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import encode, header
from contact_rig.rig import kinds

RED = [255, 0, 0]


def raw(*args, override=None, **keys):
    return Picture(Schema.standard(kinds.IMAGE), image(T0, *args, **keys), override).pixels()


def compressed(form, pixels, codec, prefix=b""):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, codec)
    data = np.frombuffer(prefix + file.getvalue(), np.uint8)
    message = encode(kinds.COMPRESSED_IMAGE, header=header(T0), format=form, data=data)
    return Picture(Schema.standard(kinds.COMPRESSED_IMAGE), message).pixels()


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
    with pytest.raises(ChannelError, match="32FC1"):
        compressed("32FC1; compressedDepth png", depth, "PNG", bytes(12))
