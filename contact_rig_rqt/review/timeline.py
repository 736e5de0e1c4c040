"""Review's timeline: all the strips, stacked on one time axis.

From the top they are the ruler, the span labels, the events, the cameras' frames, the lanes of
curves, and the map of the whole recording. Only the lanes scroll, so the labels stay in sight.
"""

from contact_rig.rig import IMAGE_KINDS
from contact_rig_data.browse import Browser, Lane, plan_lanes
from contact_rig_rqt.qt import QtCore, QtGui, QtWidgets
from contact_rig_rqt.review.axis import TimeAxis
from contact_rig_rqt.review.editor import ReviewEditor
from contact_rig_rqt.review.event_rows import EventRows
from contact_rig_rqt.review.rulers import FrameRows, Minimap, TimeRuler
from contact_rig_rqt.review.span_rows import SpanRows
from contact_rig_rqt.review.trace_lane import EventGuide, TraceLane
from contact_rig_rqt.widgets import scroll_area

# With more events than this in view, their lines would hide the curves, so only the selected one
# gets a line. It was chosen by judgement.
_MAX_GUIDES = 24


class ReviewTimeline(QtWidgets.QWidget):
    """Fetches the data in view from the browser when it is told to, and hands it to the strips.

    Attributes:
        axis: The axis that the strips share.
        spans: The rows of episodes and span labels.
        events: The rows of events and disagreements.
        frames: The rows of the cameras' frames.
        lanes: The lanes of curves that are shown, by title.
        minimap: The map of the whole recording.
        has_unread_parts: Whether some of the view had not been read when it was last drawn.
    """

    def __init__(self, browser: Browser, editor: ReviewEditor) -> None:
        super().__init__()
        self._browser = browser
        self._editor = editor
        self.axis = TimeAxis(editor.view)
        self.spans = SpanRows(self.axis, editor)
        self.events = EventRows(self.axis, editor)
        self.frames = FrameRows(self.axis, list(browser.recording.rig.of_kind(*IMAGE_KINDS)))
        self.lanes: dict[str, TraceLane] = {}
        self.minimap = Minimap(self.axis, editor)
        self.has_unread_parts = False
        self._all_lanes: list[Lane] = []
        self._shown_by_choice: dict[str, bool] = {}  # Only the lanes that the reviewer has toggled.

        lanes_holder = QtWidgets.QWidget()
        lanes_holder.setBackgroundRole(QtGui.QPalette.ColorRole.Base)
        self._lanes_layout = _tight_column(lanes_holder)
        layout = _tight_column(self)
        for strip in (TimeRuler(self.axis), self.spans, self.events, self.frames):
            layout.addWidget(strip)
        layout.addWidget(scroll_area(lanes_holder))
        layout.addWidget(self.minimap)
        lanes_holder.installEventFilter(self)
        editor.changed.connect(self._show_guides)

    def lane_visibility(self) -> dict[str, bool]:
        """Return whether each lane that the recording has is shown, by its title."""
        return {
            lane.title: self._shown_by_choice.get(lane.title, lane.shown)
            for lane in self._all_lanes
        }

    def toggle_lane(self, title: str) -> None:
        """Show a hidden lane, or hide a shown one."""
        self._shown_by_choice[title] = not self.lane_visibility()[title]
        self.show_range()
        self.show_cursor()

    def show_range(self) -> None:
        """Fetch and draw the stretch that is in view."""
        view = self.axis.view
        self.axis.fit_to_width(self.width())
        bands, unread = self._browser.bands(view.start_ns, view.end_ns, self.axis.pixels)
        unread_in_view = (unread[:, 0] < view.end_ns) & (unread[:, 1] > view.start_ns)
        self.has_unread_parts = bool(unread_in_view.any())
        self._update_lanes()
        for lane in self.lanes.values():
            lane.set_bands(bands, unread)
        self.frames.set_bands(bands)
        self._show_guides()

    def show_cursor(self) -> None:
        """Fetch and show each lane's values at the cursor."""
        for lane in self.lanes.values():
            lane.set_values(self._browser.values(lane.lane.channel, self.axis.view.cursor_ns))

    def show_overview(self) -> None:
        """Draw the first lane's channel on the map, as far as the recording has been read."""
        if self._all_lanes:
            lane = self._all_lanes[0]
            band = self._browser.overview(lane.channel, lane.columns, self.axis.pixels)
            self.minimap.set_activity(band)

    def eventFilter(self, watched: QtCore.QObject | None, event: QtCore.QEvent | None) -> bool:
        """Have everything fetched and drawn again when the lanes change in size or in colours."""
        if event and event.type() in (QtCore.QEvent.Type.Resize, QtCore.QEvent.Type.PaletteChange):
            self.axis.view.panned.emit()
        return False

    def _update_lanes(self) -> None:
        """Make the lanes anew if they have changed, as they do when reading finds more columns."""
        browser = self._browser
        columns = {name: browser.columns(name) for name in browser.names}
        self._all_lanes = plan_lanes(browser.recording.rig, columns, browser.apart())
        is_shown = self.lane_visibility()
        wanted = [lane for lane in self._all_lanes if is_shown[lane.title]]
        if wanted == [widget.lane for widget in self.lanes.values()]:
            return
        for widget in self.lanes.values():
            widget.hide()
            widget.deleteLater()
        self.lanes = {lane.title: self._make_lane(lane) for lane in wanted}
        for widget in self.lanes.values():
            height_share = 3 if len(widget.lane.columns) > 1 else 2
            self._lanes_layout.addWidget(widget, height_share)

    def _make_lane(self, lane: Lane) -> TraceLane:
        gives_raw_counts = self._browser.offsets(lane.channel) is not None
        return TraceLane(lane, self.axis, relative=lane.relative or gives_raw_counts)

    def _show_guides(self) -> None:
        """Draw a line across the lanes for each event in view that is selected or not rejected."""
        view = self.axis.view
        selected = self._editor.selected
        guides = [
            EventGuide(item.event.time_ns, item.event.kind, item is selected)
            for item in self._editor.review.items()
            if view.is_in_view(item.event.time_ns)
            and (item.status != "rejected" or item is selected)
        ]
        if len(guides) > _MAX_GUIDES:
            guides = [guide for guide in guides if guide.is_selected]
        if dispute := self._editor.dispute:
            events = [side.event for side in dispute.sides if side.event]
            guides += [EventGuide(event.time_ns, event.kind, is_selected=True) for event in events]
        for lane in self.lanes.values():
            lane.set_guides(guides)


def _tight_column(parent: QtWidgets.QWidget) -> QtWidgets.QVBoxLayout:
    """Give a widget a layout that runs from top to bottom, with no space around its parts."""
    layout = QtWidgets.QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    return layout
