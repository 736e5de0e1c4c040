"""The timeline's rows of events and of disagreements.

Proposals and the operator's marks stay where they were made, in the rows *proposed* and *marked*.
The row *reviewed* shows where the accepted events now are. A symbol is filled if this reviewer has
accepted the event, struck out if they have rejected it, and otherwise hollow.

A click selects an event or a disagreement, and a drag moves an event.
"""

from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import NamedTuple

from contact_rig.events import Event
from contact_rig_data.labels import Disagreement, Item
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.review.axis import (
    TimeAxis,
    TimelineStrip,
    draw_caption,
    draw_row_name,
    grid_colour,
)
from contact_rig_rqt.review.editor import ReviewEditor
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme, tint
from contact_rig_rqt.widgets import CENTRE

# The width of a symbol.
_SYMBOL_PX = 14
# A symbol is left out if it is nearer than this to the one before, unless it is selected.
_MIN_SYMBOL_STEP_PX = 4
# A row is crowded, and gets ticks, if its symbols side by side would fill it this many times.
_CROWDED_FILL = 1.5
# The mouse must go this far before it drags an event, so that a click moves nothing.
_DRAG_PX = 4

_HOLLOW_GLYPHS = {"▼": "▽", "▲": "△", "◆": "◇", "●": "○"}
_STATUS_PREFIXES = {"pending": "", "accepted": "✓ ", "rejected": "✕ "}
_BY_TIME = attrgetter("time_ns")


class RowSymbol(NamedTuple):
    """One event or disagreement, as one row shows it.

    Attributes:
        time_ns: Where the symbol stands.
        end_ns: Where the event or the disagreement ends, if it lasts.
        kind: The kind of event, or empty for a disagreement.
        glyph: The character that is drawn.
        caption: The text beside it.
        subject: What a click on it selects.
    """

    time_ns: int
    end_ns: int | None
    kind: str
    glyph: str
    caption: str
    subject: Item | Disagreement


_PlacedSymbols = list[tuple[QtCore.QRectF, RowSymbol]]


