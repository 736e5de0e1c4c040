"""How something stands in a live panel, and the banner that shows it.

A verdict has a level, a headline to be read from across the room, and a detail to be read from
close by. Levels differ in their symbol and their fill as well as in their colour.
"""

import html
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from contact_rig_rqt.qt import QtCore, QtGui
from contact_rig_rqt.theme import DARK, LIGHT, Theme, tint
from contact_rig_rqt.widgets import CENTRE, WRAP, Canvas, draw_text, scaled_font

SEPARATOR = "  ·  "
"""Stands between the parts of a headline or of a card's note."""

# A headline names up to this many channels. More would not fit, so it gives their number.
_MAX_NAMED_CHANNELS = 3
# The width of one hazard stripe.
_STRIPE_PX = 10
# The room that is kept free of text at a banner's right, for three stripes and a space.
_STRIPES_ROOM_PX = 4 * _STRIPE_PX
# A banner that grows gives its detail at most this many times the usual height.
_MAX_GROWTH = 12
# A long headline is shrunk to fit, down to this share of its size. Beyond that it is cut short.
_MIN_HEADLINE_SHARE = 0.55


class VerdictLevel(IntEnum):
    """How good or bad a verdict is. A higher level is worse, so levels can be compared."""

    GOOD = 0
    ACTIVE = 1
    UNKNOWN = 2
    WARNING = 3
    BAD = 4

    @property
    def symbol(self) -> str:
        """The shape that tells this level from the others without colour."""
        return "✔●○▲✖"[self]

    @property
    def is_trouble(self) -> bool:
        """Whether the operator should act: the level is ``WARNING`` or ``BAD``."""
        return self >= VerdictLevel.WARNING


class PanelVerdict(NamedTuple):
    """How a channel, the rig or the session stands: a few words, and a sentence of detail."""

    level: VerdictLevel
    headline: str
    detail: str = ""


def combine_verdicts(verdicts: Sequence[PanelVerdict]) -> PanelVerdict:
    """Merge one or more verdicts into one.

    Returns:
        A verdict at the worst of their levels. It has the headlines of the verdicts at that level,
        and the details of all, worst first.
    """
    worst_first = sorted(verdicts, key=lambda verdict: -verdict.level)
    level = worst_first[0].level
    headlines = [verdict.headline for verdict in worst_first if verdict.level == level]
    details = [verdict.detail for verdict in worst_first if verdict.detail]
    return PanelVerdict(level, SEPARATOR.join(headlines), "  ".join(details))


def name_channels(names: Sequence[str]) -> str:
    """Return a few channels' names for a headline, or their number if they are many."""
    if len(names) > _MAX_NAMED_CHANNELS:
        return f"{len(names)} channels"
    return ", ".join(names)


