"""Write one episode as one demo, in a file of its own."""

import json
import math
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.dataset.episodes import EpisodeRecord, FrameChunk
from contact_rig_data.export.dataset.layout import DatasetLayout, Feature
from contact_rig_data.export.hdf5.closable_file import new_file
from contact_rig_data.export.hdf5.schema import (
    BLOCK_BYTES,
    FILE,
    FULL_SCALE_MM,
    demo_keys,
    depth_share,
    episode_ends,
    observed_key,
)

# The fastest level, since an export is limited by its CPU time.
_GZIP = {"compression": "gzip", "compression_opts": 1}


def write(
    layout: DatasetLayout, record: EpisodeRecord, chunks: Iterable[FrameChunk], part: Path
) -> None:
    """Write one episode into the empty folder ``part``.

    The demo's name is ``episodes/ID``, which stays right whatever index it is given later.
    """
    keys = demo_keys(layout)
    with new_file(part / FILE) as (file, check_written):
        demo = file.create_group(f"episodes/{record.id}")
        tables = _raw_tables(demo, layout, record)
        filled: Counter[str] = Counter()
        for chunk in chunks:
            for feature in layout.features:
                key = keys[feature.name]
                if key not in tables:
                    tables[key] = _feature_table(
                        demo, key, feature, record, chunk.values[feature.name]
                    )
                    if feature.role == "depth":
                        tables[observed_key(key)] = _observed_depth_table(demo, key)
            for key, rows in _rows(chunk, keys).items():
                tables[key][filled[key] : filled[key] + len(rows)] = rows
                filled[key] += len(rows)
            check_written()
        for key, table in tables.items():
            if key.startswith("obs/"):
                _add_next_frames(demo, f"next_{key}", table)
        for key, values in episode_ends(record).items():
            demo[key] = values
        demo["states"] = np.empty((record.length, 0))  # There is no simulator to restore.


def _rows(chunk: FrameChunk, keys: dict[str, str]) -> dict[str, NDArray[Any]]:
    """Return what a chunk adds to each table, by the table's path."""
    rows = {key: chunk.values[name] for name, key in keys.items()}
    for key in keys.values():
        if key.startswith("depth/"):
            rows[observed_key(key)] = depth_share(rows[key])
    for channel, native in chunk.samples.items():
        if len(native.time_ns):
            rows |= {f"raw/{channel}/{key}": each for key, each in native._asdict().items()}
    return rows


def _raw_tables(demo: Any, layout: DatasetLayout, record: EpisodeRecord) -> dict[str, Any]:
    """Create the empty tables for each channel's own samples, and return them by their paths."""
    tables: dict[str, Any] = {}
    for channel, count in record.samples.items():
        columns = layout.streams[channel].columns
        group = f"raw/{channel}"
        times = _table(demo, f"{group}/time_ns", (count,), "int64")
        values = _table(demo, f"{group}/values", (count, len(columns)), "float64")
        _name_columns(values, columns)
        tables |= {f"{group}/time_ns": times, f"{group}/values": values}
    return tables


def _feature_table(
    demo: Any, key: str, feature: Feature, record: EpisodeRecord, first: NDArray[Any]
) -> Any:
    """Create the empty table of one feature, given the values of its ``first`` chunk.

    Images are compressed only if the first shrinks to a quarter, because gzip is slow on noise.
    """
    plain = False
    if feature.role == "picture":
        compressed_bytes = len(zlib.compress(first[0].tobytes(), 1))
        plain = compressed_bytes > first[0].nbytes / 4
    table = _table(demo, key, (record.length, *feature.shape), feature.dtype, plain)
    _name_columns(table, feature.names)
    if feature.role == "depth":
        table.attrs["unit"] = "mm" if feature.dtype == "uint16" else "m"
    return table


def _observed_depth_table(demo: Any, exact_key: str) -> Any:
    table = _table(demo, observed_key(exact_key), demo[exact_key].shape, "float32")
    table.attrs["full_scale_m"] = FULL_SCALE_MM / 1000
    return table


def _table(demo: Any, key: str, shape: tuple[int, ...], dtype: str, plain: bool = False) -> Any:
    """Create an empty table, which is compressed in blocks of whole rows unless it is ``plain``."""
    if plain or 0 in shape:
        return demo.create_dataset(key, shape, dtype)
    size = np.dtype(dtype).itemsize
    rows = min(shape[0], max(1, BLOCK_BYTES // (size * math.prod(shape[1:]))))
    block = rows, *shape[1:]
    return demo.create_dataset(key, shape, dtype, chunks=block, shuffle=size > 1, **_GZIP)


def _name_columns(table: Any, names: tuple[str, ...]) -> None:
    if names:  # As one JSON text, since an attribute's array is limited to 64 kB.
        table.attrs["names"] = json.dumps(names)


def _add_next_frames(demo: Any, key: str, table: Any) -> None:
    """Add a virtual table that shows ``table`` one frame later, and repeats its last frame."""
    source = h5py.VirtualSource(".", table.name, table.shape, table.dtype)
    view = h5py.VirtualLayout(table.shape, table.dtype)
    view.dcpl.set_obj_track_times(False)  # So that the same bags give the same bytes.
    if len(table) > 1:
        view[:-1] = source[1:]
    view[-1:] = source[-1:]
    demo.require_group("next_obs")
    demo.create_virtual_dataset(key, view, fillvalue=np.nan if table.dtype.kind == "f" else None)