class EventRows(TimelineStrip):
    """The rows *proposed*, *marked*, *reviewed* and *disputed*, as far as they are needed."""

    def __init__(self, axis: TimeAxis, editor: ReviewEditor) -> None:
        super().__init__(axis)
        self._editor = editor
        self._row_height = self.fontMetrics().height() + 5
        self._symbols: dict[str, list[RowSymbol]] = {}
        self._grabbed_x: int | None = None  # Where the mouse went down on an event.
        self._dragged_to_ns: int | None = None
        editor.labels_changed.connect(self._rebuild)
        editor.changed.connect(self.invalidate_backdrop)
        axis.view.panned.connect(self.invalidate_backdrop)
        self._rebuild()

    def rows(self) -> dict[str, QtCore.QRectF]:
        """Return the box of each row that is shown, by its name."""
        return {
            name: self.axis.row(index * self._row_height, self._row_height)
            for index, name in enumerate(self._symbols)
        }

    def draw_backdrop(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the grid, and each row with its name and its symbols."""
        self.axis.draw_grid(painter, theme, self.axis.row(0, self.height()))
        selection = self._editor.dispute or self._editor.selected
        for name, row in self.rows().items():
            draw_row_name(painter, theme, row, name)
            painter.setPen(grid_colour(theme))
            painter.drawLine(row.topLeft(), row.topRight())
            placed = self._place_symbols(name, row)
            if len(placed) * _SYMBOL_PX > _CROWDED_FILL * row.width():
                self._draw_ticks(painter, theme, row, [symbol for _, symbol in placed])
                # Only the selection keeps its symbol. A caption could not be read on the ticks.
                placed = [
                    (box, symbol._replace(caption=""))
                    for box, symbol in placed
                    if symbol.subject is selection
                ]
            self._draw_symbols(painter, theme, row, placed, selection)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the backdrop, the cursor, and the line to which an event is being dragged."""
        whole = self.axis.row(0, self.height())
        self.paste_backdrop(painter, theme)
        painter.setOpacity(0.4)  # The selected symbol lies under the cursor.
        self.axis.draw_cursor(painter, theme, whole)
        painter.setOpacity(1)
        if self._dragged_to_ns is not None:
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.accent), 3))
            self.axis.draw_line(painter, self._dragged_to_ns, whole)

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Select the symbol under the mouse. Anywhere else, seek or pan as any strip does."""
        if event is None:
            return
        is_left = event.button() == Qt.MouseButton.LeftButton
        subject = self._subject_at(QtCore.QPointF(event.pos())) if is_left else None
        if subject is None:
            super().mousePressEvent(event)
        elif isinstance(subject, Item):
            self._grabbed_x = event.x()
            self._editor.select(subject, centre=False)
        else:
            self._editor.select_dispute(subject)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Drag a grabbed event. The cursor goes along, so the pictures show the new time."""
        if self._grabbed_x is None or event is None:
            super().mouseMoveEvent(event)
        elif self._dragged_to_ns is not None or abs(event.x() - self._grabbed_x) >= _DRAG_PX:
            self._dragged_to_ns = self.axis.time_at(event.x())
            self.axis.view.seek(self._dragged_to_ns)

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Save the new time of an event that was dragged."""
        time_ns = self._dragged_to_ns
        self._grabbed_x = None
        self._dragged_to_ns = None
        if time_ns is not None:
            self._editor.move_selected(time_ns)
            self.update()

    def _rebuild(self) -> None:
        self._symbols = _symbols_by_row(self._editor)
        self.setFixedHeight(len(self._symbols) * self._row_height + 1)

    def _place_symbols(self, name: str, row: QtCore.QRectF) -> _PlacedSymbols:
        """Return a row's symbols in view with their boxes. Those at one time stand side by side."""
        symbols = self._symbols[name]
        first = bisect_left(symbols, self.axis.view.start_ns, key=_BY_TIME)
        stop = bisect_right(symbols, self.axis.view.end_ns, key=_BY_TIME)
        placed: _PlacedSymbols = []
        previous_ns = None
        previous_right = 0.0
        for symbol in symbols[first:stop]:
            if symbol.time_ns == previous_ns:
                left = previous_right - 2
            else:
                left = self.axis.x(symbol.time_ns) - _SYMBOL_PX / 2
            box = QtCore.QRectF(left + 0.5, row.top(), _SYMBOL_PX, row.height())
            placed.append((box, symbol))
            previous_ns = symbol.time_ns
            previous_right = box.right()
        return placed

    def _subject_at(self, point: QtCore.QPointF) -> Item | Disagreement | None:
        """Return the subject of the symbol at a point, or of the nearest where several overlap."""
        hits = [
            (abs(box.center().x() - point.x()), symbol.subject)
            for name, row in self.rows().items()
            for box, symbol in self._place_symbols(name, row)
            if box.contains(point)
        ]
        if not hits:
            return None
        _, subject = min(hits, key=lambda hit: hit[0])
        return subject

    def _draw_ticks(
        self, painter: QtGui.QPainter, theme: Theme, row: QtCore.QRectF, symbols: list[RowSymbol]
    ) -> None:
        """Draw a crowded row as ticks. Each kind has its own height, so that none hides another."""
        tick_height = (row.height() - 2) / len(EVENT_SYMBOLS)
        levels = {kind: level for level, kind in enumerate(EVENT_SYMBOLS)}
        for x, kind in {(int(self.axis.x(symbol.time_ns)), symbol.kind) for symbol in symbols}:
            top = row.top() + 1 + tick_height * levels.get(kind, 0)
            painter.fillRect(QtCore.QRectF(x, top, 1, tick_height), QtGui.QColor(theme.event(kind)))

    def _draw_symbols(
        self,
        painter: QtGui.QPainter,
        theme: Theme,
        row: QtCore.QRectF,
        placed: _PlacedSymbols,
        selection: Item | Disagreement | None,
    ) -> None:
        """Draw symbols from left to right, each with its caption in the room before the next."""
        next_lefts = [box.left() for box, _ in placed[1:]] + [row.right()]
        drawn_left = -float("inf")
        for (box, symbol), next_left in zip(placed, next_lefts, strict=False):
            is_selected = symbol.subject == selection
            if not is_selected and box.left() < drawn_left + _MIN_SYMBOL_STEP_PX:
                continue
            drawn_left = box.left()
            self._draw_symbol(painter, theme, row, box, symbol, is_selected)
            room_px = next_left - box.right() - 6
            room = QtCore.QRectF(box.right() + 4, row.top(), room_px, row.height())
            colour = theme.muted if _is_rejected(symbol) else theme.text
            draw_caption(painter, room, symbol.caption, colour)

    def _draw_symbol(
        self,
        painter: QtGui.QPainter,
        theme: Theme,
        row: QtCore.QRectF,
        box: QtCore.QRectF,
        symbol: RowSymbol,
        is_selected: bool,
    ) -> None:
        colour = _symbol_colour(theme, symbol)
        # An onset gets no bar for its length, since the row of contact states shows that.
        if symbol.end_ns and symbol.kind != "onset":
            length = self.axis.between(symbol.time_ns, symbol.end_ns, row)
            painter.fillRect(length.adjusted(0, row.height() - 4, 0, -1), tint(colour, 0.7))
        if is_selected:
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.text), 1))
            painter.setBrush(QtGui.QColor(theme.surface))
            painter.drawRect(box.adjusted(-2, 1, 1, -2))
        painter.setPen(QtGui.QColor(colour))
        painter.drawText(box, CENTRE, symbol.glyph)
        if _is_rejected(symbol):
            inset = QtCore.QPointF(1, -4)
            painter.drawLine(box.bottomLeft() + inset, box.topRight() - inset)


