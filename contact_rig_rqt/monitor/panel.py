"""The Monitor's widget: a banner above a board that lays out the cards of one rig.

Curves and images are redrawn for every frame or every other. Numbers and verdicts are rewritten
only a few times a second.
"""

import math
from collections.abc import Sequence

from contact_rig.rig import IMAGE_KINDS, Rig
from contact_rig_data.browse.lanes import goals_in_other_units
from contact_rig_rqt.live.panel import LivePanel
from contact_rig_rqt.live.verdict import Banner, PanelVerdict, VerdictLevel
from contact_rig_rqt.monitor.chart import Chart
from contact_rig_rqt.monitor.chart_plan import ChartedQuantity, ColumnsByChannel, plan_charts
from contact_rig_rqt.monitor.judge import ChannelRow, judge_channel, judge_rig
from contact_rig_rqt.monitor.streams import ChannelStream, MonitorScene, SignalListener
from contact_rig_rqt.monitor.table import ChannelTable
from contact_rig_rqt.monitor.tiles import CameraTile, EventList, TouchTile
from contact_rig_rqt.qt import QtGui, QtWidgets
from contact_rig_rqt.widgets import GAP_PX, Card, column_layout, scroll_area

# The time between frames. It gives 27.8 a second, and benchmarks/monitor.py asks for 25.
_FRAME_MS = 36
# The time between updates of the numbers. If they changed any faster they could not be read.
_FIGURES_PERIOD_S = 0.3
# A gripper's goal moves to or from a chart of its own only after it has seemed to belong there
# for this long. That gives the gripper time to catch up with it.
_GOAL_SETTLING_S = 2.0

# With more charts than this, they form a further column if the board is wide enough.
_CHARTS_PER_COLUMN = 5
# The width that each column of charts needs.
_CHART_WIDTH_LINES = 24
# A chart's share of the height of a single column, by its channel's subject. An arm has many
# curves, and a gripper has few.
_CHART_HEIGHT_SHARES = {"arm": 3, "gripper": 1}
# The share of any other chart.
_DEFAULT_HEIGHT_SHARE = 2
# The most cameras or pads in one row.
_MAX_TILES_ACROSS = 4
# Up to this many pads stand beside the events. More need the whole width, or their names could
# not be told apart.
_MAX_PADS_BESIDE_EVENTS = 3

_WAITING_FOR_SESSION = PanelVerdict(
    VerdictLevel.UNKNOWN,
    "Waiting for a session",
    "Start 'contact-rig record' with this ROS_DOMAIN_ID, or give this panel --rig.",
)


