"""A lane's title and legend, and the tags that name its curves without the help of colour."""

from collections.abc import Mapping, Sequence

import numpy as np

from contact_rig.samples import Floats
from contact_rig_data.browse import Lane
from contact_rig_rqt.qt import QtCore, QtGui
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import CENTRE, LEFT, draw_text

_SHORT = {"normal": "n", "shear_x": "x", "shear_y": "y"}


def _tag(lane: Lane, index: int) -> tuple[str, str]:
    """A column's tag of a letter or a number, and its name where that says more."""
    name = lane.columns[index].partition(".")[2]
    if len(name) == 1:
        return name, ""
    if name in _SHORT:
        return _SHORT[name], name.replace("_", " ")
    prefix = lane.columns[index].partition("_")[0] + "_"
    shared = all(column.startswith(prefix) for column in lane.columns)
    return str(index + 1), lane.columns[index].removeprefix(prefix) if shared else name


def _draw_tag(painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF, tag: str, i: int) -> None:
    painter.setPen(QtGui.QColor(theme.curve(i)))
    painter.setBrush(tint(theme.surface, 0.8))
    painter.drawRoundedRect(box, 3, 3)
    painter.drawText(box, CENTRE, tag)


def _tag_box(painter: QtGui.QPainter, tag: str) -> QtCore.QRectF:
    metrics = painter.fontMetrics()
    side = metrics.height() - 1
    return QtCore.QRectF(0, 0, max(side, metrics.horizontalAdvance(tag) + 4), side)


def draw_legend(
    painter: QtGui.QPainter,
    theme: Theme,
    box: QtCore.QRectF,
    lane: Lane,
    notes: str,
) -> list[QtCore.QRectF]:
    """The title, and each column's tag and, given room, its name. Returns where the values go."""
    plain, bold, rest = painter.font(), painter.font(), QtCore.QRectF(box)
    bold.setBold(True)

    def put(text: str, colour: str) -> None:
        draw_text(painter, rest, text, colour)
        rest.setLeft(rest.left() + painter.fontMetrics().horizontalAdvance(text) + 6)

    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    painter.setFont(bold)
    put(lane.title, theme.text)
    painter.setFont(plain)
    put(notes, theme.muted)
    rest.setLeft(max(rest.left() + 6, box.left() + 200))
    tags = [_tag(lane, index) for index in range(len(lane.columns))]
    number = painter.fontMetrics().horizontalAdvance("-0.00000") + 6
    names = painter.fontMetrics().horizontalAdvance("".join(f"{name}  " for _, name in tags))
    named = names + len(tags) * (number + 18) <= rest.width()
    slots = []
    for index, (tag, name) in enumerate(tags):
        chip = _tag_box(painter, tag).translated(rest.left() + 0.5, box.top() + 1.5)
        if len(tags) > 1 and chip.right() < box.right():
            _draw_tag(painter, theme, chip, tag, index)
            rest.setLeft(chip.right() + 4)
            if named and name:
                put(name, theme.muted)
        slots.append(QtCore.QRectF(rest.left(), rest.top(), number, rest.height()))
        rest.setLeft(rest.left() + number)
    return [slot for slot in slots if slot.right() <= box.right()]


def draw_values(
    painter: QtGui.QPainter,
    theme: Theme,
    slots: Sequence[QtCore.QRectF],
    lane: Lane,
    values: Mapping[str, float],
) -> None:
    """The columns' values, in the places that ``draw_legend`` gave."""
    painter.setPen(QtGui.QColor(theme.text))
    for slot, column in zip(slots, lane.columns, strict=False):
        painter.drawText(slot, LEFT, _number(values.get(column, np.nan)))


def _number(value: float) -> str:
    if value != value:
        return "none"
    size = abs(value)
    digits = 4 if size < 1 else 3 if size < 10 else 1 if size < 1e4 else 0
    return f"{value:.{digits}f}" if size < 1e7 else f"{value:.0e}"


def draw_tags(
    painter: QtGui.QPainter,
    theme: Theme,
    box: QtCore.QRectF,
    lane: Lane,
    curves: Sequence[tuple[int, Floats, Floats]],
) -> None:
    """Put each curve's tag on it, near the right end. ``curves`` has columns, x and y."""
    for index, x, y in curves if len(lane.columns) > 1 else ():
        tag = _tag(lane, index)[0]
        chip = _tag_box(painter, tag)
        right = min(box.right(), x[-1]) - 10 - 20 * (len(lane.columns) - 1 - index)
        level, half = float(np.interp(right, x, y)), chip.height() / 2 + 1
        chip.moveCenter(
            QtCore.QPointF(right, min(max(level, box.top() + half), box.bottom() - half))
        )
        _draw_tag(painter, theme, chip, tag, index)
