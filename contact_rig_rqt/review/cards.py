"""The cards beside Review's timeline that show a camera, a gel or a pad at the cursor."""

import numpy as np

from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND
from contact_rig_data.browse import Browser
from contact_rig_rqt.image_view import ImageView
from contact_rig_rqt.taxel_map import TaxelMap
from contact_rig_rqt.widgets import Card

# The least full scale of a pad that gives raw counts, in counts. It keeps noise from looking like
# a touch, and was chosen by judgement.
_MIN_COUNTS_SCALE = 100.0


class MomentCard(Card):
    """The base of the cards that show one moment of the recording.

    Attributes:
        wide: Whether it takes a row of its own where there is room.
        height_share: Its share of the column's height, where an ordinary card has 1.
    """

    wide = True
    height_share = 1.0

    def show_time(self, time_ns: int) -> None:
        """Show what there is at a time."""

    def rescale(self) -> None:
        """Fit the colour scale, if there is one, now that more of the recording has been read."""


class _ChannelCard(MomentCard):
    """Shows one channel's message nearest to the cursor, and notes how far off that is.

    Attributes:
        time_ns: The time of the message that is shown, or None if there is none.
    """

    def __init__(self, browser: Browser, name: str, view: ImageView | TaxelMap) -> None:
        super().__init__(name, view)
        self.time_ns: int | None = None
        self._browser = browser
        self._channel = name

    def show_time(self, time_ns: int) -> None:
        """Show the nearest message. In a gap, or if the channel cannot be read, say so instead."""
        problem = self._browser.problems.get(self._channel, "")
        sample = None if problem else self._browser.sample(self._channel, time_ns)
        if sample is None:
            self._show_absence(problem or "no data at this time")
            self.time_ns = None
            self.set_note("")
            return
        sample_ns = int(sample.time_ns[0])
        if sample_ns != self.time_ns:
            self._show_sample(sample)
            self.time_ns = sample_ns
        self.set_note(f"{round((sample_ns - time_ns) / MILLISECOND):+} ms")

    def _show_sample(self, sample: Samples) -> None:
        """Show a block of one sample."""
        raise NotImplementedError

    def _show_absence(self, reason: str) -> None:
        """Show nothing but the reason why there is no sample."""
        raise NotImplementedError


class ImageCard(_ChannelCard):
    """A camera, a gel or a depth image. Only a camera is wide.

    Attributes:
        view: Shows the image. A subclass may give its own, to draw over it.
    """

    def __init__(self, browser: Browser, name: str, view: ImageView | None = None) -> None:
        self.view = view or ImageView()
        super().__init__(browser, name, self.view)
        self.wide = name in browser.recording.rig.of_kind("camera")

    def _show_sample(self, sample: Samples) -> None:
        if sample.payloads:
            self.view.set_picture(sample.payloads[0])
        else:
            self.view.set_image(None)  # Keypoints that belong to no camera have no image.

    def _show_absence(self, reason: str) -> None:
        self.view.set_image(None, reason)


class PadCard(_ChannelCard):
    """A taxel array, scaled to the highest normal force that has been read.

    The raw counts that some pads give mean nothing by themselves. Such a pad shows how far each
    taxel is from its first sample, and has Δ in its title.

    Attributes:
        view: The heat map.
    """

    wide = False
    height_share = 0.8

    def __init__(self, browser: Browser, name: str) -> None:
        self.view = TaxelMap()
        super().__init__(browser, name, self.view)
        self._first_counts = browser.offsets(name)  # None for a pad that gives forces.
        self._full_scale = 0.0
        if self._first_counts is not None:
            self._full_scale = _MIN_COUNTS_SCALE
            self.title = f"Δ {name}"

    def rescale(self) -> None:
        """Raise the scale to the highest taxel of the overview."""
        band = self._browser.overview(self._channel, ["peak.normal"], pixels=1)
        if not band.columns:
            return
        peaks = band.high[:, 0]
        if self._first_counts is not None:
            peaks = peaks - np.fmin.reduce(band.low[:, 0], initial=np.nan)
        self._full_scale = float(np.fmax.reduce(peaks, initial=self._full_scale))
        self.time_ns = None  # So that the same sample is drawn again, on the new scale.

    def _show_sample(self, sample: Samples) -> None:
        self.view.set_notice("")
        first = self._first_counts
        if first is not None and first.columns == sample.columns:
            change = sample.values - first.values
            # Shear keeps its sign, which is its direction.
            is_normal = [column.startswith("normal") for column in sample.columns]
            values = np.where(is_normal, np.abs(change), change)
            sample = Samples.at(sample.time_ns, values, sample.columns, grid=sample.grid)
        normal = sample.field("normal")
        self._full_scale = float(normal[np.isfinite(normal)].max(initial=self._full_scale))
        self.view.set_sample(sample, 0, self._full_scale)

    def _show_absence(self, reason: str) -> None:
        self.view.set_notice(reason)
        self.view.set_taxels(None, None, full_scale=1)
