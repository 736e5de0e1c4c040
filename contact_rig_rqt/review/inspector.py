"""How far the review has come, and all that is known of the selected event."""

from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse import clock_text
from contact_rig_data.labels import Disagreement, Item
from contact_rig_rqt.qt import QtCore, QtGui
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.questions import side_text
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme
from contact_rig_rqt.widgets import RIGHT, Canvas, draw_text, scaled_font

_STATUS = {"pending": "waiting", "accepted": "✓ accepted", "rejected": "✕ rejected"}


class Inspector(Canvas):
    """One line that follows the editor.

    Attributes:
        tally: With ``title``, ``status`` and ``lines``, what is written.
    """

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._done, self._kind = editor, 0.0, ""
        self.tally = self.title = self.status = ""
        self.lines: list[str] = []
        self.setFixedHeight(self.fontMetrics().height() + 12)
        editor.changed.connect(self._rebuild)
        self._rebuild()

    def _rebuild(self) -> None:
        editor, items = self._editor, self._editor.review.items()
        judged, disputes = sum(item.status != "pending" for item in items), editor.disputes()
        self._done = judged / max(1, len(items))
        counts = f"{len(disputes)} disputed" * bool(disputes), f"{judged} of {len(items)} judged"
        order = "least confident first" * editor.least_confident
        self.tally = " · ".join(filter(None, (order, *counts)))
        self._kind = self.status = ""
        if editor.dispute:
            self._describe_dispute(editor.dispute)
        elif editor.selected:
            self._describe(editor.selected)
        elif editor.review.blind:
            self.title, self.lines = (
                "Blind mode",
                ["Other labels are hidden.", "1 to 4 add an event."],
            )
        else:
            waiting = "N goes to the next that waits." * (judged < len(items))
            self.title, self.lines = (
                "No event selected",
                [waiting or "1 to 4 add one at the cursor."],
            )
        self.update()

    def _describe(self, item: Item) -> None:
        event, self._kind, self.status = item.event, item.event.kind, _STATUS[item.status]
        self.title = f"{EVENT_SYMBOLS[event.kind]} {event.kind} {event.hand}".strip()
        lasting = f", lasts {(event.end_ns - event.time_ns) / SECOND:.3f} s" if event.end_ns else ""
        sure = f", confidence {item.original.confidence:.2f}" * (item.source == "proposed")
        moved_ms = (event.time_ns - item.original.time_ns) / MILLISECOND
        lines = [
            f"at {self._clock(event.time_ns)}{lasting}",
            f"{item.source}{sure}",
            f"moved by {moved_ms:+.1f} ms" * item.moved,
            *(
                f"{by}: {f'{e.kind} at {self._clock(e.time_ns)}' if e else 'rejected'}"
                for by, e in item.others
            ),
            f"from {', '.join(event.channels)}" * bool(event.channels),
            *(f"{name} {value:.3g}" for name, value in event.evidence.items()),
        ]
        self.lines = list(filter(None, lines))

    def _describe_dispute(self, dispute: Disagreement) -> None:
        self.title, self.status = f"≠ {dispute.group.replace('_', ' ')}", "W settles"
        sides = [side_text(dispute, side) for side in dispute.sides]
        self.lines = [f"at {self._clock(dispute.start_ns)}", *sides]

    def _clock(self, time_ns: int) -> str:
        return clock_text(time_ns - self._editor.view.origin_ns)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        row = QtCore.QRectF(10, 0, self.width() - 20, self.height())

        def put(text: str, colour: str, scale: float = 0.9, bold: bool = False) -> None:
            painter.setFont(scaled_font(self, scale, bold))
            if row.width() > 40 and text:
                draw_text(painter, row, text, colour)
                row.setLeft(row.left() + painter.fontMetrics().horizontalAdvance(text) + 16)

        painter.setFont(scaled_font(self, 0.9))
        bar = QtCore.QRectF(row.right() - 90, row.center().y() - 3, 90, 6)
        painter.fillRect(bar, QtGui.QColor(theme.grid))
        bar.setWidth(self._done * bar.width())
        painter.fillRect(bar, QtGui.QColor(theme.accent))
        row.setRight(bar.left() - 8)
        draw_text(painter, row, self.tally, theme.text, RIGHT)
        row.setRight(row.right() - painter.fontMetrics().horizontalAdvance(self.tally) - 16)
        put(self.title, theme.event(self._kind) if self._kind else theme.text, 1.15, True)
        put(
            self.status,
            {"✓": theme.good, "✕": theme.bad}.get(self.status[:1], theme.warning),
            bold=True,
        )
        for number, line in enumerate(self.lines):
            put(line, theme.text if number < 2 or self._editor.dispute else theme.muted)
