"""The timeline's rows of episodes, and of the labels that span time, such as subtasks and phases.

The boundary between two labels can be dragged. That of an episode cannot.
"""

from collections.abc import Sequence
from typing import NamedTuple

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig_data.labels.spans import clipped
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.review.axis import TimeAxis, TimelineStrip, draw_caption, draw_row_name
from contact_rig_rqt.review.editor import ReviewEditor, nearest_boundary
from contact_rig_rqt.theme import Theme, tint

_EPISODES = "episodes"
# Each group of labels with the name of its row, from top to bottom.
_ROW_NAMES = {
    _EPISODES: "episode",
    "subtasks": "subtask",
    "phases": "phase",
    "grasp_types": "grasp",
    "primitives": "primitive",
    "contact_states": "contact",
}
_OUTCOME_SYMBOLS = {"success": "✓", "failure": "✕"}
# The theme's curve colours that labels take in turn.
_LABEL_COLOURS = (2, 3, 4, 5, 6)
# The mouse grabs a boundary from this far away. It must then go further than this to move it, so
# that a click moves nothing.
_GRAB_PX = 4
# A span up to this wide gets no bar at its start, since the bar would hide it.
_MIN_BARRED_PX = 6


class _GrabbedBoundary(NamedTuple):
    """A boundary under the mouse: its group of labels, its time, and the mouse's x."""

    group: str
    time_ns: int
    mouse_x: int


