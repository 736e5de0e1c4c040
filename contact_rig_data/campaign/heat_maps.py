"""Draw a campaign's coverage as heat maps.

Each panel counts episodes by two axes of labels. The first is the grid of material and geometry,
which also shows each cell's target. The figure grows with the number of labels.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from contact_rig.files.plots import save_figure
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.planning import TargetProgress
from contact_rig_data.campaign.tally import GRID_AXES, cell_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The figure's two bands of panels. Each panel is the axis of its rows and that of its columns.
_BANDS = (
    (GRID_AXES, ("failure_cause", "recovery")),
    (("task", "outcome"), ("task", "grasp_type"), ("task", "operator")),
)

# The sizes and colours below were all chosen by judgement, to keep the figure legible.

# The most rows, and the most columns, that a panel shows.
_MAX_LABELS = 30
# A label with more letters than this is cut.
_MAX_LETTERS = 22
# The height of one row of cells.
_ROW_INCHES = 0.3
# The width of one column of cells.
_COLUMN_INCHES = 0.5
# The height that a band needs for its titles and its slanted column labels.
_BAND_MARGIN_INCHES = 1.5
# The width that a band needs for its row labels.
_SIDE_MARGIN_INCHES = 5
# The height of the figure's heading.
_HEADING_INCHES = 0.6
# The least width of the figure, which leaves room for the panels' titles.
_MIN_WIDTH_INCHES = 13

_SHORT_OF_TARGET_COLOUR = "#b3261e"
_ZERO_COLOUR = "#8a8a8a"
_EMPTY_CELL_COLOUR = "#f4f4f4"

# The row or the column of the episodes that have no label on an axis.
_NO_LABEL = "(none)"


@dataclass(frozen=True)
class _HeatMap:
    """The content of one panel.

    Attributes:
        rows: The labels of the rows that are shown.
        columns: The labels of the columns that are shown.
        counts: The episodes of each pair of a row's and a column's label.
        targets: The episodes wanted, by ``cell_label``. Empty except in the grid.
    """

    title: str
    rows: list[str]
    columns: list[str]
    counts: Counter[tuple[str, str]]
    targets: Mapping[str, int]


def save_heat_maps(holdings: Holdings, progress: Sequence[TargetProgress], path: Path) -> None:
    """Draw the heat maps, and write them in the format that the file's suffix names.

    Args:
        holdings: What the campaign holds.
        progress: What ``progress_on_targets`` gives for it.
        path: The picture file.

    Raises:
        ConfigError: The file cannot be written.
    """
    # Deferred, because matplotlib is slow to import and most runs draw nothing.
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    bands = [[_heat_map(holdings, progress, *pair) for pair in band] for band in _BANDS]
    most_rows = [max(len(panel.rows) for panel in band) for band in bands]
    band_heights = [_BAND_MARGIN_INCHES + _ROW_INCHES * rows for rows in most_rows]
    most_columns = max(sum(len(panel.columns) for panel in band) for band in bands)
    width = max(_MIN_WIDTH_INCHES, _SIDE_MARGIN_INCHES + _COLUMN_INCHES * most_columns)

    layout = ConstrainedLayoutEngine(h_pad=0.08)
    figure = Figure(figsize=(width, _HEADING_INCHES + sum(band_heights)), layout=layout)
    subfigures = figure.subfigures(len(bands), height_ratios=band_heights, squeeze=False)[:, 0]
    for subfigure, band in zip(subfigures, bands, strict=True):
        panel_widths = [1 + len(panel.columns) for panel in band]
        all_axes = subfigure.subplots(1, len(band), width_ratios=panel_widths)
        for axes, panel in zip(all_axes, band, strict=True):
            _draw_cells(axes, panel)
            _draw_labels(axes, panel)

    heading = f"{holdings.campaign.settings.name or 'Coverage'}: {len(holdings.episodes)} episodes"
    if holdings.simulated:
        heading += f" ({holdings.simulated} simulated)"
    figure.suptitle(heading, parse_math=False)
    layout.execute(figure)
    figure.set_layout_engine(None)  # With an engine, saving would draw everything twice.
    save_figure(figure, path)


def _heat_map(
    holdings: Holdings, progress: Sequence[TargetProgress], row_axis: str, column_axis: str
) -> _HeatMap:
    counts: Counter[tuple[str, str]] = Counter()
    for episode in holdings.episodes:
        counts.update(_label_pairs(episode, row_axis, column_axis))
    rows = _axis_labels(holdings, row_axis, used={row for row, _ in counts})
    columns = _axis_labels(holdings, column_axis, used={column for _, column in counts})

    title = f"{row_axis} by {column_axis}".replace("_", " ").capitalize()
    targets = {}
    if (row_axis, column_axis) == GRID_AXES:
        title += ": episodes / target, red where short"
        targets = {each.label: each.target for each in progress if each.axis == "cell"}
    if max(len(rows), len(columns)) > _MAX_LABELS:
        title += f" (the first {_MAX_LABELS})"
    return _HeatMap(title, rows[:_MAX_LABELS], columns[:_MAX_LABELS], counts, targets)


def _label_pairs(episode: EpisodeFacts, row_axis: str, column_axis: str) -> set[tuple[str, str]]:
    """Return the cells of a panel in which an episode counts."""
    if column_axis == "recovery":
        # Each recovery belongs to one failure, and not to all failures of its episode.
        return set(zip(episode.failure_cause, episode.recovery, strict=True))
    rows = episode.labels(row_axis) or (_NO_LABEL,)
    columns = episode.labels(column_axis) or (_NO_LABEL,)
    return set(product(rows, columns))


def _axis_labels(holdings: Holdings, axis: str, used: set[str]) -> list[str]:
    """Return an axis's labels, and ``_NO_LABEL`` if that is used or there would be none."""
    labels = list(holdings.tally.axes[axis])
    if not labels or _NO_LABEL in used:
        labels.append(_NO_LABEL)
    return labels