class MonitorBoard(QtWidgets.QWidget):
    """The cards of one rig: charts at the left, and cameras, pads, events and table at the right.

    Attributes:
        rig: The rig that the board was built for.
        charts: The charts, in order. They may change once the channels' columns are known.
        cameras: A tile for each image channel, by name.
        pads: A tile for each taxel array, by name.
        events: The contact state and the latest proposals.
        table: A row for each channel.
    """

    def __init__(self, rig: Rig) -> None:
        super().__init__()
        self.rig = rig
        self.charts = [Chart(quantity) for quantity in plan_charts(rig, {})]
        self.cameras = {name: CameraTile(name) for name in rig.of_kind(*IMAGE_KINDS)}
        self.pads = {name: TouchTile(name) for name in rig.of_kind("tactile")}
        self.events = EventList()
        self.table = ChannelTable(len(rig.channels))
        self._frame_count = 0
        # What the present charts were planned from.
        self._planned_columns: ColumnsByChannel = {}
        self._planned_apart: frozenset[str] = frozenset()
        self._apart_confirmed_s = 0.0

        self._halves = QtWidgets.QHBoxLayout(self)
        self._halves.setContentsMargins(0, 0, 0, 0)
        self._halves.setSpacing(GAP_PX)
        self._chart_grid = QtWidgets.QGridLayout()
        self._chart_grid.setSpacing(GAP_PX)
        self._chart_grid.setContentsMargins(0, 0, 0, 0)
        self._chart_columns = 0
        if self.charts:
            self._halves.addWidget(_scrolling_layout(self._chart_grid))
            self._place_charts(column_count=1)
        self._right_half = _scrolling_layout(self._right_layout())
        self._right_half.setMinimumWidth(self.table.minimumWidth() + self.fontMetrics().height())
        self._halves.addWidget(self._right_half, 1)

    def show_signals(self, scene: MonitorScene, now_s: float) -> None:
        """Draw a frame of the curves and the tiles.

        To save CPU, only the charts of touch and of arms are drawn in every frame. The other
        charts take turns, and so do the cameras and the pads.
        """
        self._frame_count += 1
        for turn, chart in enumerate(self.charts, self._frame_count):
            spec = self.rig.channels[chart.quantity.channel].spec
            if turn % 2 == 1 or spec.is_touch or spec.subject == "arm":
                chart.show_curves(scene, now_s)
        tiles = self.cameras if self._frame_count % 2 == 1 else self.pads
        for name, tile in tiles.items():
            tile.show_stream(scene.streams[name], now_s)

    def show_figures(self, scene: MonitorScene, rows: list[ChannelRow], now_s: float) -> None:
        """Update all that is text: the legends, the events, and the table with its ``rows``."""
        self._replan_charts(scene, now_s)
        for chart in self.charts:
            chart.show_figures(scene, now_s)
        self.events.show_scene(scene, now_s)
        self.table.set_rows(rows)

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        """Give the charts as many columns as suit the new width."""
        if self.charts:
            self._fit_charts_to_width()

    def _right_layout(self) -> QtWidgets.QVBoxLayout:
        """Lay out the cameras, then the pads and the events, then the table."""
        are_side_by_side = len(self.pads) <= _MAX_PADS_BESIDE_EVENTS
        pads_and_events = QtWidgets.QHBoxLayout() if are_side_by_side else column_layout()
        pads_stretch = 2 * min(_MAX_PADS_BESIDE_EVENTS, len(self.pads))
        pads_and_events.addLayout(_tile_grid(list(self.pads.values())), pads_stretch)
        pads_and_events.addWidget(Card("events", self.events, note="proposed"), 3)
        layout = column_layout()
        layout.addLayout(_tile_grid(list(self.cameras.values())), 5 if self.cameras else 0)
        layout.addLayout(pads_and_events, 4 if are_side_by_side else 7)
        layout.addWidget(self.table, 4)
        return layout

    def _replan_charts(self, scene: MonitorScene, now_s: float) -> None:
        """Change the charts if a channel's columns, or a goal's units, are not as planned."""
        columns = {name: stream.trace.columns for name, stream in scene.streams.items()}
        largest = {name: stream.largest_position for name, stream in scene.streams.items()}
        apart = goals_in_other_units(self.rig, largest)
        if apart == self._planned_apart:
            self._apart_confirmed_s = now_s
        elif now_s - self._apart_confirmed_s < _GOAL_SETTLING_S:
            apart = self._planned_apart
        if columns != self._planned_columns or apart != self._planned_apart:
            self._planned_columns = columns
            self._planned_apart = apart
            self._replace_charts(plan_charts(self.rig, columns, apart))

    def _replace_charts(self, wanted: list[ChartedQuantity]) -> None:
        """Show the wanted charts. One that is already there is kept, with its curves."""
        unclaimed = {chart.quantity: chart for chart in self.charts}
        if wanted == list(unclaimed):
            return
        self.charts = [
            unclaimed.pop(quantity) if quantity in unclaimed else Chart(quantity)
            for quantity in wanted
        ]
        for chart in unclaimed.values():
            self._chart_grid.removeWidget(chart)
            chart.hide()
            chart.deleteLater()
        for row in range(self._chart_grid.rowCount()):
            self._chart_grid.setRowStretch(row, 0)
        self._chart_columns = 0  # So that they are placed again, even in as many columns.
        self._fit_charts_to_width()

    def _fit_charts_to_width(self) -> None:
        room_px = self.width() - self._right_half.minimumWidth()
        columns_that_fit = room_px // (_CHART_WIDTH_LINES * self.fontMetrics().height())
        columns_wanted = math.ceil(len(self.charts) / _CHARTS_PER_COLUMN)
        self._place_charts(max(1, min(columns_that_fit, columns_wanted)))

    def _place_charts(self, column_count: int) -> None:
        """Fill the grid row by row. Rows differ in height only when there is a single column."""
        if column_count == self._chart_columns:
            return
        self._chart_columns = column_count
        self._halves.setStretch(0, column_count if self.cameras or self.pads else 2)
        row_count = math.ceil(len(self.charts) / column_count)
        for index, chart in enumerate(self.charts):
            row, column = divmod(index, column_count)
            self._chart_grid.removeWidget(chart)
            self._chart_grid.addWidget(chart, row, column)
        # A grid never loses a row or a column, so those that are not in use get no stretch.
        for index, chart in enumerate(self.charts):
            if column_count == 1:
                self._chart_grid.setRowStretch(index, self._height_share(chart))
            else:
                self._chart_grid.setRowStretch(index, 1 if index < row_count else 0)
            self._chart_grid.setColumnStretch(index, 1 if index < column_count else 0)

    def _height_share(self, chart: Chart) -> int:
        """Return a chart's share of the height. A joint command gets that of what it drives."""
        name = chart.quantity.channel
        channel = self.rig.channels[name]
        if channel.spec.is_command and channel.spec.per_joint:
            channel = self.rig.channels[self.rig.owner_of(name) or name]
        return _CHART_HEIGHT_SHARES.get(channel.spec.subject, _DEFAULT_HEIGHT_SHARE)


