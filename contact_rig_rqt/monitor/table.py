"""The Monitor's table, which has a row of figures for each channel."""

from collections.abc import Sequence

from contact_rig_rqt.live.verdict import level_colour, trouble_colours
from contact_rig_rqt.monitor.judge import ChannelRow
from contact_rig_rqt.qt import QtCore, QtGui
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import LEFT, RIGHT, Canvas, draw_text, scaled_font

_HEADINGS = ("channel", "state", "rate", "declared", "latency", "arrival", "drift", "drops", "gaps")
_UNITS = ("", "", "Hz", "Hz", "ms", "ms", "ppm", "", "")
_NAME_COLUMN = _HEADINGS.index("channel")
_STATE_COLUMN = _HEADINGS.index("state")
_RATE_COLUMN = _HEADINGS.index("rate")
# These columns are at least as wide as these texts, so that the table stands still as they change.
_WIDEST_USUAL_TEXTS = {_STATE_COLUMN: "OFF CLOCK   ", _RATE_COLUMN: "0000.0"}

# The space at the left and at the right of the table.
_MARGIN_PX = 8
# The height of the headings and their units together.
_HEADER_LINES = 1.7
# A row is one line high, and grows up to this if there is room.
_MAX_ROW_LINES = 1.6
# The least width at which the figures leave room for the names.
_MIN_WIDTH_LINES = 26
# The size of the cells' text, as a multiple of the ordinary font's.
_CELL_FONT_SCALE = 0.88


def row_texts(row: ChannelRow) -> tuple[str, ...]:
    """Return the text of each cell of a row, from left to right."""
    return (
        row.name,
        f"{row.verdict.level.symbol} {row.verdict.headline}",
        _format_figure(row.rate_hz, ".4g"),
        _format_figure(row.declared_hz, "g"),
        _format_figure(row.latency_ms, ".1f"),
        _format_figure(row.arrival_ms, ".0f"),
        _format_figure(row.drift_ppm, ".0f"),
        _format_figure(row.drops, ".0f"),
        _format_figure(row.gaps, ".0f"),
    )


def _format_figure(value: float | None, format_spec: str) -> str:
    """Write a figure, or a dash if it is unknown. One of four digits or more gets no decimals."""
    if value is None:
        return "-"
    text = format(value, ".0f" if abs(value) >= 1000 else format_spec)
    return "0" if text == "-0" else text


class ChannelTable(Canvas):
    """A row for each channel. The whole row of a channel in trouble is filled.

    Args:
        channel_count: How many rows to make room for.

    Attributes:
        rows: The rows that are shown.
    """

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.rows: list[ChannelRow] = []
        self._texts: list[tuple[str, ...]] = []
        self._line_height = self.fontMetrics().height() + 2
        min_lines = channel_count + _HEADER_LINES
        max_lines = _MAX_ROW_LINES * channel_count + _HEADER_LINES
        self.setMinimumWidth(_MIN_WIDTH_LINES * self._line_height)
        self.setMinimumHeight(round(min_lines * self._line_height) + 6)
        self.setMaximumHeight(round(max_lines * self._line_height) + 6)

    def set_rows(self, rows: list[ChannelRow]) -> None:
        """Show new figures. The table is repainted only if some text has changed."""
        self.rows = rows
        texts = [row_texts(row) for row in rows]
        if texts != self._texts:
            self._texts = texts
            self.update()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Write the headings, their units and the rows."""
        painter.setFont(scaled_font(self, 0.78))
        widths = self._column_widths(painter.fontMetrics())
        muted = [theme.muted] * len(_HEADINGS)
        line_height = self._line_height
        _draw_cells(painter, 2.0, line_height, widths, _HEADINGS, muted)
        _draw_cells(painter, 0.75 * line_height, line_height, widths, _UNITS, muted)

        painter.setFont(scaled_font(self, _CELL_FONT_SCALE))
        top = _HEADER_LINES * line_height
        room_per_row = (self.height() - top - 4) / max(1, len(self.rows))
        row_height = min(_MAX_ROW_LINES * line_height, room_per_row)
        for row, texts in zip(self.rows, self._texts, strict=True):
            level = row.verdict.level
            painter.fillRect(QtCore.QRectF(0, top, self.width(), 1), tint(theme.grid, 0.6))
            if level.is_trouble:
                fill, ink = trouble_colours(level)
                row_box = QtCore.QRectF(0, top + 1, self.width(), row_height)
                painter.fillRect(row_box, QtGui.QColor(fill))
                colours = [ink] * len(texts)
            else:
                colours = [theme.text] * len(texts)
                colours[_STATE_COLUMN] = level_colour(theme, level)
            _draw_cells(painter, top, row_height, widths, texts, colours)
            top += row_height

    def _column_widths(self, heading_metrics: QtGui.QFontMetrics) -> list[float]:
        """Fit each column to its content. If room is lacking, only the names are cut short."""
        cell_metrics = QtGui.QFontMetrics(scaled_font(self, _CELL_FONT_SCALE))
        widths = []
        for column, heading in enumerate(_HEADINGS):
            needed = [cell_metrics.horizontalAdvance(texts[column]) for texts in self._texts]
            needed.append(heading_metrics.horizontalAdvance(heading))
            widths.append(max(needed) + 5.0)
        for column, text in _WIDEST_USUAL_TEXTS.items():
            widths[column] = max(widths[column], cell_metrics.horizontalAdvance(text))

        spare = self.width() - 2 * _MARGIN_PX - sum(widths)
        if spare < 0:
            widths[_NAME_COLUMN] += spare
            return widths
        return [width + spare / len(widths) for width in widths]


def _draw_cells(
    painter: QtGui.QPainter,
    top: float,
    height: float,
    widths: Sequence[float],
    texts: Sequence[str],
    colours: Sequence[str],
) -> None:
    """Write one line of the table. Words are aligned to the left, and figures to the right."""
    left = float(_MARGIN_PX)
    for column, (width, text, colour) in enumerate(zip(widths, texts, colours, strict=True)):
        align = LEFT if column in (_NAME_COLUMN, _STATE_COLUMN) else RIGHT
        draw_text(painter, QtCore.QRectF(left, top, width, height), text, colour, align)
        left += width
