"""Works out where each line and mark of the report's plots goes. ``plots.html.jinja`` draws them.

There are two plots: each channel's offset against the tolerance, and all channels over time, one
*lane* for each. Positions and sizes are in the pixels of an SVG, whose y axis points down.

The plots are laid out here because importing matplotlib would add 0.4 s to every check. The numbers
in this file were chosen by judgement.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from contact_rig.samples import Floats
from contact_rig.spans import clipped
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.result import Result
from contact_rig_data.checks.track import ChannelTrack

# The width of a whole plot.
WIDTH = 1000
# The left edge of its data. The channels' names are in the margin.
LEFT = 170
# The right edge of its data. The figures of each scale are in the margin.
RIGHT = 930
# A scale has up to this many intervals between its ticks.
_MAX_TICKS = 10

# The height of one channel's row in the plot of offsets.
_ROW_HEIGHT = 24
# That plot reaches at least this many tolerances to each side,
_MIN_REACH_TOLERANCES = 2
# and at most this many. A channel that is further off sits at the edge, with its number.
_MAX_REACH_TOLERANCES = 8
# Between those limits it reaches this many times as far as the largest offset.
_REACH_MARGIN = 1.25

# The top of the first lane. The symbols of the events stand above it.
_LANES_TOP = 22
# The height of one channel's lane.
LANE_HEIGHT = 42
# The space between a curve and the edges of its lane.
_LANE_PADDING = 5
# A curve is reduced to this many columns, each two pixels wide.
_CURVE_COLUMNS = 380
# A column whose levels span less height than this is drawn as a point.
_MIN_COLUMN_HEIGHT = 0.3
# A curve breaks where two samples are more than this many periods apart.
_BREAK_PERIODS = 1.8
# A curve with fewer samples than this also gets a dot for each.
_MAX_DOTS = _CURVE_COLUMNS / 5
# A contact or a fault is drawn at least this wide, so that a brief one can be seen.
_MIN_BOX_WIDTH = 3.0
# At most this many spans of one finding are drawn in a plot, to keep the page small.
_MAX_BOXES_PER_FINDING = 200


@dataclass(frozen=True)
class PlotScale:
    """A linear scale from ``low`` to ``high``, in ``unit``, across the width of a plot."""

    low: float
    high: float
    unit: str

    def x(self, value: float) -> float:
        """Return where a value lies. One that is beyond the scale lies at its edge."""
        share = (value - self.low) / ((self.high - self.low) or 1)
        return LEFT + (RIGHT - LEFT) * min(1.0, max(0.0, share))

    def ticks(self) -> list[float]:
        """Return round values on the scale, whose step is 1, 2 or 5 times a power of ten."""
        min_step = ((self.high - self.low) or 1) / _MAX_TICKS
        power = 10.0 ** math.floor(math.log10(min_step))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)
        return [i * step for i in range(math.ceil(self.low / step), int(self.high // step) + 1)]


@dataclass(frozen=True)
class OffsetRow:
    """One channel in the plot of offsets, at height ``y``. An unmeasured offset is None."""

    name: str
    y: float
    verdict: str
    offset_ms: float | None
    sigma_ms: float


@dataclass(frozen=True)
class OffsetsPlot:
    """The plot of each channel's offset. Its rows reach from the top down to ``bottom``."""

    scale: PlotScale
    tolerance_ms: float
    rows: list[OffsetRow]
    bottom: int


@dataclass(frozen=True)
class ShadedBox:
    """A span of time that is shaded, with its CSS classes and the title that a pointer shows."""

    x: float
    width: float
    classes: str
    title: str


@dataclass(frozen=True)
class LevelCurve:
    """A channel's level over time.

    Attributes:
        path: The line, as the data of an SVG path.
        dots: A dot for each sample, as the data of another. It is empty if there are many samples.
        low: The level at the bottom of the lane, as text.
        high: The level at the top of the lane, as text.
    """

    path: str
    dots: str
    low: str
    high: str


