"""``meta/info.json`` and ``meta/stats.json``, as far as both versions of the format agree."""

import json
from pathlib import Path
from typing import Any

from contact_rig_data.export.dataset.episodes import Dataset
from contact_rig_data.export.dataset.layout import DatasetLayout, Feature
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.lerobot.column_statistics import Stats
from contact_rig_data.export.lerobot.depth import depth_info, depth_key
from contact_rig_data.export.lerobot.paths import CHUNK_FILES, PathTemplates, with_folder
from contact_rig_data.export.lerobot.table import INDEXES, stored_width
from contact_rig_data.export.lerobot.video import video_info

INFO = "meta/info.json"
# The keys that change if someone adds or removes episodes or features, or converts the dataset.
_COMPARED_KEYS = ("codebase_version", "total_episodes", "total_frames", "fps", "features", "splits")


def video_keys(layout: DatasetLayout) -> list[str]:
    """Return the names of the features that are stored as video."""
    return [feature.name for feature in layout.features if feature.is_image]


def common_info(dataset: Dataset, version: str, templates: PathTemplates) -> dict[str, Any]:
    """Return the keys of ``info.json`` that every version has. ``version`` is such as "v3.0"."""
    layout = dataset.layout
    splits: dict[str, list[int]] = {}
    for entry in dataset.entries:
        splits.setdefault(entry.split, []).append(entry.index)
    features = {f.name: _describe(layout, f) for f in (*layout.features, *INDEXES)}
    features |= {depth_key(f): depth_info(f) for f in layout.features if f.role == "depth"}
    return {
        "codebase_version": version,
        "robot_type": layout.robot,
        "total_episodes": len(dataset.entries),
        "total_frames": sum(entry.record.length for entry in dataset.entries),
        "total_tasks": len({entry.record.instruction for entry in dataset.entries}),
        "chunks_size": CHUNK_FILES,
        "fps": layout.fps,
        "splits": {split: f"{each[0]}:{each[-1] + 1}" for split, each in splits.items()},
        "data_path": templates.data,
        "video_path": templates.video if video_keys(layout) else None,
        "features": features,
    }


def _describe(layout: DatasetLayout, feature: Feature) -> dict[str, Any]:
    """Return one feature's entry in ``info.json``. A window is declared flat."""
    if feature.is_image:
        return {
            "dtype": "video",
            "shape": (*feature.shape[:2], 3),
            "names": ["height", "width", "channels"],
            "info": video_info(layout, feature),
        }
    flat = {"dtype": feature.dtype, "shape": (stored_width(feature),)}
    if len(feature.shape) > 1:
        about = {"window_shape": feature.shape, "columns": feature.names}
        return flat | {"names": None, "info": about}
    return flat | {"names": feature.names or None}


def write_json(path: Path, content: object) -> None:
    """Write a small file that people may read."""
    with_folder(path).write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", "utf-8")


def compact_json(content: object) -> str:
    """Return ``content`` as one line of JSON without spaces."""
    return json.dumps(content, separators=(",", ":"), allow_nan=False)


def write_stats(folder: Path, stats: dict[str, Stats]) -> None:
    """Write ``meta/stats.json`` with one feature on each line, as a window's lists are long."""
    lines = [f"{json.dumps(name)}: {compact_json(each)}" for name, each in stats.items()]
    with_folder(folder / "meta/stats.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def info_difference(folder: Path, info: dict[str, Any]) -> str:
    """Say how the ``info.json`` in ``folder`` differs from ``info``, or return ""."""
    try:
        found = json.loads((folder / INFO).read_bytes())
        wanted = json.loads(json.dumps(info))
        for content in (found, wanted):
            features = content["features"].items()
            content["features"] = {name: [each["dtype"], each["shape"]] for name, each in features}
        differing = [key for key in _COMPARED_KEYS if found[key] != wanted[key]]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        return f"{INFO} cannot be read ({error!r})"
    return f"{INFO} has other {differing[0]}" if differing else ""


def check_untouched(folder: Path, info: dict[str, Any]) -> None:
    """Raise ``ExportError`` unless the dataset in ``folder`` still has the ``info`` that we wrote.

    An append would lose the episodes or features that other tools have added since.
    """
    if fault := info_difference(folder, info):
        raise ExportError(f"{folder} was changed since its export: {fault}. Use a new folder.")
