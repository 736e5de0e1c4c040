"""Rows of proposed, marked and reviewed events, and of disagreements. Events can be dragged."""

from bisect import bisect_left, bisect_right

from contact_rig_data.labels import Item
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.review.axis import Axis
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.strip import Strip
from contact_rig_rqt.review.symbols import Symbol, symbols_by_row
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme, tint
from contact_rig_rqt.widgets import CENTRE

_GLYPH, _DRAG_PIXELS = 14, 4


class EventRows(Strip):
    """A hollow symbol waits for this reviewer's verdict, or was rejected and is struck out."""

    def __init__(self, axis: Axis, editor: Editor) -> None:
        super().__init__(axis)
        self._editor, self._row_height = editor, self.fontMetrics().height() + 5
        self._rows: dict[str, list[Symbol]] = {}
        self._grabbed: tuple[Item, int] | None = None
        self._dragged_ns: int | None = None
        editor.relabelled.connect(self._rebuild)
        editor.changed.connect(self.forget_still)
        axis.view.panned.connect(self.forget_still)
        self._rebuild()

    def rows(self) -> dict[str, QtCore.QRectF]:
        """Where each row lies."""
        height = self._row_height
        return {name: self.axis.box(i * height, height) for i, name in enumerate(self._rows)}

    def _rebuild(self) -> None:
        self._rows = symbols_by_row(self._editor)
        self.setFixedHeight(len(self._rows) * self._row_height + 1)

    def _placed(self, name: str, row: QtCore.QRectF) -> list[tuple[QtCore.QRectF, Symbol]]:
        """The symbols in view. One that shares its time stands beside the other."""
        marks, view = self._rows[name], self.axis.view
        first = bisect_left(marks, view.start_ns, key=lambda mark: mark.time_ns)
        stop = bisect_right(marks, view.end_ns, key=lambda mark: mark.time_ns)
        placed: list[tuple[QtCore.QRectF, Symbol]] = []
        for mark in marks[first:stop]:
            shared = placed and placed[-1][1].time_ns == mark.time_ns
            left = placed[-1][0].right() - 2 if shared else self.axis.x(mark.time_ns) - _GLYPH / 2
            placed.append((QtCore.QRectF(left + 0.5, row.top(), _GLYPH, row.height()), mark))
        return placed

    def draw_still(self, painter: QtGui.QPainter, theme: Theme) -> None:
        self.axis.draw_grid(painter, theme, self.axis.box(0, self.height()))
        chosen = self._editor.dispute or self._editor.selected
        for name, row in self.rows().items():
            self.name_row(painter, theme, row, name)
            painter.setPen(tint(theme.grid, 0.55))
            painter.drawLine(row.topLeft(), row.topRight())
            placed, reached = self._placed(name, row), -1e9
            if len(placed) * _GLYPH > 1.5 * row.width():
                self._draw_ticks(painter, theme, row, [mark for _, mark in placed])
                placed = [(box, m._replace(text="")) for box, m in placed if m.subject is chosen]
            limits = [box.left() for box, _ in placed[1:]] + [row.right()]
            for (box, mark), limit in zip(placed, limits, strict=False):
                if box.left() >= reached + 4 or mark.subject == chosen:
                    self._draw_mark(painter, theme, row, box, mark, limit, mark.subject == chosen)
                    reached = box.left()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        whole = self.axis.box(0, self.height())
        painter.drawPixmap(0, 0, self.still(theme))
        painter.setOpacity(0.4)  # The selected symbol lies under the cursor.
        self.axis.draw_cursor(painter, theme, whole)
        painter.setOpacity(1)
        if self._dragged_ns is not None:
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.accent), 3))
            self.axis.draw_line(painter, self._dragged_ns, whole)

    def _draw_ticks(
        self, painter: QtGui.QPainter, theme: Theme, row: QtCore.QRectF, marks: list[Symbol]
    ) -> None:
        """Where symbols would hide each other, each kind is a tick at a height of its own."""
        height, kinds = (row.height() - 2) / len(EVENT_SYMBOLS), ["", *EVENT_SYMBOLS]
        for x, kind in {(int(self.axis.x(mark.time_ns)), mark.kind) for mark in marks}:
            top = row.top() + 1 + height * max(0, kinds.index(kind) - 1)
            painter.fillRect(QtCore.QRectF(x, top, 1, height), QtGui.QColor(theme.event(kind)))

    def _draw_mark(
        self,
        painter: QtGui.QPainter,
        theme: Theme,
        row: QtCore.QRectF,
        box: QtCore.QRectF,
        mark: Symbol,
        limit: float,
        chosen: bool,
    ) -> None:
        rejected = isinstance(mark.subject, Item) and mark.subject.status == "rejected"
        colour = theme.muted if rejected else theme.event(mark.kind) if mark.kind else theme.bad
        if mark.end_ns and mark.kind != "onset":  # An onset's contact is in the row of states.
            bar = self.axis.between(mark.time_ns, mark.end_ns, row)
            painter.fillRect(bar.adjusted(0, row.height() - 4, 0, -1), tint(colour, 0.7))
        if chosen:
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.text), 1))
            painter.setBrush(QtGui.QColor(theme.surface))
            painter.drawRect(box.adjusted(-2, 1, 1, -2))
        painter.setPen(QtGui.QColor(colour))
        painter.drawText(box, CENTRE, mark.glyph)
        if rejected:
            painter.drawLine(
                box.bottomLeft() + QtCore.QPointF(1, -4), box.topRight() + QtCore.QPointF(-1, 4)
            )
        room = QtCore.QRectF(box.right() + 4, row.top(), limit - box.right() - 6, row.height())
        self.caption(painter, room, mark.text, theme.muted if rejected else theme.text)

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        at = QtCore.QPointF(event.pos()) if event else QtCore.QPointF()
        under = [
            (abs(box.center().x() - at.x()), mark.subject)
            for name, row in self.rows().items()
            for box, mark in self._placed(name, row)
            if box.contains(at)
        ]
        if not under or not event or event.button() != Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)
        elif isinstance(subject := min(under, key=lambda pair: pair[0])[1], Item):
            self._grabbed = subject, event.x()
            self._editor.select(subject, centre=False)
        else:
            self._editor.show_dispute(subject)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if not self._grabbed or not event:
            super().mouseMoveEvent(event)
        elif self._dragged_ns is not None or abs(event.x() - self._grabbed[1]) >= _DRAG_PIXELS:
            self._dragged_ns = self.axis.time(event.x())
            self.axis.view.seek(self._dragged_ns)

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent | None) -> None:
        time_ns, self._grabbed, self._dragged_ns = self._dragged_ns, None, None
        if time_ns is not None:
            self._editor.change(lambda item: self._editor.review.move(item, time_ns))
            self.update()
