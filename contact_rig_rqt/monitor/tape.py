"""Curves on a picture that scrolls, so that each frame strokes only what is new."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_rqt.monitor.trace import WINDOW_S
from contact_rig_rqt.qt import QtGui, pg
from contact_rig_rqt.theme import Theme, tint

# Qt strokes a wide line tens of times more slowly than a hairline, so width is made of these
# offset copies, in pixels.
_BAND = ((0, -2), (-1, -1), (0, 0), (1, 1), (0, 2))
_LINE = ((0, 0), (0.5, 0.6))
_OPEN_POINTS = 3  # A trace may yet move its last two points, and so the line that leads to them.
_WINDOW_NS = WINDOW_S * SECOND
_REACH_PX = 3


class Curves(NamedTuple):
    """(N,) times on the rig's clock, and (N, K) values. Column k takes the k-th colour.

    ``hold_ns`` is how long the last values of a command stay in force, and 0 for a measurement.
    """

    time_ns: Times
    values: Floats
    hold_ns: int = 0


class Look(NamedTuple):
    """A change in any of these redraws the whole tape. Sizes are in the screen's own pixels."""

    width: int
    height: int
    limits: tuple[float, float]
    columns: tuple[str, ...]
    theme: Theme


class Tape:
    """Commanded values are pale bands, and achieved ones are lines over them."""

    def __init__(self, look: Look) -> None:
        self.look, self.picture = look, QtGui.QPixmap(look.width, look.height)
        self._edge = 0  # The right edge, in pixels since the clock's zero.
        self._drawn: Sequence[Curves] = ()

    def advance(self, achieved: Curves, commanded: Curves, now_ns: int) -> None:
        """Bring the picture up to ``now_ns``."""
        look, edge = self.look, now_ns * self.look.width // _WINDOW_NS
        shift, self._edge = edge - self._edge, edge
        left = self._first_change((achieved, commanded), shift)
        self._drawn = (achieved, commanded)
        if left:
            self.picture.scroll(-shift, 0, self.picture.rect())
        with QtGui.QPainter(self.picture) as painter:
            painter.setClipRect(left, 0, look.width - left, look.height)
            painter.fillRect(self.picture.rect(), QtGui.QColor(look.theme.surface))
            self._stroke(painter, commanded, left, 0.4, _BAND)
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            self._stroke(painter, achieved, left, 1.0, _LINE)

    def _first_change(self, both: Sequence[Curves], shift: int) -> int:
        """The leftmost column of pixels that scrolling does not put right."""
        if shift < 0 or not self._drawn:
            return 0
        width = self.look.width
        left = width - shift
        for old, new in zip(self._drawn, both, strict=True):
            if new.time_ns is old.time_ns or not (len(old.time_ns) or len(new.time_ns)):
                continue
            if not len(old.time_ns) or not len(new.time_ns):
                return 0
            settled_ns = int(old.time_ns[-_OPEN_POINTS:].min())
            if new.hold_ns and settled_ns not in new.time_ns:
                return 0  # A command's time went back, and replaced what was drawn.
            if new.time_ns[-_OPEN_POINTS:].min() < settled_ns - 100 * MILLISECOND:
                return 0
            left = min(left, width + settled_ns * width // _WINDOW_NS - self._edge)
        return max(0, left - _REACH_PX)

    def _stroke(
        self,
        painter: QtGui.QPainter,
        curves: Curves,
        left: int,
        opacity: float,
        offsets: Sequence[tuple[float, float]],
    ) -> None:
        width, height, (bottom, top), _, theme = self.look
        if not curves.values.size or top <= bottom:
            return
        edge_ns = self._edge * _WINDOW_NS // width
        x = width * (1 + ((curves.time_ns - edge_ns) / _WINDOW_NS).clip(-2, 1))
        # The last point that is left of the clip, or else the first.
        visible = x >= left - _REACH_PX
        first = max(0, int(visible.argmax()) - 1) if visible.any() else len(x) - 1
        x = x[first:]
        ys = (top - curves.values[first:].T) * (height / (top - bottom))
        if curves.hold_ns:
            held_until = (int(curves.time_ns[-1]) + curves.hold_ns - edge_ns) / _WINDOW_NS
            x = np.append(x, max(x[-1], width * (1 + min(held_until, 1))))
            ys = np.column_stack([ys, ys[:, -1]])
        whole = math.isfinite(np.sum(ys))
        for index, y in enumerate(ys):
            painter.setPen(_pen(theme.curve(index), opacity))
            path = pg.arrayToQPath(x, y, "all" if whole else "finite", finiteCheck=not whole)
            for offset in offsets:
                painter.drawPath(path.translated(*offset))


@cache
def _pen(colour: str, opacity: float) -> QtGui.QPen:
    return QtGui.QPen(tint(colour, opacity), 0)
