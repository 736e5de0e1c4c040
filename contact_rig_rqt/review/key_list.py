"""The list of keys that is always in sight. Each key in it can be clicked."""

from contact_rig_rqt.qt import QtCore, QtGui
from contact_rig_rqt.review.axis import GUTTER
from contact_rig_rqt.review.keys import Sections
from contact_rig_rqt.theme import Theme
from contact_rig_rqt.widgets import CENTRE, LEFT, RIGHT, Canvas, draw_text, scaled_font

_CAPS = {
    "Shift+": "⇧",
    "Left": "←",
    "Right": "→",
    "Up": "↑",
    "Down": "↓",
    "Pg↑": "PgUp",
    "Pg↓": "PgDn",
}


def _cap(key: str) -> str:
    for name, sign in _CAPS.items():
        key = key.replace(name, sign)
    return key


class KeyList(Canvas):
    """Each section starts a line, and wraps where the window is narrow.

    Attributes:
        caps: Where each key is drawn.
    """

    def __init__(self, sections: Sections) -> None:
        super().__init__()
        self._sections = sections
        self.setFont(scaled_font(self, 0.8))
        self._line = self.fontMetrics().height() + 5
        self._actions = {
            k: a for rows in sections.values() for b in rows for k, a in b.keys.items()
        }
        self.caps: dict[str, QtCore.QRectF] = {}
        self._texts: list[tuple[QtCore.QRectF, str, bool]] = []

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        advance, high, top = self.fontMetrics().horizontalAdvance, self._line - 3, 4.5
        self._texts = []
        for title, bindings in self._sections.items():
            self._texts.append((QtCore.QRectF(0, top, GUTTER - 7, high), title, True))
            left = GUTTER + 0.5
            for binding in bindings:
                widths = [max(high, advance(_cap(key)) + 6) for key in binding.keys]
                words = advance(binding.words) + 2
                if (
                    left + sum(widths) + 2 * len(widths) + words > self.width()
                    and left > GUTTER + 1
                ):
                    left, top = GUTTER + 0.5, top + self._line
                for key, width in zip(binding.keys, widths, strict=True):
                    self.caps[key] = QtCore.QRectF(left, top, width, high)
                    left += width + 2
                self._texts.append(
                    (QtCore.QRectF(left + 2, top, words, high), binding.words, False)
                )
                left += words + 12
            top += self._line
        self.setFixedHeight(int(top) + 2)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        for key, box in self.caps.items():
            painter.setPen(QtGui.QColor(theme.grid))
            painter.setBrush(QtGui.QColor(theme.window))
            painter.drawRoundedRect(box, 3, 3)
            draw_text(painter, box, _cap(key), theme.text, CENTRE)
        for box, text, heading in self._texts:
            draw_text(
                painter, box, text, *((theme.muted, RIGHT) if heading else (theme.text, LEFT))
            )

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        for key, box in self.caps.items():
            if event and box.contains(QtCore.QPointF(event.pos())):
                self._actions[key]()