class SpanRows(TimelineStrip):
    """A row for the episodes, and one for each group of span labels that has any."""

    def __init__(self, axis: TimeAxis, editor: ReviewEditor) -> None:
        super().__init__(axis)
        self._editor = editor
        self._row_height = self.fontMetrics().height() + 2
        self._spans: dict[str, Sequence[LabelledSpan]] = {}
        self._grabbed: _GrabbedBoundary | None = None
        self.setMouseTracking(True)  # To change the pointer over a boundary.
        editor.labels_changed.connect(self._rebuild)
        editor.changed.connect(self.update)
        axis.view.panned.connect(self.invalidate_backdrop)
        self._rebuild()

    def rows(self) -> dict[str, QtCore.QRectF]:
        """Return the box of each row that is shown, by its group."""
        return {
            group: self.axis.row(1 + index * self._row_height, self._row_height)
            for index, group in enumerate(self._spans)
        }

    def draw_backdrop(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the spans in view, and shade the discarded episodes across all the rows."""
        for group, row in self.rows().items():
            draw_row_name(painter, theme, row, _ROW_NAMES[group])
            self._draw_spans(painter, theme, group, row)
        all_rows = self.axis.row(1, self.height() - 3)
        for episode in self._editor.review.labels.episodes:
            if episode.discarded:
                box = self.axis.between(episode.start_ns, episode.end_ns, all_rows)
                shade_discarded(painter, theme, box)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the backdrop, the stretch between the anchor and the cursor, and the cursor."""
        whole = self.axis.row(0, self.height())
        self.paste_backdrop(painter, theme)
        anchor_ns = self._editor.anchor_ns
        if anchor_ns is not None:
            start_ns, end_ns = sorted((anchor_ns, self.axis.view.cursor_ns))
            stretch = self.axis.between(start_ns, end_ns, whole)
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.accent), 2, Qt.PenStyle.DashLine))
            painter.setBrush(tint(theme.accent, 0.15))
            painter.drawRect(stretch.adjusted(0, 1, 0, -1))
        self.axis.draw_cursor(painter, theme, whole)

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Grab a boundary if one is near. The cursor follows the mouse in any case."""
        if event and event.button() == Qt.MouseButton.LeftButton:
            self._grabbed = self._boundary_under(event)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Show by the pointer's shape where a boundary can be grabbed."""
        if event and not event.buttons():
            shapes = Qt.CursorShape
            is_on_boundary = self._boundary_under(event) is not None
            self.setCursor(shapes.SplitHCursor if is_on_boundary else shapes.ArrowCursor)
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Move a grabbed boundary to where it was dragged."""
        grabbed = self._grabbed
        self._grabbed = None
        if grabbed and event and abs(event.x() - grabbed.mouse_x) > _GRAB_PX:
            self._editor.move_boundary(grabbed.group, grabbed.time_ns, self.axis.time_at(event.x()))

    def _rebuild(self) -> None:
        episodes = [
            LabelledSpan(_describe_episode(episode), episode.start_ns, episode.end_ns)
            for episode in self._editor.review.labels.episodes
        ]
        self._spans = {}
        for group in _ROW_NAMES:
            spans = episodes if group == _EPISODES else self._editor.spans(group)
            if spans:
                self._spans[group] = spans
        self.setFixedHeight(len(self._spans) * self._row_height + 3)
        self.invalidate_backdrop()

    def _draw_spans(
        self, painter: QtGui.QPainter, theme: Theme, group: str, row: QtCore.QRectF
    ) -> None:
        view = self.axis.view
        known_labels = () if group == _EPISODES else self._editor.review.taxonomy.labels(group)
        previous_right = 0.0
        for span in clipped(self._spans[group], view.start_ns, view.end_ns):
            box = self.axis.between(span.start_ns, span.end_ns, row)
            if box.right() < previous_right + 1:
                continue  # Zoomed far out, many spans fall on the same pixel.
            previous_right = box.right()
            colour = _label_colour(theme, span.label, known_labels)
            painter.fillRect(box.adjusted(0, 1, 0, -1), tint(colour, 0.28))
            # A span that was clipped to the view began earlier, so there is no boundary to show.
            starts_in_view = span.start_ns > view.start_ns
            if starts_in_view and box.width() > _MIN_BARRED_PX:
                start_bar = box.adjusted(0, 1, 2 - box.width(), -1)
                painter.fillRect(start_bar, QtGui.QColor(colour))
            draw_caption(painter, box.adjusted(5, 0, -1, 0), span.label, theme.text)

    def _boundary_under(self, event: QtGui.QMouseEvent) -> _GrabbedBoundary | None:
        for group, row in self.rows().items():
            if group != _EPISODES and row.contains(QtCore.QPointF(event.pos())):
                time_ns = nearest_boundary(self._spans[group], self.axis.time_at(event.x()))
                if time_ns is not None and abs(self.axis.x(time_ns) - event.x()) <= _GRAB_PX:
                    return _GrabbedBoundary(group, time_ns, event.x())
        return None


def shade_discarded(painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
    """Mark a box as a discarded episode, by stripes as well as by colour."""
    painter.fillRect(box, tint(theme.bad, 0.15))
    painter.fillRect(box, QtGui.QBrush(tint(theme.bad, 0.4), Qt.BrushStyle.FDiagPattern))


def _describe_episode(episode: Episode) -> str:
    """Return an episode's caption, such as ``✓ #3 pick_place · mug · success``."""
    if episode.discarded:  # This comes before the task, so that it shows in a narrow box.
        reason = f" ({episode.discard_reason})" if episode.discard_reason else ""
        title = f"#{episode.index} DISCARDED{reason} {episode.task}"
    else:
        title = f"{_OUTCOME_SYMBOLS.get(episode.outcome, '')} #{episode.index} {episode.task}"
    parts = [title.strip(), episode.object, episode.outcome]
    for failure in episode.failures:
        parts.append(f"{failure.cause} (recovered)" if failure.recovered else failure.cause)
    if not episode.complete:
        parts.append("not ended")
    return " · ".join(part for part in parts if part)


def _label_colour(theme: Theme, label: str, known_labels: Sequence[str]) -> str:
    """Return a label's colour, which goes by its place among its group's labels in the taxonomy."""
    if label not in known_labels:
        return theme.muted
    if label == "free":
        return theme.grid
    if label == "slipping":
        return theme.event("slip")
    return theme.curve(_LABEL_COLOURS[known_labels.index(label) % len(_LABEL_COLOURS)])