@dataclass(frozen=True)
class ChannelLane:
    """One channel in the plot over time. It has no curve if it has no sample there."""

    name: str
    level_label: str
    top: int
    faults: list[ShadedBox]
    curve: LevelCurve | None


@dataclass(frozen=True)
class LanesPlot:
    """The plot of all channels over one stretch of time.

    Attributes:
        scale: The time axis.
        top: The top of the first lane.
        bottom: The bottom of the last lane.
        contacts: The spans of contact, which are shaded across all lanes.
        events: The x position and the kind of each event.
        lanes: One for each channel that has a message.
    """

    scale: PlotScale
    top: int
    bottom: int
    contacts: list[ShadedBox]
    events: list[tuple[float, str]]
    lanes: list[ChannelLane]


def pixels(position: float) -> str:
    """Format a position to a tenth of a pixel."""
    return f"{position:.1f}"


def offsets_plot(channels: Mapping[str, Mapping[str, Any]], tolerance_ms: float) -> OffsetsPlot:
    """Lay out the plot of offsets. Commands have none, and are left out.

    Args:
        channels: Each channel's figures by its name, as ``Result.channel`` gives them.
        tolerance_ms: The rig's tolerance.
    """
    rows: list[OffsetRow] = []
    for name, figures in channels.items():
        if figures["alignment"] != "command":
            y = _ROW_HEIGHT * (len(rows) + 0.6)
            sigma_ms = figures["sigma_ms"] or 0
            rows.append(OffsetRow(name, y, figures["alignment"], figures["offset_ms"], sigma_ms))
    largest_ms = max((abs(row.offset_ms or 0) for row in rows), default=0)
    reach_ms = max(_MIN_REACH_TOLERANCES * tolerance_ms, _REACH_MARGIN * largest_ms)
    reach_ms = min(reach_ms, _MAX_REACH_TOLERANCES * tolerance_ms)
    scale = PlotScale(-reach_ms, reach_ms, "ms")
    return OffsetsPlot(scale, tolerance_ms, rows, bottom=_ROW_HEIGHT * len(rows) + 4)


def lanes_plot(result: Result, start_ns: int, end_ns: int, zero_ns: int) -> LanesPlot:
    """Lay out all channels from ``start_ns`` to ``end_ns``, with times counted from ``zero_ns``."""
    window = _PlotWindow(start_ns, end_ns, zero_ns)
    contacts = result.context.contacts
    contact_spans = clipped(contacts.spans, window.start_ns, window.end_ns).tolist()
    lanes = []
    for index, track in enumerate(result.tracks.values()):
        top = _LANES_TOP + LANE_HEIGHT * index
        if track.channel.may_pause:
            curve = _held_curve(track, window, top)
        else:
            curve = _sampled_curve(track, window, top)
        faults = _fault_boxes(result, track.name, window)
        lanes.append(ChannelLane(track.name, track.channel.spec.level_label, top, faults, curve))
    return LanesPlot(
        scale=window.scale,
        top=_LANES_TOP,
        bottom=_LANES_TOP + LANE_HEIGHT * len(lanes),
        contacts=[window.box(span, "contact", "contact") for span in contact_spans],
        events=[
            (window.x(event.time_ns), event.kind)
            for event in contacts.events
            if window.start_ns <= event.time_ns <= window.end_ns
        ],
        lanes=lanes,
    )


class _PlotWindow:
    """The stretch of time that a plot shows, which is at least a millisecond long."""

    def __init__(self, start_ns: int, end_ns: int, zero_ns: int) -> None:
        is_brief = end_ns - start_ns < SECOND
        self._zero_ns = zero_ns
        self._unit_ns = MILLISECOND if is_brief else SECOND
        self.start_ns = start_ns
        self.end_ns = max(end_ns, start_ns + MILLISECOND)
        self.length_ns = self.end_ns - self.start_ns
        unit = "ms" if is_brief else "s"
        self.scale = PlotScale(self._on_scale(self.start_ns), self._on_scale(self.end_ns), unit)

    def x(self, time_ns: int) -> float:
        """Return where a time lies."""
        return self.scale.x(self._on_scale(time_ns))

    def box(self, span: tuple[int, int], classes: str, title: str) -> ShadedBox:
        """Return the box that shades a span of time."""
        left = self.x(span[0])
        right = self.x(span[1])
        return ShadedBox(left, max(_MIN_BOX_WIDTH, right - left), classes, title)

    def _on_scale(self, time_ns: int) -> float:
        return (time_ns - self._zero_ns) / self._unit_ns


