"""Draw a campaign's coverage: the grid against its targets, and four further pairs of axes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from contact_rig.files.plots import save_figure
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.gaps import Goal
from contact_rig_data.campaign.holdings import Holdings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PANELS = {
    "a": ("material", "geometry"),
    "b": ("failure_cause", "recovery"),
    "c": ("task", "outcome"),
    "d": ("task", "grasp_type"),
    "e": ("task", "operator"),
}
_MOST_LABELS, _MOST_LETTERS = 30, 22
_NONE, _SHORT = "(none)", "#b3261e"
_IN_CELL: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9, "in_layout": False}
_Cell = tuple[str, str]


def save_heat_maps(holdings: Holdings, goals: Sequence[Goal], path: Path) -> None:
    """Write a picture in the format that the suffix names."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    counts = {key: _cross(holdings.episodes, *pair) for key, pair in _PANELS.items()}
    labels = {
        key: [_labels(holdings, axis, counts[key], side) for side, axis in enumerate(pair)]
        for key, pair in _PANELS.items()
    }
    heights = [
        1.5 + 0.3 * max(len(labels[k][0][:_MOST_LABELS]) for k in row) for row in ("ab", "cde")
    ]
    columns = max(sum(len(labels[k][1][:_MOST_LABELS]) for k in row) for row in ("ab", "cde"))
    layout = ConstrainedLayoutEngine(h_pad=0.08)
    figure = Figure(figsize=(max(13, 5 + 0.5 * columns), 0.6 + sum(heights)), layout=layout)
    targets = {goal.label: goal.target for goal in goals if goal.axis == "cell"}
    rows = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
    for row, keys in zip(rows, ("ab", "cde"), strict=True):
        widths = [1 + len(labels[key][1][:_MOST_LABELS]) for key in keys]
        for key, axes in zip(keys, row.subplots(1, len(keys), width_ratios=widths), strict=True):
            _draw(axes, counts[key], labels[key], targets if key == "a" else {})
            title = " by ".join(_PANELS[key]).replace("_", " ").capitalize()
            title += ": episodes / target, red where short" * (key == "a")
            cut = max(map(len, labels[key])) > _MOST_LABELS
            axes.set_title(title + f" (the first {_MOST_LABELS})" * cut, loc="left", fontsize=11)
    simulated = holdings.simulated
    heading = f"{holdings.campaign.settings.name or 'Coverage'}: {len(holdings.episodes)} episodes"
    figure.suptitle(heading + f" ({simulated} simulated)" * bool(simulated), parse_math=False)
    layout.execute(figure)
    figure.set_layout_engine(None)  # With one, saving draws everything twice.
    save_figure(figure, path)


def _cross(episodes: Sequence[EpisodeFacts], rows: str, columns: str) -> Counter[_Cell]:
    if columns == "recovery":
        pairs = (set(zip(e.failure_cause, e.recovery, strict=True)) for e in episodes)
    else:
        pairs = (
            set(product(e.labels(rows) or [_NONE], e.labels(columns) or [_NONE])) for e in episodes
        )
    return Counter(cell for cells in pairs for cell in cells)


def _labels(holdings: Holdings, axis: str, counts: Counter[_Cell], side: int) -> list[str]:
    known = list(holdings.tally.axes[axis])
    return known + [_NONE] * (not known or any(cell[side] == _NONE for cell in counts))


def _draw(
    axes: "Axes", counts: Counter[_Cell], labels: Sequence[list[str]], targets: Mapping[str, int]
) -> None:
    rows, columns = (names[:_MOST_LABELS] for names in labels)
    grid = np.array([[counts[row, column] for column in columns] for row in rows])
    top = max(1, grid.max())
    shown = np.where(grid > 0, grid, np.nan)
    axes.pcolormesh(shown, cmap="Blues", vmin=-0.2 * top, vmax=2 * top, edgecolors="w", linewidth=1)
    axes.set_facecolor("#f4f4f4")
    for (y, x), count in np.ndenumerate(grid):
        target = targets.get(f"{rows[y]} {columns[x]}", 0)
        colour = _SHORT if count < target else "black" if count else "#8a8a8a"
        text = f"{count} / {target}" if target else str(count)
        axes.text(x + 0.5, y + 0.5, text, color=colour, **_IN_CELL)
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(
        np.arange(len(columns)) + 0.5, list(map(_short, columns)), parse_math=False, **slanted
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, list(map(_short, rows)), parse_math=False)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _short(label: str) -> str:
    return label if len(label) <= _MOST_LETTERS else label[: _MOST_LETTERS - 1] + "…"