def _symbols_by_row(editor: ReviewEditor) -> dict[str, list[RowSymbol]]:
    """Return the symbols of each row that is to be shown, in order of time."""
    rows: dict[str, list[RowSymbol]] = {"proposed": [], "marked": [], "reviewed": []}
    for item in editor.review.items():
        if item.source in ("proposed", "marked"):
            caption = f"{_STATUS_PREFIXES[item.status]}{item.original.kind}"
            if item.source == "proposed":
                caption += f" {item.original.confidence:.2f}"
            rows[item.source].append(_event_symbol(item, item.original, caption))
        if item.status == "accepted":
            rows["reviewed"].append(_event_symbol(item, item.event, item.event.kind))
        elif accepted_by := ", ".join(name for name, event in item.others if event):
            caption = f"{item.event.kind} ({accepted_by})"
            rows["reviewed"].append(_event_symbol(item, item.event, caption))
    rows["disputed"] = [
        RowSymbol(dispute.start_ns, dispute.end_ns, "", "≠", dispute.describe(), dispute)
        for dispute in editor.disputes()
    ]
    shown_if_empty = ("reviewed",) if editor.review.blind else ("proposed", "reviewed")
    return {
        name: sorted(symbols, key=_BY_TIME)
        for name, symbols in rows.items()
        if symbols or name in shown_if_empty
    }


def _event_symbol(item: Item, event: Event, caption: str) -> RowSymbol:
    """Return the symbol for one version of an item's event: the original, or the present one."""
    glyph = EVENT_SYMBOLS.get(event.kind, "●")
    if item.status != "accepted":
        glyph = _HOLLOW_GLYPHS[glyph]
    if event.hand:
        caption += f" {event.hand}"
    return RowSymbol(event.time_ns, event.end_ns, event.kind, glyph, caption, item)


def _is_rejected(symbol: RowSymbol) -> bool:
    return isinstance(symbol.subject, Item) and symbol.subject.status == "rejected"


def _symbol_colour(theme: Theme, symbol: RowSymbol) -> str:
    if isinstance(symbol.subject, Disagreement):
        return theme.bad
    return theme.muted if _is_rejected(symbol) else theme.event(symbol.kind)
