"""The statistics of every feature, for one episode or for several."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.dataset.layout import (
    HISTORY,
    STATE,
    DatasetLayout,
    Feature,
    valid_name,
    value_name,
    window_names,
)
from contact_rig_data.export.lerobot.column_statistics import ColumnStatistics, Stats
from contact_rig_data.export.lerobot.pixel_statistics import pixel_stats
from contact_rig_data.export.lerobot.table import INDEXES


class FeatureStats:
    """Running statistics of every feature in a layout.

    Only valid samples count, so not masked frames, bad samples or a window's padding. The action
    counts in every frame, since a trainer has to reproduce all of it.

    The samples of a window are pooled, whichever row they are in. That is as cheap for a wide
    window as for a narrow one. The result is repeated for each row, to fit the stored feature.
    """

    def __init__(self, layout: DatasetLayout) -> None:
        self._frames = 0
        self._masks_by_feature = _masks_by_feature(layout)
        self._features = (*layout.features, *INDEXES)
        self._pixels: dict[str, Any] = {f.name: 0 for f in self._features if f.is_image}
        self._summaries = {
            f.name: ColumnStatistics(_width(f)) for f in self._features if not f.is_image
        }

    def add(self, values: Mapping[str, Any]) -> None:
        """Add N frames, given as an (N, ...) array for every feature but the images."""
        self._frames += len(values["index"])
        for feature in self._features:
            if not feature.is_image:
                self._summaries[feature.name].add(
                    _rows(feature, values, self._masks_by_feature.get(feature.name))
                )

    def add_pixels(self, counts: Mapping[str, Any]) -> None:
        """Add what ``count_pixels`` gave for each image feature."""
        self._pixels = {name: total + counts[name] for name, total in self._pixels.items()}

    def merge(self, other: "FeatureStats") -> None:
        """Add all that ``other`` was given."""
        self._frames += other._frames
        self.add_pixels(other._pixels)
        for name, summary in self._summaries.items():
            summary.merge(other._summaries[name])

    def stats(self) -> dict[str, Stats]:
        """Return each feature's statistics, in the shapes that LeRobot's normaliser expects."""
        return {feature.name: self._stats_of(feature) for feature in self._features}

    def _stats_of(self, feature: Feature) -> Stats:
        if feature.is_image:
            return pixel_stats(self._pixels[feature.name], self._frames)
        stats = self._summaries[feature.name].stats(self._frames)
        if _is_padded(feature):
            for key in stats.keys() - {"count"}:
                stats[key] = _shortened(stats[key]) * feature.shape[0]
        return stats


def _is_padded(feature: Feature) -> bool:
    """Return whether a feature is a window, in which only some of the rows are samples."""
    return feature.role == "window" and bool(feature.shape)


def _width(feature: Feature) -> int:
    """How many columns have statistics of their own."""
    shape = feature.shape[1:] if _is_padded(feature) else feature.shape
    return shape[0] if shape else 1


def _masks_by_feature(layout: DatasetLayout) -> dict[str, list[str]]:
    """Name, for each feature of measurements, the mask of each of its columns."""
    owners = {
        STATE: [valid_name(item.channel) for item in layout.state],
        HISTORY: [valid_name(item.channel) for item in layout.history.items] * layout.history.steps,
    }
    for name, stream in layout.streams.items():
        if not stream.spec.is_command:
            owners[value_name(name, stream)] = [valid_name(name)] * len(stream.columns)
    return owners


def _rows(feature: Feature, values: Mapping[str, Any], masks: list[str] | None) -> NDArray[Any]:
    """Return a feature's values as (N, width) rows for its statistics.

    A window's padding and bad samples are left out, and other masked numbers become NaN.
    """
    rows: NDArray[Any] = values[feature.name]
    if _is_padded(feature):
        samples, _, valid, counts = window_names(feature.channel)
        filled = np.arange(feature.shape[0]) < values[counts][:, None]
        rows = rows[values[valid] if feature.name == samples else filled]
    rows = rows.reshape(-1, _width(feature))
    if masks and not all(values[mask].all() for mask in set(masks)):
        rows = np.where(np.column_stack([values[mask] for mask in masks]), rows, np.nan)
    return rows


def _shortened(numbers: list[float]) -> list[float]:
    """Round to the digits of float32, in which LeRobot normalises. That halves the JSON."""
    return [float(str(np.float32(number))) for number in numbers]