def _fault_boxes(result: Result, name: str, window: _PlotWindow) -> list[ShadedBox]:
    """Return the boxes of a channel's findings. Errors come last, so that they are drawn on top."""
    boxes = []
    for finding in reversed(result.findings):
        if finding.channel != name:
            continue
        visible = [
            (start_ns, end_ns)
            for start_ns, end_ns in finding.spans
            if end_ns >= window.start_ns and start_ns <= window.end_ns
        ]
        for span in visible[:_MAX_BOXES_PER_FINDING]:
            boxes.append(window.box(span, f"fault {finding.severity}", finding.code))
    return boxes


def _sampled_curve(track: ChannelTrack, window: _PlotWindow, top: int) -> LevelCurve | None:
    """Return the curve of a channel's samples, which breaks at each gap."""
    is_inside = (track.time_ns >= window.start_ns) & (track.time_ns <= window.end_ns)
    time_ns, level = track.level_over_time(is_inside)
    if not len(time_ns):
        return None
    shares = (time_ns - window.start_ns) / window.length_ns
    return _curve(shares, level, top, _BREAK_PERIODS * track.period_ns / window.length_ns)


def _held_curve(track: ChannelTrack, window: _PlotWindow, top: int) -> LevelCurve | None:
    """Return the curve of the command that is in force at each pixel, through any silence."""
    time_ns, level = track.level_over_time()
    shares = np.linspace(0, 1, 2 * _CURVE_COLUMNS)
    pixel_times_ns = window.start_ns + (shares * window.length_ns).astype(np.int64)
    latest = np.searchsorted(time_ns, pixel_times_ns, side="right") - 1
    is_sent = latest >= 0
    if not is_sent.any():
        return None
    return _curve(shares[is_sent], level[latest[is_sent]], top, break_share=1.0)


def _curve(shares: Floats, level: Floats, top: int, break_share: float) -> LevelCurve:
    """Draw the least and the greatest level in each column of pixels.

    Args:
        shares: (N,) where each sample lies, rising from 0 at the left edge to 1 at the right.
        level: (N,) each sample's level. The lane is scaled to their range.
        top: The top of the lane.
        break_share: The line breaks between two samples that are further apart than this.
    """
    low = level.min()
    high = level.max()
    baseline = top + LANE_HEIGHT - _LANE_PADDING
    y = baseline - (LANE_HEIGHT - 2 * _LANE_PADDING) * (level - low) / ((high - low) or 1)
    x = LEFT + (RIGHT - LEFT) * shares

    columns = (shares * _CURVE_COLUMNS).astype(int)
    first_rows = np.flatnonzero(np.diff(columns, prepend=-1))
    starts_line = np.diff(shares, prepend=-np.inf)[first_rows] > break_share
    upper_y = np.minimum.reduceat(y, first_rows)
    lower_y = np.maximum.reduceat(y, first_rows)
    path = []
    for starts, at, upper, lower in zip(starts_line, x[first_rows], upper_y, lower_y, strict=True):
        path.append(f"{'M' if starts else 'L'}{at:.1f} {upper:.1f}")
        if starts or lower - upper > _MIN_COLUMN_HEIGHT:
            path.append(f"V{lower:.1f}")

    dots = []
    if len(level) < _MAX_DOTS:
        dots = [f"M{dot_x:.1f} {dot_y:.1f}h0" for dot_x, dot_y in zip(x, y, strict=True)]
    # Three significant digits of the highest level, with up to six decimals.
    decimals = int(np.clip(2 - np.floor(np.log10(high or 1)), 0, 6))
    return LevelCurve("".join(path), "".join(dots), f"{low:.{decimals}f}", f"{high:.{decimals}f}")
