"""Rows of episodes and of the labels that last. Their boundaries can be dragged."""

from collections.abc import Sequence

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig_data.labels.spans import clipped
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.review.axis import Axis
from contact_rig_rqt.review.boundaries import move_boundary, nearest_boundary, spans_of
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.strip import Strip
from contact_rig_rqt.theme import Theme, tint

EPISODES = "episodes"
_NAMES = {
    EPISODES: "episode",
    "subtasks": "subtask",
    "phases": "phase",
    "grasp_types": "grasp",
    "primitives": "primitive",
    "contact_states": "contact",
}
_OUTCOMES = {"success": "✓", "failure": "✕"}
_GRAB_PIXELS = 4


def describe(episode: Episode) -> str:
    """Such as ``✓ #3 pick_place · mug · success``."""
    faults = [
        f"{failure.cause} (recovered)" if failure.recovered else failure.cause
        for failure in episode.failures
    ]
    head = f"{_OUTCOMES.get(episode.outcome, '')} #{episode.index} {episode.task}".strip()
    if episode.discarded:  # First, so that it shows in a narrow box.
        reason = f" ({episode.discard_reason})" if episode.discard_reason else ""
        head = f"#{episode.index} DISCARDED{reason} {episode.task}".strip()
    parts = (head, episode.object, episode.outcome, *faults, "not ended" * (not episode.complete))
    return " · ".join(filter(None, parts))


def shade_discarded(painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
    """Mark ``box`` as a discarded episode, by a pattern as well as by a colour."""
    painter.fillRect(box, tint(theme.bad, 0.15))
    painter.fillRect(box, QtGui.QBrush(tint(theme.bad, 0.4), Qt.BrushStyle.FDiagPattern))


def _colour(theme: Theme, label: str, known: Sequence[str]) -> str:
    if label not in known:
        return theme.muted
    own = {"free": theme.grid, "slipping": theme.event("slip")}
    return own.get(label) or theme.curve(2 + known.index(label) % 5)


class SpanRows(Strip):
    """A group has a row once it has a label."""

    def __init__(self, axis: Axis, editor: Editor) -> None:
        super().__init__(axis)
        self._editor, self._row_height = editor, self.fontMetrics().height() + 2
        self._spans: dict[str, Sequence[LabelledSpan]] = {}
        self._grabbed: tuple[str, int, int] | None = None
        self.setMouseTracking(True)
        editor.relabelled.connect(self._rebuild)
        editor.changed.connect(self.update)
        axis.view.panned.connect(self.forget_still)
        self._rebuild()

    def rows(self) -> dict[str, QtCore.QRectF]:
        """Where each group's row lies."""
        height = self._row_height
        return {group: self.axis.box(1 + i * height, height) for i, group in enumerate(self._spans)}

    def _rebuild(self) -> None:
        review = self._editor.review
        episodes = [LabelledSpan(describe(e), e.start_ns, e.end_ns) for e in review.labels.episodes]
        every = {g: episodes if g == EPISODES else spans_of(review, g) for g in _NAMES}
        self._spans = {group: spans for group, spans in every.items() if spans}
        self.setFixedHeight(len(self._spans) * self._row_height + 3)
        self.forget_still()

    def draw_still(self, painter: QtGui.QPainter, theme: Theme) -> None:
        view = self.axis.view
        for group, row in self.rows().items():
            self.name_row(painter, theme, row, _NAMES[group])
            known = () if group == EPISODES else self._editor.review.taxonomy.labels(group)
            reached = 0.0
            for span in clipped(self._spans[group], view.start_ns, view.end_ns):
                box = self.axis.between(span.start_ns, span.end_ns, row)
                if box.right() < reached + 1:
                    continue
                reached = box.right()
                colour = _colour(theme, span.label, known)
                painter.fillRect(box.adjusted(0, 1, 0, -1), tint(colour, 0.28))
                if box.width() > 6 and span.start_ns > view.start_ns:  # Else it began earlier.
                    painter.fillRect(box.adjusted(0, 1, 2 - box.width(), -1), QtGui.QColor(colour))
                self.caption(painter, box.adjusted(5, 0, -1, 0), span.label, theme.text)
        whole = self.axis.box(1, self.height() - 3)
        for episode in self._editor.review.labels.episodes:
            if episode.discarded:
                box = self.axis.between(episode.start_ns, episode.end_ns, whole)
                shade_discarded(painter, theme, box)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        view, whole = self.axis.view, self.axis.box(0, self.height())
        painter.drawPixmap(0, 0, self.still(theme))
        if (anchor_ns := self._editor.anchor_ns) is not None:
            start_ns, end_ns = sorted((anchor_ns, view.cursor_ns))
            stretch = self.axis.between(start_ns, end_ns, whole)
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.accent), 2, Qt.PenStyle.DashLine))
            painter.setBrush(tint(theme.accent, 0.15))
            painter.drawRect(stretch.adjusted(0, 1, 0, -1))
        self.axis.draw_cursor(painter, theme, whole)

    def _boundary_at(self, event: QtGui.QMouseEvent) -> tuple[str, int, int] | None:
        for group, row in self.rows().items():
            if group != EPISODES and row.contains(QtCore.QPointF(event.pos())):
                time_ns = nearest_boundary(self._spans[group], self.axis.time(event.x()))
                if time_ns is not None and abs(self.axis.x(time_ns) - event.x()) <= _GRAB_PIXELS:
                    return group, time_ns, event.x()
        return None

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton:
            self._grabbed = self._boundary_at(event)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if event and not event.buttons():
            shapes = Qt.CursorShape
            self.setCursor(shapes.SplitHCursor if self._boundary_at(event) else shapes.ArrowCursor)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent | None) -> None:
        grabbed, self._grabbed = self._grabbed, None
        if grabbed and event and abs(event.x() - grabbed[2]) > _GRAB_PIXELS:
            times = grabbed[1], self.axis.time(event.x())
            self._editor.save(lambda: move_boundary(self._editor.review, grabbed[0], *times))
