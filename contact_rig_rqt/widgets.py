"""The building blocks of every panel: a widget that paints itself, a card, text and layouts."""

from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.theme import Theme, theme_of, tint

# The space between neighbouring parts of a panel.
GAP_PX = 6

# Flags for ``QPainter.drawText``, as plain integers so that alignment and wrapping can be combined.
CENTRE = int(Qt.AlignmentFlag.AlignCenter)
LEFT = int(Qt.AlignmentFlag.AlignLeft) | int(Qt.AlignmentFlag.AlignVCenter)
RIGHT = int(Qt.AlignmentFlag.AlignRight) | int(Qt.AlignmentFlag.AlignVCenter)
WRAP = int(Qt.TextFlag.TextWordWrap)

# A canvas up to this wide writes its notice in a smaller font.
_NARROW_CANVAS_PX = 200
# A card leaves its note out unless there is room for this many of the note's characters.
_MIN_NOTE_CHARACTERS = 12


class Canvas(QtWidgets.QWidget):
    """The base of the widgets that paint themselves. A subclass implements ``draw``.

    Attributes:
        notice: Why the content is missing or out of date, or empty if it is current. While there
            is a notice, the content is dimmed and hatched, and the notice is written across it.
    """

    def __init__(self, parent: QtWidgets.QWidget | None = None) -> None:
        super().__init__(parent)
        self.notice = ""
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        expanding = QtWidgets.QSizePolicy.Policy.Expanding
        self.setSizePolicy(expanding, expanding)

    def set_notice(self, text: str) -> None:
        """Show a notice, or remove it if ``text`` is empty."""
        if text != self.notice:
            self.notice = text
            self.update()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the content. The background is already filled with the theme's surface colour."""

    def paintEvent(self, event: QtGui.QPaintEvent | None) -> None:
        """Paint the background, the content and the notice, in that order."""
        theme = theme_of(self)
        with QtGui.QPainter(self) as painter:
            painter.fillRect(self.rect(), QtGui.QColor(theme.surface))
            painter.save()
            self.draw(painter, theme)
            painter.restore()
            if self.notice:
                self._draw_notice(painter, theme)

    def _draw_notice(self, painter: QtGui.QPainter, theme: Theme) -> None:
        whole = self.rect()
        hatching = QtGui.QBrush(tint(theme.muted, 0.45), Qt.BrushStyle.BDiagPattern)
        painter.fillRect(whole, tint(theme.surface, 0.7))
        painter.fillRect(whole, hatching)

        scale = 1.1 if whole.width() > _NARROW_CANVAS_PX else 0.9
        painter.setFont(scaled_font(self, scale, bold=True))
        room = QtCore.QRectF(whole).adjusted(6, 2, -6, -2)
        text_box = painter.boundingRect(room, CENTRE | WRAP, self.notice)
        painter.fillRect(text_box.adjusted(-6, -3, 6, 3), QtGui.QColor(theme.surface))
        painter.setPen(QtGui.QColor(theme.text))
        painter.drawText(room, CENTRE | WRAP, self.notice)


class Card(Canvas):
    """A titled surface that holds one part of a panel.

    Args:
        title: Written in bold at the top left.
        parts: Widgets to lay side by side under the title.
        note: Written small at the top right.

    Attributes:
        body: The layout that holds the parts. A subclass may add to it.
    """

    def __init__(self, title: str, *parts: QtWidgets.QWidget, note: str = "") -> None:
        super().__init__()
        self.title = title
        self.note = note
        self._title_height = self.fontMetrics().height() + GAP_PX
        self.body = QtWidgets.QHBoxLayout(self)
        self.body.setContentsMargins(GAP_PX, self._title_height, GAP_PX, GAP_PX)
        self.body.setSpacing(GAP_PX)
        for part in parts:
            self.body.addWidget(part)

    def set_note(self, note: str) -> None:
        """Change the note, and repaint only the title's line."""
        if note != self.note:
            self.note = note
            self.update(0, 0, self.width(), self._title_height)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Write the title, and the note if enough of it fits."""
        box = QtCore.QRectF(GAP_PX + 2, 1, self.width() - 2 * GAP_PX - 4, self._title_height)
        painter.setFont(scaled_font(self, 0.95, bold=True))
        draw_text(painter, box, self.title, theme.text)
        box.setLeft(box.left() + text_width(painter, self.title) + 2 * GAP_PX)
        painter.setFont(scaled_font(self, 0.85))
        if box.width() >= text_width(painter, self.note[:_MIN_NOTE_CHARACTERS]):
            draw_text(painter, box, self.note, theme.muted, RIGHT)


def draw_text(
    painter: QtGui.QPainter, box: QtCore.QRectF, text: str, colour: str, align: int = LEFT
) -> None:
    """Write one line of plain text in ``box``, cut short with an ellipsis if it is too long.

    The painter is left with a pen of that colour.
    """
    painter.setPen(QtGui.QColor(colour))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, align | int(Qt.TextFlag.TextSingleLine), shown)


def text_width(font_owner: QtGui.QPainter | QtWidgets.QWidget, text: str) -> int:
    """Return the width of a text in pixels, in the current font of a painter or a widget."""
    return font_owner.fontMetrics().horizontalAdvance(text)


def scaled_font(widget: QtWidgets.QWidget, scale: float = 1.0, bold: bool = False) -> QtGui.QFont:
    """Return a copy of the widget's font, with its size multiplied by ``scale``."""
    font = QtGui.QFont(widget.font())
    font.setPointSizeF(QtGui.QFontInfo(font).pointSizeF() * scale)
    font.setBold(bold)
    return font


def plain_label(text: str = "", scale: float = 1.0, bold: bool = False) -> QtWidgets.QLabel:
    """Make a label that never reads its text as markup, so it can show names from any file."""
    label = QtWidgets.QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setFont(scaled_font(label, scale, bold))
    label.setText(text)
    return label


def fit_box(width: float, height: float, room: QtCore.QRectF) -> QtCore.QRectF:
    """Return the largest box with the proportions ``width`` to ``height``, centred in ``room``."""
    scale = max(0.0, min(room.width() / width, room.height() / height))
    box = QtCore.QRectF(0, 0, width * scale, height * scale)
    box.moveCenter(room.center())
    return box


def column_layout(*parts: tuple[QtWidgets.QWidget, int], margin: int = 0) -> QtWidgets.QVBoxLayout:
    """Make a layout that runs from top to bottom.

    Args:
        parts: Each widget with its stretch, which is its share of any spare height.
        margin: The space around the whole layout, in pixels.
    """
    layout = QtWidgets.QVBoxLayout()
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(GAP_PX)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return layout


def scroll_area(content: QtWidgets.QWidget) -> QtWidgets.QScrollArea:
    """Wrap a widget so that it scrolls when it does not fit. The area never takes the keyboard."""
    area = QtWidgets.QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area
