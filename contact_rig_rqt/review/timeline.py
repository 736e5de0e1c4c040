"""All the lanes, stacked on one time axis."""

from contact_rig.rig import IMAGE_KINDS
from contact_rig_data.browse import Browser, Lane, plan_lanes
from contact_rig_rqt.qt import QtCore, QtGui, QtWidgets
from contact_rig_rqt.review.axis import GUTTER, MARGIN, Axis
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.event_rows import EventRows
from contact_rig_rqt.review.minimap import Minimap
from contact_rig_rqt.review.rulers import FrameRows, Ruler
from contact_rig_rqt.review.span_rows import SpanRows
from contact_rig_rqt.review.trace_lane import TraceLane
from contact_rig_rqt.widgets import scroll_area

_MOST_GUIDES = 24


def _stack(parent: QtWidgets.QWidget, *widgets: QtWidgets.QWidget) -> QtWidgets.QVBoxLayout:
    """Lay widgets out from the top, with nothing between them."""
    layout = QtWidgets.QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


class Timeline(QtWidgets.QWidget):
    """Labels stay at the top, and the traces scroll beneath them if they must.

    Attributes:
        lanes: The lanes that are shown, by title.
        provisional: Whether part of the view has yet to be read.
    """

    def __init__(self, browser: Browser, editor: Editor) -> None:
        super().__init__()
        self._browser, self._editor = browser, editor
        self.axis = axis = Axis(editor.view)
        self.lanes: dict[str, TraceLane] = {}
        self.provisional = False
        self._plan: list[Lane] = []
        self._chosen: dict[str, bool] = {}
        self.spans, self.events = SpanRows(axis, editor), EventRows(axis, editor)
        self.frames = FrameRows(axis, list(browser.recording.rig.of_kind(*IMAGE_KINDS)))
        self.minimap = Minimap(axis, editor)
        inside = QtWidgets.QWidget()
        inside.setBackgroundRole(QtGui.QPalette.ColorRole.Base)
        self._stack = _stack(inside)
        _stack(
            self,
            Ruler(axis),
            self.spans,
            self.events,
            self.frames,
            scroll_area(inside),
            self.minimap,
        )
        inside.installEventFilter(self)
        editor.changed.connect(self._show_guides)

    def choices(self) -> dict[str, bool]:
        """Every lane's title, and whether it is shown."""
        return {lane.title: self._chosen.get(lane.title, lane.shown) for lane in self._plan}

    def toggle(self, title: str) -> None:
        """Show a hidden lane, or hide a shown one."""
        self._chosen[title] = not self.choices()[title]
        self.show_range()
        self.show_cursor()

    def show_range(self) -> None:
        """Draw the stretch that is in view."""
        view = self.axis.view
        self.axis.pixels = max(1, self.width() - GUTTER - MARGIN)
        bands, pending = self._browser.bands(view.start_ns, view.end_ns, self.axis.pixels)
        self.provisional = bool(
            ((pending[:, 0] < view.end_ns) & (pending[:, 1] > view.start_ns)).any()
        )
        self._arrange()
        for lane in self.lanes.values():
            lane.set_bands(bands, pending)
        self.frames.bands = bands
        self.frames.update()
        self._show_guides()

    def show_cursor(self) -> None:
        """Draw the cursor, with the values there."""
        for lane in self.lanes.values():
            lane.values = self._browser.values(lane.lane.channel, self.axis.view.cursor_ns)
            lane.update()

    def show_overview(self) -> None:
        """Draw what has been read of the whole recording."""
        for lane in self._plan[:1]:
            self.minimap.set_band(
                self._browser.overview(lane.channel, lane.columns, self.axis.pixels)
            )

    def _arrange(self) -> None:
        """Make the lanes, as channels and columns are met."""
        browser = self._browser
        columns = {name: browser.columns(name) for name in browser.names}
        self._plan = plan_lanes(browser.recording.rig, columns, browser.apart())
        shown = self.choices()
        wanted = [lane for lane in self._plan if shown[lane.title]]
        if wanted == [widget.lane for widget in self.lanes.values()]:
            return
        for widget in self.lanes.values():
            widget.hide()
            widget.deleteLater()
        self.lanes = {lane.title: TraceLane(lane, self.axis) for lane in wanted}
        for widget in self.lanes.values():
            widget.relative |= browser.offsets(widget.lane.channel) is not None
            self._stack.addWidget(widget, 3 if len(widget.lane.columns) > 1 else 2)

    def _show_guides(self) -> None:
        view, selected = self.axis.view, self._editor.selected
        guides = [
            (item.event.time_ns, str(item.event.kind), item is selected)
            for item in self._editor.review.items()
            if view.start_ns <= item.event.time_ns <= view.end_ns
            and (item.status != "rejected" or item is selected)
        ]
        guides = guides if len(guides) <= _MOST_GUIDES else [g for g in guides if g[2]]
        if dispute := self._editor.dispute:
            guides += [(s.event.time_ns, s.event.kind, True) for s in dispute.sides if s.event]
        for lane in self.lanes.values():
            lane.guides = guides
            lane.update()

    def eventFilter(self, watched: QtCore.QObject | None, event: QtCore.QEvent | None) -> bool:
        if event and event.type() in (QtCore.QEvent.Type.Resize, QtCore.QEvent.Type.PaletteChange):
            self.axis.view.panned.emit()
        return False
