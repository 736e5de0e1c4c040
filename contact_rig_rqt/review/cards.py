"""What a camera, a gel or a pad shows at the cursor."""

import numpy as np

from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND
from contact_rig_data.browse import Browser
from contact_rig_rqt.image_view import ImageView
from contact_rig_rqt.taxel_map import TaxelMap
from contact_rig_rqt.widgets import Card

_LEAST_COUNTS = 100.0


class MomentCard(Card):
    """A view of one moment.

    Attributes:
        wide: Whether it takes a row of its own where there is room.
        weight: Its share of the height.
    """

    wide, weight = True, 1.0

    def show_time(self, time_ns: int) -> None:
        """Show a moment."""

    def rescale(self) -> None:
        """Take in that more of the recording has been read."""


class _ChannelCard(MomentCard):
    """Shows the message nearest to the cursor, and says how far from the cursor it is.

    Attributes:
        time_ns: The time of the message that is shown.
    """

    def __init__(self, browser: Browser, name: str, view: ImageView | TaxelMap) -> None:
        super().__init__(name, view)
        self._browser, self._name = browser, name
        self.time_ns: int | None = None

    def show_time(self, time_ns: int) -> None:
        problem = self._browser.problems.get(self._name, "")
        sample = None if problem else self._browser.sample(self._name, time_ns)
        shown_ns = None if sample is None else int(sample.time_ns[0])
        if shown_ns != self.time_ns or sample is None:
            self._show(sample, problem or "no data at this time")
        self.time_ns = shown_ns
        self.set_note(
            "" if shown_ns is None else f"{round((shown_ns - time_ns) / MILLISECOND):+} ms"
        )

    def _show(self, sample: Samples | None, absence: str) -> None:
        raise NotImplementedError


class ImageCard(_ChannelCard):
    """A camera, a gel or a depth image."""

    def __init__(self, browser: Browser, name: str, view: ImageView | None = None) -> None:
        self.view = view or ImageView()
        super().__init__(browser, name, self.view)
        self.wide = name in browser.recording.rig.of_kind("camera")

    def _show(self, sample: Samples | None, absence: str) -> None:
        if sample is not None and sample.payloads:
            self.view.set_picture(sample.payloads[0])
        else:
            self.view.set_image(None, absence if sample is None else "")


class PadCard(_ChannelCard):
    """A taxel array. One that gives raw counts shows how far each is from its first sample."""

    wide, weight = False, 0.8

    def __init__(self, browser: Browser, name: str) -> None:
        self.view, self._offsets = TaxelMap(), browser.offsets(name)
        super().__init__(browser, name, self.view)
        self._highest = 0.0 if self._offsets is None else _LEAST_COUNTS
        if self._offsets is not None:
            self.title = f"Δ {name}"

    def rescale(self) -> None:
        band = self._browser.overview(self._name, ["peak.normal"], 1)
        if band.columns:
            low, high = band.low[:, 0], band.high[:, 0]
            zero = 0.0 if self._offsets is None else np.fmin.reduce(low, initial=np.nan)
            self._highest = float(np.fmax.reduce(high - zero, initial=self._highest))
            self.time_ns = None

    def _show(self, sample: Samples | None, absence: str) -> None:
        self.view.set_notice(absence if sample is None else "")
        if sample is None:
            self.view.set_taxels(None, None, 1)
            return
        if self._offsets is not None and self._offsets.columns == sample.columns:
            change = sample.values - self._offsets.values
            normal = [column.startswith("normal") for column in sample.columns]
            values = np.where(normal, np.abs(change), change)
            sample = Samples.at(sample.time_ns, values, sample.columns, grid=sample.grid)
        taxels = sample.field("normal")
        self._highest = float(taxels[np.isfinite(taxels)].max(initial=self._highest))
        self.view.set_sample(sample, 0, self._highest)