def _tile_grid(tiles: Sequence[Card]) -> QtWidgets.QGridLayout:
    """Lay tiles out in as few rows as possible, and share them evenly among those rows."""
    grid = QtWidgets.QGridLayout()
    grid.setSpacing(GAP_PX)
    if tiles:
        row_count = math.ceil(len(tiles) / _MAX_TILES_ACROSS)
        column_count = math.ceil(len(tiles) / row_count)
        for index, tile in enumerate(tiles):
            row, column = divmod(index, column_count)
            grid.addWidget(tile, row, column)
            grid.setColumnStretch(column, 1)
    return grid


def _scrolling_layout(layout: QtWidgets.QLayout) -> QtWidgets.QScrollArea:
    content = QtWidgets.QWidget()
    content.setLayout(layout)
    return scroll_area(content)


class MonitorPanel(LivePanel):
    """Watches the live rig. It only listens, so it can be opened and closed at any time.

    Args:
        rig: The rig to watch. Without one, the panel shows whichever rig is being recorded.

    Attributes:
        banner: The verdict on the rig as a whole.
        board: The rig's cards, or None until the rig is known.
    """

    def __init__(self, rig: Rig | None = None) -> None:
        self._listener = SignalListener(rig)
        super().__init__(_FRAME_MS, self._listener)
        self.banner = Banner(scale=2.2)
        self.board: MonitorBoard | None = None
        self._board_area = scroll_area(QtWidgets.QWidget())
        self._figures_due_s = 0.0
        self.setLayout(column_layout((self.banner, 0), (self._board_area, 1), margin=GAP_PX))

    @property
    def streams(self) -> dict[str, ChannelStream]:
        """What has arrived on each channel, by name. It is empty until the rig is known."""
        scene = self._listener.scene
        return scene.streams if scene else {}

    def refresh(self, now_s: float) -> None:
        """Draw a frame, and update the figures and the banner if they are due."""
        scene = self._listener.scene
        if scene is None:
            self.banner.set_verdict(self.qualified(_WAITING_FOR_SESSION, now_s))
            return
        if self.board is None or self.board.rig is not scene.rig:
            self.board = MonitorBoard(scene.rig)
            self._board_area.setWidget(self.board)
        self.board.show_signals(scene, now_s)
        if now_s < self._figures_due_s:
            return
        self._figures_due_s = now_s + _FIGURES_PERIOD_S
        health = self._listener.health
        rows = [
            judge_channel(name, stream, health, now_s) for name, stream in scene.streams.items()
        ]
        self.board.show_figures(scene, rows, now_s)
        self.banner.set_verdict(self.qualified(judge_rig(scene, rows, health, now_s), now_s))
