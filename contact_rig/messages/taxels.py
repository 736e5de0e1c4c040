"""Where the taxels are in the three forms that a tactile channel takes."""

from dataclasses import replace
from typing import Any

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import follow
from contact_rig.messages.layout import Columns, Layout, Numbers
from contact_rig.messages.picture import pixel_format
from contact_rig.messages.row_decoder import Context
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.table import Tabulator
from contact_rig.rig import Channel
from contact_rig.samples import Samples

Grid = tuple[int, int]
Planes = dict[str, list[Numbers]]
MAX_TAXELS = 16_384
_PLANES = ("shear_x", "shear_y", "normal")


class TaxelTabulator(Tabulator):
    """Also keeps the channel's grid. A message with another grid than the first is damaged."""

    def __init__(self, channel: Channel, schema: Schema, context: Context) -> None:
        super().__init__(schema, channel.field, self._taxels, self._with_grid)
        self._channel = channel
        self._grid: Grid | None = None

    def _taxels(self, layout: Layout) -> Columns:
        columns, grid = taxel_columns(layout, self._channel)
        if self._grid not in (None, grid):
            raise MalformedError(f"The taxel grid changed from {self._grid} to {grid}.")
        self._grid = grid
        return columns

    def _with_grid(self, samples: Samples) -> Samples:
        return replace(samples, grid=self._grid)


def taxel_columns(layout: Layout, channel: Channel) -> tuple[Columns, Grid]:
    """Columns ``normal.i``, and ``shear_x.i`` and ``shear_y.i`` if there is shear."""
    items = [end.item for end in follow(layout.tree, channel.field)]
    message = items[0] if len(items) == 1 and isinstance(items[0], dict) else {}
    grid = None
    if "encoding" in message:
        planes, grid = _from_image(layout, message)
    elif "normal" in message or not channel.field:
        planes, grid = _from_array(layout, message)
    else:
        planes = _from_items(items, channel.field)
    count = len(planes["normal"])
    if not count or any(len(plane) not in (0, count) for plane in planes.values()):
        raise MalformedError("A tactile message has no taxels, or planes of unequal size.")
    grid = channel.grid or (grid if grid and all(grid) else (1, count))
    if grid[0] * grid[1] != count:
        raise ChannelError(f"a grid of {grid[0]} x {grid[1]} does not hold {count} taxels.")
    order = [plane for plane in ("normal", "shear_x", "shear_y") if plane in planes]
    return {f"{p}.{i}": number for p in order for i, number in enumerate(planes[p])}, grid


def _from_array(layout: Layout, tree: dict[str, Any]) -> tuple[Planes, Grid]:
    grid = layout.constant(tree["rows"]), layout.constant(tree["columns"])
    return {plane: list(tree[plane]) for plane in _PLANES}, grid


def _from_image(layout: Layout, tree: dict[str, Any]) -> tuple[Planes, Grid]:
    keys = ("height", "width", "step", "is_bigendian")
    height, width, step, big_endian = (layout.constant(tree[key]) for key in keys)
    dtype, depth = pixel_format(tree["encoding"], bool(big_endian))
    if depth not in (1, 3) or height * width > MAX_TAXELS:
        raise ChannelError(
            f"a {width} x {height} {tree['encoding']} image is no taxel grid, which has one or "
            f"three planes and at most {MAX_TAXELS} cells. For a gel sensor use tactile_image."
        )
    pixel = depth * dtype.itemsize
    if not 0 < width * pixel <= step or len(tree["data"]) < height * step:
        raise MalformedError("A taxel image is empty, or has fewer bytes than its size needs.")
    cells = [
        tree["data"].offset + r * step + c * pixel for r in range(height) for c in range(width)
    ]
    planes = {
        plane: [Numbers(cell + i * dtype.itemsize, dtype) for cell in cells]
        for i, plane in enumerate(_PLANES[-depth:])
    }
    return planes, (height, width)


def _from_items(items: list[Any], path: str) -> Planes:
    """The planes of what a field path has led to: numbers, or items with three axes."""
    if all(isinstance(item, Numbers) for item in items):
        return {"normal": items}
    for axes in (("x", "y", "z"), ("fx", "fy", "fz")):
        if isinstance(items[0], dict) and all(isinstance(items[0].get(a), Numbers) for a in axes):
            return {p: [item[a] for item in items] for p, a in zip(_PLANES, axes, strict=True)}
    raise ChannelError(f"the field path '{path}' leads to neither numbers nor x, y, z triples.")
