"""Decode tactile arrays. A taxel is one cell of such an array.

A tactile channel's messages take one of three forms:

- Our ``TactileArray``, which has its grid and an array for each plane.
- An ``Image`` with a pixel for each taxel, and one plane or three.
- Any other message, in which the channel's ``field`` leads to numbers or to x, y, z triples.

A *plane* is one component of every taxel: ``normal``, ``shear_x`` or ``shear_y``. All forms give
the columns ``normal.0``, ``normal.1`` and so on, row by row. Those of ``shear_x`` and ``shear_y``
follow if the sensor measures shear.
"""

from dataclasses import replace
from typing import Any

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import follow_path, only_message
from contact_rig.messages.layout import ColumnLocations, MessageLayout, NumberLocation
from contact_rig.messages.picture import pixel_format
from contact_rig.messages.row_decoder import DecoderContext
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.table import TableDecoder
from contact_rig.rig import Channel
from contact_rig.samples import Samples

# The number of rows and of columns of taxels.
_Grid = tuple[int, int]
# For each plane's name, where each taxel's number lies.
_Planes = dict[str, list[NumberLocation]]

# An image with more pixels than this (128 x 128) is taken for a gel sensor's picture that was given
# the wrong kind. Chosen by judgement.
_MAX_IMAGE_TAXELS = 16_384
# The planes in the order of a pixel's values, or of a triple's x, y and z.
_PLANES_AS_XYZ = ("shear_x", "shear_y", "normal")
_PLANES_AS_COLUMNS = ("normal", "shear_x", "shear_y")
# The names that vendors give to the fields of a triple.
_TRIPLE_FIELDS = (("x", "y", "z"), ("fx", "fy", "fz"))


class TaxelDecoder(TableDecoder):
    """Gives a row for each tactile message, and sets the samples' ``grid``.

    A message whose grid differs from the first one's counts as damaged.
    """

    def __init__(self, channel: Channel, schema: Schema, context: DecoderContext) -> None:
        super().__init__(schema, channel.field, self._find_taxels, self._add_grid)
        self._channel = channel
        self._grid: _Grid | None = None

    def _find_taxels(self, layout: MessageLayout) -> ColumnLocations:
        columns, grid = _taxel_columns(layout, self._channel)
        if self._grid not in (None, grid):
            raise MalformedError(f"The taxel grid changed from {self._grid} to {grid}.")
        self._grid = grid
        return columns

    def _add_grid(self, samples: Samples) -> Samples:
        return replace(samples, grid=self._grid)


def _taxel_columns(layout: MessageLayout, channel: Channel) -> tuple[ColumnLocations, _Grid]:
    """Locate the taxels in a message of any of the three forms, and return their grid too."""
    ends = follow_path(layout.tree, channel.field)
    message = only_message(ends) or {}
    stated_grid = None
    if "encoding" in message:
        planes, stated_grid = _planes_of_image(layout, message)
    elif "normal" in message or not channel.field:
        planes, stated_grid = _planes_of_tactile_array(layout, message)
    else:
        planes = _planes_of_items([end.item for end in ends], channel.field)

    count = len(planes["normal"])
    if not count or any(len(plane) not in (0, count) for plane in planes.values()):
        raise MalformedError("A tactile message has no taxels, or planes of unequal size.")
    grid = _choose_grid(channel, stated_grid, count)

    columns: ColumnLocations = {}
    for plane in _PLANES_AS_COLUMNS:
        for index, location in enumerate(planes.get(plane, ())):
            columns[f"{plane}.{index}"] = location
    return columns, grid


def _choose_grid(channel: Channel, stated_grid: _Grid | None, count: int) -> _Grid:
    """Take the rig file's grid, or else the message's, or else one row of all ``count`` taxels."""
    if channel.grid:
        grid = channel.grid
    elif stated_grid and 0 not in stated_grid:
        grid = stated_grid
    else:
        grid = (1, count)
    rows, columns = grid
    if rows * columns != count:
        raise ChannelError(f"a grid of {rows} x {columns} does not hold {count} taxels.")
    return grid


def _planes_of_tactile_array(
    layout: MessageLayout, message: dict[str, Any]
) -> tuple[_Planes, _Grid]:
    rows = layout.read_fixed_integer(message["rows"])
    columns = layout.read_fixed_integer(message["columns"])
    planes = {plane: list(message[plane]) for plane in _PLANES_AS_XYZ}
    return planes, (rows, columns)


def _planes_of_image(layout: MessageLayout, image: dict[str, Any]) -> tuple[_Planes, _Grid]:
    """Locate each pixel's values in an Image's bytes. A single plane is ``normal``."""
    height = layout.read_fixed_integer(image["height"])
    width = layout.read_fixed_integer(image["width"])
    row_bytes = layout.read_fixed_integer(image["step"])
    is_big_endian = bool(layout.read_fixed_integer(image["is_bigendian"]))
    dtype, plane_count = pixel_format(image["encoding"], is_big_endian)
    if plane_count not in (1, 3) or height * width > _MAX_IMAGE_TAXELS:
        raise ChannelError(
            f"a {width} x {height} {image['encoding']} image is no taxel grid, which has one or "
            f"three planes and at most {_MAX_IMAGE_TAXELS} cells. For a gel sensor use "
            "tactile_image."
        )
    pixel_bytes = plane_count * dtype.itemsize
    if not 0 < width * pixel_bytes <= row_bytes or len(image["data"]) < height * row_bytes:
        raise MalformedError("A taxel image is empty, or has fewer bytes than its size needs.")
    pixel_offsets = [
        image["data"].offset + row * row_bytes + column * pixel_bytes
        for row in range(height)
        for column in range(width)
    ]
    planes = {}
    for index, plane in enumerate(_PLANES_AS_XYZ[-plane_count:]):
        within_pixel = index * dtype.itemsize
        planes[plane] = [NumberLocation(offset + within_pixel, dtype) for offset in pixel_offsets]
    return planes, (height, width)


def _planes_of_items(items: list[Any], path: str) -> _Planes:
    """Make planes of what a field path has led to: a number or a triple for each taxel."""
    if all(isinstance(item, NumberLocation) for item in items):
        return {"normal": items}
    first = items[0] if isinstance(items[0], dict) else {}
    for axes in _TRIPLE_FIELDS:
        if all(isinstance(first.get(axis), NumberLocation) for axis in axes):
            return {
                plane: [item[axis] for item in items]
                for plane, axis in zip(_PLANES_AS_XYZ, axes, strict=True)
            }
    raise ChannelError(f"the field path '{path}' leads to neither numbers nor x, y, z triples.")
