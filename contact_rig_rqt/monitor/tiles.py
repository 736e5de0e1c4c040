"""The Monitor's views of the latest moment: cameras, taxel arrays, and the list of events."""

from dataclasses import replace

import numpy as np

from contact_rig.events import Event
from contact_rig.samples import EMPTY, Floats, Samples, concatenate
from contact_rig.units import SECOND
from contact_rig_rqt.image_view import ImageView
from contact_rig_rqt.live.verdict import rough_duration
from contact_rig_rqt.monitor.streams import ChannelStream, MonitorScene
from contact_rig_rqt.qt import QtCore, QtGui
from contact_rig_rqt.taxel_map import TaxelMap
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme, tint
from contact_rig_rqt.widgets import RIGHT, Canvas, Card, draw_text, scaled_font, text_width

# A pad's noise is measured over this many of its first blocks, when it is presumably at rest.
_NOISE_BLOCKS = 10
# The noise is this percentile of the changes from one sample to the next.
_NOISE_PERCENTILE = 75
# The scale of normal force is at least this many times the noise, so that a pad at rest looks at
# rest. Like the two numbers above, it was chosen by judgement.
_NORMAL_NOISE_MARGIN = 20.0
# The same for the scale of shear.
_SHEAR_NOISE_MARGIN = 25.0
# An arrow reaches its full length at this share of the highest shear that has been seen.
_FULL_ARROW_SHARE = 0.7
# A new event is highlighted for this long, so that it catches the eye.
_NEW_EVENT_S = 2


class CameraTile(Card):
    """The latest image of one channel, with its size as the note.

    Attributes:
        view: The image.
    """

    def __init__(self, name: str) -> None:
        self.view = ImageView()
        super().__init__(name, self.view)

    def show_stream(self, stream: ChannelStream, now_s: float) -> None:
        """Show the stream's latest image, and say so if it is stale or could not be decoded."""
        image, problem = stream.latest_image
        notice = stream.why_not_current(now_s) or problem
        if image is not self.view.image or notice != self.view.notice:
            self.view.set_image(image, notice)
            self.set_note(f"{image.width()} x {image.height()}" if image else "")


class TouchTile(Card):
    """The latest sample of one taxel array. A click zeroes the display, and another undoes that.

    The map is scaled to the highest normal force and shear seen since the last click.

    Attributes:
        view: The heat map.
    """

    def __init__(self, name: str) -> None:
        self.view = TaxelMap()
        super().__init__(name, self.view)
        self.setToolTip("Click to zero this display. The recording is not affected.")
        self._block = EMPTY
        self._zero: Floats | None = None
        self._reset_scales()

    def show_stream(self, stream: ChannelStream, now_s: float) -> None:
        """Show the stream's latest sample, and say so if it is stale."""
        self.view.set_notice(stream.why_not_current(now_s))
        block = stream.block
        if block is self._block:
            return
        if self._block_count < _NOISE_BLOCKS:
            self._raise_scales_above_noise(concatenate([self._block, block]))
        self._block = block
        self._block_count += 1
        self._show_last_sample()

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Take the latest sample as the zero, or go back to the raw values."""
        if not len(self._block):
            return
        if self._zero is None:
            self._zero = np.nan_to_num(self._block.values[-1])
            self.set_note("zeroed")
        else:
            self._zero = None
            self.set_note("")
        self._reset_scales()
        self._show_last_sample()

    def _reset_scales(self) -> None:
        self._peak_normal = 0.0
        self._peak_shear = 0.0
        self._block_count = 0

    def _raise_scales_above_noise(self, samples: Samples) -> None:
        changes = np.abs(np.diff(samples.values, axis=0))
        changes = changes[np.isfinite(changes)]
        if changes.size:
            noise = float(np.percentile(changes, _NOISE_PERCENTILE))
            self._peak_normal = max(self._peak_normal, noise * _NORMAL_NOISE_MARGIN)
            self._peak_shear = max(self._peak_shear, noise * _SHEAR_NOISE_MARGIN)

    def _show_last_sample(self) -> None:
        block = self._block
        if self._zero is not None and len(self._zero) == len(block.columns):
            block = replace(block, values=block.values - self._zero)
        # The view splits the sample into normal force and shear, so the scales are set after it.
        self.view.set_sample(block, row=-1, full_scale=1.0)
        self._peak_normal = _raise_peak(self._peak_normal, self.view.normal)
        self._peak_shear = _raise_peak(self._peak_shear, self.view.shear)
        self.view.full_scale = self._peak_normal or 1.0
        self.view.shear_scale = _FULL_ARROW_SHARE * self._peak_shear


def _raise_peak(peak: float, values: Floats | None) -> float:
    """Return the greater of ``peak`` and the largest size of any finite value."""
    if values is None:
        return peak
    return float(np.abs(values).max(initial=peak, where=np.isfinite(values)))


class EventList(Canvas):
    """The contact state, and beneath it the latest proposals with the newest at the top.

    Attributes:
        events: The proposals, oldest first.
        state: Each hand's contact state, in words.
    """

    def __init__(self) -> None:
        super().__init__()
        self.events: tuple[Event, ...] = ()
        self.state = ""
        self._now_ns = 0
        self.setMinimumSize(150, 60)

    def show_scene(self, scene: MonitorScene, now_s: float) -> None:
        """Show the scene's contact states and events, and say so if the event node is silent."""
        states = scene.contact_states(now_s)
        self.events = scene.events
        self.state = ", ".join(f"{hand} {state}".strip() for hand, state in states.items())
        self.notice = "" if states else "no word from the event node"
        self._now_ns = scene.rig_time_ns(now_s)
        self.update()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Write the state, and as many events as fit."""
        painter.setFont(scaled_font(self, 1.4, bold=True))
        heading = QtCore.QRectF(2, 0, self.width() - 4, painter.fontMetrics().height() + 2)
        colour = theme.event("slip") if "slip" in self.state else theme.text
        draw_text(painter, heading, self.state, colour)

        painter.setFont(scaled_font(self, 0.88))
        line_height = painter.fontMetrics().height() + 3
        line = QtCore.QRectF(2, heading.bottom(), heading.width(), line_height)
        if not self.events:
            draw_text(painter, line, "None proposed yet.", theme.muted)
        for event in reversed(self.events):
            if line.bottom() > self.height():
                break
            self._draw_event(painter, theme, line, event)
            line.translate(0, line_height)

    def _draw_event(
        self, painter: QtGui.QPainter, theme: Theme, line: QtCore.QRectF, event: Event
    ) -> None:
        """Write an event's symbol, kind and confidence, its channels if they fit, and its age."""
        age_s = max(0.0, (self._now_ns - event.time_ns) / SECOND)
        colour = theme.event(event.kind)
        if age_s < _NEW_EVENT_S:
            painter.fillRect(line, tint(colour, 0.2))
        digit_px = text_width(painter, "0")
        draw_text(painter, line, EVENT_SYMBOLS.get(event.kind, "?"), colour)
        draw_text(painter, line.adjusted(2 * digit_px, 0, 0, 0), event.kind, theme.text)
        confidence_box = QtCore.QRectF(line.left(), line.top(), 14 * digit_px, line.height())
        draw_text(painter, confidence_box, f"{event.confidence:.0%}", theme.muted, RIGHT)
        if line.width() > 28 * digit_px:
            channels_box = line.adjusted(15 * digit_px, 0, -6 * digit_px, 0)
            draw_text(painter, channels_box, ", ".join(event.channels), theme.muted)
        draw_text(painter, line, rough_duration(age_s), theme.muted, RIGHT)
