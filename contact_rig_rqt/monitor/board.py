"""The cards that one rig calls for, and their places."""

import math
from collections.abc import Sequence

from contact_rig.rig import IMAGE_KINDS, Rig
from contact_rig_data.browse.plots import goals_in_other_units
from contact_rig_rqt.card import Card
from contact_rig_rqt.layout import GAP, column, scrolling
from contact_rig_rqt.monitor.chart import Chart
from contact_rig_rqt.monitor.event_list import EventList
from contact_rig_rqt.monitor.judge import Row
from contact_rig_rqt.monitor.quantities import Columns, Quantity, quantities
from contact_rig_rqt.monitor.signals import Scene
from contact_rig_rqt.monitor.table import ChannelTable
from contact_rig_rqt.monitor.tiles import CameraTile, TouchTile
from contact_rig_rqt.qt import QtGui, QtWidgets

_CHARTS_DOWN, _TILES_ACROSS, _PADS_BESIDE = 5, 4, 3
_CHART_LINES = 24  # The width, in lines of text, that a further column of charts needs.
_HEIGHTS = {"arm": 3, "gripper": 1}  # Shares of a column of charts, by their channel's subject.
_OTHER_HEIGHT = 2
# A goal moves to or from a chart of its own only after this long, in which its gripper catches up.
_SETTLING_S = 2.0


class Board(QtWidgets.QWidget):
    """Charts at the left; cameras, touch, events and the channels' rows at the right."""

    def __init__(self, rig: Rig) -> None:
        super().__init__()
        self.rig, self._frames = rig, 0
        self.charts = [Chart(quantity) for quantity in quantities(rig, {})]
        self._planned_for: tuple[Columns, frozenset[str]] = ({}, frozenset())
        self._apart_agreed_s = 0.0
        self.cameras = {name: CameraTile(name) for name in rig.of_kind(*IMAGE_KINDS)}
        self.pads = {name: TouchTile(name) for name in rig.of_kind("tactile")}
        self.events, self.table = EventList(), ChannelTable(len(rig.channels))
        # Many pads need the whole width, or their names could not be told apart.
        touch = QtWidgets.QHBoxLayout() if len(self.pads) <= _PADS_BESIDE else column()
        touch.addLayout(_grid(list(self.pads.values()), _TILES_ACROSS), min(3, len(self.pads)) * 2)
        touch.addWidget(Card("events", self.events, note="proposed"), 3)
        right = column()
        right.addLayout(_grid(list(self.cameras.values()), _TILES_ACROSS), 5 * bool(self.cameras))
        right.addLayout(touch, 4 if len(self.pads) <= _PADS_BESIDE else 7)
        right.addWidget(self.table, 4)
        self._whole = QtWidgets.QHBoxLayout(self)
        self._whole.setContentsMargins(0, 0, 0, 0)
        self._whole.setSpacing(GAP)
        holder, self._across = QtWidgets.QWidget(), 0
        self._charts = _grid([], 1)
        self._charts.setContentsMargins(0, 0, 0, 0)
        holder.setLayout(self._charts)
        if self.charts:
            self._whole.addWidget(scrolling(holder))
            self._arrange(1)
        self._side = scrolling(QtWidgets.QWidget())
        if side := self._side.widget():
            side.setLayout(right)
        self._side.setMinimumWidth(self.table.minimumWidth() + self.fontMetrics().height())
        self._whole.addWidget(self._side, 1)

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        if self.charts:
            self._fit_charts()

    def _fit_charts(self) -> None:
        room = self.width() - self._side.minimumWidth()
        fit = room // (_CHART_LINES * self.fontMetrics().height())
        self._arrange(max(1, min(fit, math.ceil(len(self.charts) / _CHARTS_DOWN))))

    def _plan_charts(self, scene: Scene, now_s: float) -> None:
        """Change the charts when a channel's columns, or a goal's units, turn out otherwise."""
        columns = {name: stream.trace.columns for name, stream in scene.streams.items()}
        largest = {name: stream.largest for name, stream in scene.streams.items()}
        apart = goals_in_other_units(self.rig, largest)
        if apart == self._planned_for[1]:
            self._apart_agreed_s = now_s
        elif now_s - self._apart_agreed_s < _SETTLING_S:
            apart = self._planned_for[1]
        if (columns, apart) != self._planned_for:
            self._planned_for = (columns, apart)
            self._set_charts(quantities(self.rig, columns, apart))

    def _set_charts(self, wanted: list[Quantity]) -> None:
        present = {chart.quantity: chart for chart in self.charts}
        if wanted == list(present):
            return
        self.charts = [present.pop(each) if each in present else Chart(each) for each in wanted]
        for chart in present.values():
            self._charts.removeWidget(chart)
            chart.hide()
            chart.deleteLater()
        for row in range(self._charts.rowCount()):
            self._charts.setRowStretch(row, 0)
        self._across = 0
        self._fit_charts()

    def _arrange(self, across: int) -> None:
        if across == self._across:
            return
        self._across = across
        self._whole.setStretch(0, across if self.cameras or self.pads else 2)
        for index, chart in enumerate(self.charts):
            self._charts.removeWidget(chart)
            self._charts.addWidget(chart, *divmod(index, across))
            height = self._height(chart.quantity.channel)
            rows = math.ceil(len(self.charts) / across)
            self._charts.setRowStretch(index, height if across == 1 else int(index < rows))
            self._charts.setColumnStretch(index, int(index < across))

    def _height(self, name: str) -> int:
        """A command's own chart is as high as that of the channel that it drives."""
        channel = self.rig.channels[name]
        if channel.spec.is_command and channel.spec.per_joint:
            channel = self.rig.channels[self.rig.owner_of(name) or name]
        return _HEIGHTS.get(channel.spec.subject, _OTHER_HEIGHT)

    def show_signals(self, scene: Scene, now_s: float) -> None:
        """Draw what moves. Cameras, pads and the charts of neither force nor an arm take turns."""
        self._frames += 1
        for turn, chart in enumerate(self.charts, self._frames):
            spec = self.rig.channels[chart.quantity.channel].spec
            if turn % 2 or spec.is_touch or spec.subject == "arm":
                chart.show_curves(scene, now_s)
        for name, tile in (self.cameras if self._frames % 2 else self.pads).items():
            tile.show_stream(scene.streams[name], now_s)

    def show_figures(self, scene: Scene, rows: list[Row], now_s: float) -> None:
        """Write what is read."""
        self._plan_charts(scene, now_s)
        for chart in self.charts:
            chart.show_figures(scene, now_s)
        self.events.show_scene(scene, now_s)
        self.table.set_rows(rows)


def _grid(cards: Sequence[Card], most_across: int) -> QtWidgets.QGridLayout:
    grid = QtWidgets.QGridLayout()
    grid.setSpacing(GAP)
    if cards:
        across = math.ceil(len(cards) / math.ceil(len(cards) / most_across))
        for index, card in enumerate(cards):
            grid.addWidget(card, *divmod(index, across))
            grid.setColumnStretch(index % across, 1)
    return grid