def _draw_cells(axes: "Axes", panel: _HeatMap) -> None:
    grid = np.array([[panel.counts[row, column] for column in panel.columns] for row in panel.rows])
    highest = max(1, grid.max())
    # The colour scale reaches beyond the counts at both ends. So one episode already shows a tint,
    # and the fullest cell stays light enough for black text.
    axes.pcolormesh(
        np.where(grid > 0, grid, np.nan),
        cmap="Blues",
        vmin=-0.2 * highest,
        vmax=2 * highest,
        edgecolors="w",
        linewidth=1,
    )
    axes.set_facecolor(_EMPTY_CELL_COLOUR)
    for (y, x), count in np.ndenumerate(grid):
        target = panel.targets.get(cell_label(panel.rows[y], panel.columns[x]), 0)
        axes.text(
            x + 0.5,
            y + 0.5,
            f"{count} / {target}" if target else str(count),
            color=_text_colour(count, target),
            ha="center",
            va="center",
            fontsize=9,
            in_layout=False,
        )


def _text_colour(count: int, target: int) -> str:
    if count < target:
        return _SHORT_OF_TARGET_COLOUR
    return "black" if count else _ZERO_COLOUR


def _draw_labels(axes: "Axes", panel: _HeatMap) -> None:
    # The labels are users' text, in which a dollar sign must not begin a formula.
    axes.set_xticks(
        np.arange(len(panel.columns)) + 0.5,
        [_shortened(label) for label in panel.columns],
        parse_math=False,
        rotation=30,
        ha="right",
        rotation_mode="anchor",
    )
    axes.set_yticks(
        np.arange(len(panel.rows)) + 0.5,
        [_shortened(label) for label in panel.rows],
        parse_math=False,
    )
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(panel.title, loc="left", fontsize=11)


def _shortened(label: str) -> str:
    return label if len(label) <= _MAX_LETTERS else label[: _MAX_LETTERS - 1] + "…"
