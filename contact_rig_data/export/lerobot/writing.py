"""One episode's videos, and its rows without the indexes that only the whole dataset can give."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from contact_rig_data.export.format import Chunk, Record
from contact_rig_data.export.layout import Layout, valid_name
from contact_rig_data.export.lerobot.depth import depth_key, encode_depth
from contact_rig_data.export.lerobot.jpeg import Lattices
from contact_rig_data.export.lerobot.paths import EpisodeFiles, created
from contact_rig_data.export.lerobot.statistics import count_pixels
from contact_rig_data.export.lerobot.table import TableWriter, to_arrow
from contact_rig_data.export.lerobot.video import Encoder, encoding
from contact_rig_data.export.pictures import depth_view


def write(layout: Layout, record: Record, chunks: Iterable[Chunk], part: Path) -> None:
    """Pixels are counted on the way, so that statistics never need a video decoded."""
    files = EpisodeFiles(part)
    images = [feature for feature in layout.features if feature.is_image]
    counts: dict[str, Any] = {feature.name: 0 for feature in images}
    with ExitStack() as stack:
        table = stack.enter_context(TableWriter(created(files.data)))
        encoders = {
            f.name: stack.enter_context(encoding(created(files.video(f.name)), layout, f))
            for f in images
        }
        for chunk in chunks:
            for feature in images:  # Before the rows, as a damaged picture changes its mask.
                frames = chunk.values[feature.name]
                pictures = map(depth_view, frames) if feature.role == "depth" else frames
                lattices = _encode(encoders[feature.name], pictures)
                valid = chunk.values[valid_name(feature.channel)]
                counts[feature.name] += count_pixels(lattices, valid)
            table.add(_columns(layout, chunk))
    if images:
        np.savez_compressed(created(files.pixel_counts), **counts)


def _encode(encoder: Encoder, pictures: Iterable[Any]) -> NDArray[np.uint8]:
    """Encode the pictures, and return a lattice of each."""
    lattices = Lattices()
    for picture in pictures:
        encoder.add(picture)
        lattices.add(picture)
    return lattices.rgb()


def _columns(layout: Layout, chunk: Chunk) -> dict[str, Any]:
    columns = {}
    for feature in layout.features:
        values = chunk.values[feature.name]
        if feature.role == "depth":
            columns[depth_key(feature)] = pa.array([encode_depth(depth) for depth in values])
        elif not feature.is_image:
            columns[feature.name] = to_arrow(feature, values)
    return columns