def rough_duration(seconds: float) -> str:
    """Return a length of time that can be read at a glance, such as ``3 h 20 min``."""
    minutes = int(seconds // 60)
    hours = minutes // 60
    if hours >= 48:
        return f"{hours // 24} days"
    if hours >= 10:
        return f"{hours} h"
    if hours >= 1:
        return f"{hours} h {minutes % 60:02d} min"
    if minutes >= 2:
        return f"{minutes} min"
    return f"{int(seconds)} s"


def level_colour(theme: Theme, level: VerdictLevel) -> str:
    """Return the colour of a level's symbol and headline on the theme's surface."""
    colours = {
        VerdictLevel.GOOD: theme.good,
        VerdictLevel.ACTIVE: theme.accent,
        VerdictLevel.UNKNOWN: theme.muted,
        VerdictLevel.WARNING: theme.warning,
        VerdictLevel.BAD: theme.bad,
    }
    return colours[level]


def trouble_colours(level: VerdictLevel) -> tuple[str, str]:
    """Return the fill and the text colour for a level that is trouble.

    They are the same in both themes: dark on amber for a warning, and white on red for a fault.
    """
    theme = DARK if level == VerdictLevel.WARNING else LIGHT
    return level_colour(theme, level), theme.on_signal


class Banner(Canvas):
    """Shows a verdict. It is pale while all is well, filled for trouble, and striped if ``BAD``.

    Args:
        scale: The size of the headline, as a multiple of the ordinary font's.
        lines: How many lines there are for the detail.
        grows: Whether the banner gets higher when the detail needs more lines.

    Attributes:
        verdict: The verdict that is shown.
    """

    def __init__(self, scale: float, lines: int = 1, grows: bool = False) -> None:
        super().__init__()
        self.verdict = PanelVerdict(VerdictLevel.UNKNOWN, "")
        self._scale = scale
        self._detail_lines = lines
        self._grows = grows
        self._headline_height = self._headline_metrics().height()
        self._symbol_width = round(1.2 * self._headline_height) + 12
        self._fit_height()

    def set_verdict(self, verdict: PanelVerdict) -> None:
        """Show a verdict, and give it to the tooltip and to screen readers."""
        if verdict == self.verdict:
            return
        self.verdict = verdict
        self.setAccessibleName(verdict.headline)
        self.setAccessibleDescription(verdict.detail)
        self.setToolTip(f"<p>{html.escape(verdict.detail)}</p>" if verdict.detail else "")
        self._fit_height()
        self.update()

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        """Fit the height again, since the detail wraps differently at another width."""
        self._fit_height()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the fill, the symbol at the left, and the headline above the detail."""
        level = self.verdict.level
        box = QtCore.QRectF(self.rect())
        if level.is_trouble:
            fill, ink = trouble_colours(level)
            detail_ink = ink
            painter.fillRect(box, QtGui.QColor(fill))
        else:
            ink = level_colour(theme, level)
            detail_ink = theme.text
            painter.fillRect(box, tint(ink, 0.12))
        right_margin = 8
        if level == VerdictLevel.BAD:
            self._draw_stripes(painter, ink)
            right_margin = _STRIPES_ROOM_PX

        painter.setFont(scaled_font(self, self._scale * 1.15, bold=True))
        symbol_box = QtCore.QRectF(4, 0, self._symbol_width - 4, box.height())
        draw_text(painter, symbol_box, level.symbol, ink, CENTRE)

        box.adjust(self._symbol_width, 4, -right_margin, -6)
        headline_box = QtCore.QRectF(box.left(), box.top(), box.width(), self._headline_height)
        self._draw_headline(painter, headline_box if self.verdict.detail else box, ink)
        box.setTop(headline_box.bottom())
        self._draw_detail(painter, box, detail_ink)

    def _headline_metrics(self) -> QtGui.QFontMetrics:
        return QtGui.QFontMetrics(scaled_font(self, self._scale, bold=True))

    def _fit_height(self) -> None:
        detail_height = self._detail_lines * self.fontMetrics().lineSpacing()
        if self._grows:
            room = QtCore.QRect(0, 0, self.width() - self._symbol_width - _STRIPES_ROOM_PX, 0)
            needed = self.fontMetrics().boundingRect(room, WRAP, self.verdict.detail).height()
            detail_height = min(max(detail_height, needed), _MAX_GROWTH * detail_height)
        self.setFixedHeight(self._headline_height + detail_height + 12)

    def _draw_headline(self, painter: QtGui.QPainter, box: QtCore.QRectF, ink: str) -> None:
        full_width = self._headline_metrics().horizontalAdvance(self.verdict.headline)
        share_that_fits = 0.96 * box.width() / max(full_width, 1)
        share = min(1.0, max(_MIN_HEADLINE_SHARE, share_that_fits))
        painter.setFont(scaled_font(self, self._scale * share, bold=True))
        draw_text(painter, box, self.verdict.headline, ink)

    def _draw_detail(self, painter: QtGui.QPainter, box: QtCore.QRectF, ink: str) -> None:
        painter.setFont(self.font())
        if self._detail_lines == 1 and not self._grows:
            draw_text(painter, box, self.verdict.detail, ink)
        else:
            painter.setPen(QtGui.QColor(ink))
            painter.drawText(box, WRAP, self.verdict.detail)

    def _draw_stripes(self, painter: QtGui.QPainter, ink: str) -> None:
        """Draw diagonal hazard stripes in a band at the right edge."""
        right = self.width()
        band_width = 3 * _STRIPE_PX
        painter.save()
        painter.setClipRect(right - band_width, 0, band_width, self.height())
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        painter.setPen(QtGui.QPen(QtGui.QColor(ink), 0.7 * _STRIPE_PX))
        for y in range(-2 * band_width, self.height() + band_width, 2 * _STRIPE_PX):
            painter.drawLine(right - 2 * band_width, y + 3 * band_width, right + band_width, y)
        painter.restore()
