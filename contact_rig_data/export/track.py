"""One channel while an episode is framed: the samples in hand, and its features in each chunk."""

from dataclasses import replace
from typing import Any

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.export import layout as names
from contact_rig_data.export.format import ExportError, Native
from contact_rig_data.export.intake import in_order
from contact_rig_data.export.layout import Layout, Stream
from contact_rig_data.export.masking import BadStretches
from contact_rig_data.export.observation import Values
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.resample import Rules
from contact_rig_data.export.resampler import Resampler, SampleStore, Seed
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE

NO_AGE_S = -1.0
"""``age_s.CHANNEL`` of a frame near which the channel has not had a sample yet."""

# A camera's first image stands in for this long before it. Earlier frames are black.
_FIRST_IMAGE_NS = SECOND // 2


class ImageTrack:
    """A channel of pictures. Its rows come from an ``Intake``.

    Attributes:
        reach_ns: No picture further from a frame than this is shown in it.
    """

    def __init__(self, name: str, layout: Layout, profile: Profile, bad: BadStretches) -> None:
        self._bad = bad
        self._name = name
        self._layout = layout
        self._rules = profile.rules.get(WHOLE_MESSAGE, Rules())
        self._store = SampleStore()
        self.reach_ns = max(_FIRST_IMAGE_NS, self._rules.reach_ns)

    def push(self, rows: Samples) -> None:
        """Add a block."""
        self._store.push(self._bad.masked(rows))

    def forget(self, time_ns: int) -> None:
        """Let go of the pictures that no frame after ``time_ns`` shows."""
        self._store.forget(time_ns)

    def take(self, frames: Times, _: Times) -> tuple[dict[str, Any], None]:
        """The features at ``frames``, with a ``Picture`` or None as each frame's image."""
        rows = self._store.rows
        valid = np.zeros(len(frames), bool)
        ages_s = np.full(len(frames), np.nan)
        pictures = [None] * len(frames)
        if len(rows):
            nearest, valid = self._rules.nearest(rows.time_ns, frames)
            ages_ns = frames - rows.time_ns[nearest]
            in_reach = ages_ns >= -self.reach_ns
            ages_s = np.where(in_reach, ages_ns / SECOND, np.nan)
            pictures = [
                rows.payloads[row] if shown else None
                for row, shown in zip(nearest, in_reach, strict=True)
            ]
        valid &= np.array([picture is not None for picture in pictures])
        features = {names.image_name(self._name): pictures}
        return features | _masks(self._name, self._layout, valid, ages_s), None


class NumberTrack:
    """A channel of numbers, or of sound. Its rows come from an ``Intake``."""

    def __init__(
        self,
        name: str,
        stream: Stream,
        rig: Rig,
        layout: Layout,
        profile: Profile,
        seed: Seed,
        bad: BadStretches,
    ) -> None:
        self._bad = bad
        self._name = name
        self._stream = stream
        self._layout = layout
        channel = rig.channels[name]
        self._resampler = Resampler(channel, stream.columns, profile, seed, bool(stream.levels))
        # Bad samples never reach a frame's value, but the windows keep them, as not valid.
        self._recorded = SampleStore() if bad else self._resampler.store
        self.reach_ns = self._resampler.reach_ns
        self._taken: tuple[Times, Floats] | None = None

    def push(self, rows: Samples) -> None:
        """Add a block, whose columns are put in the dataset's order."""
        columns = self._stream.columns
        rows = replace(rows, values=in_order(rows, columns), columns=columns)
        self._recorded.push(rows)
        if self._bad:
            self._resampler.store.push(self._bad.masked(rows))

    def forget(self, time_ns: int) -> None:
        """Let go of the samples that no time after ``time_ns`` needs."""
        self._recorded.forget(time_ns)
        if self._bad:
            self._resampler.store.forget(time_ns)

    def values_at(self, times: Times) -> Values:
        """The channel's values at any times that are in hand, as its own feature has them."""
        if self._taken and np.array_equal(times, self._taken[0]):
            return Values(self._stream.columns, self._taken[1])
        return values_at(self._resampler, times, self._layout)

    def take(self, frames: Times, edges: Times) -> tuple[dict[str, Any], Native]:
        """The features at ``frames``, and the samples that those frames carry.

        Frame k carries the samples after ``edges[k]``, up to ``edges[k + 1]``.
        """
        found = self._resampler.at(frames)
        values = found.values if self._layout.gaps == "nan" else found.filled()
        self._taken = (frames, values)
        features = {names.value_name(self._name, self._stream): values.astype(np.float32)}
        features |= _masks(
            self._name, self._layout, found.valid & ~self._bad.cover(frames), found.ages_s
        )
        rows = self._recorded.rows
        cuts = rows.time_ns.searchsorted(edges, "right")
        carried = rows[cuts[0] : cuts[-1]]
        table = carried.values.reshape(len(carried), len(self._stream.columns))
        native = Native(carried.stamp_ns, table)
        if self._stream.window:
            features |= self._windows(native, np.diff(cuts))
        return features, native

    def _windows(self, native: Native, counts: Any) -> dict[str, Any]:
        if counts.max() > self._stream.window:
            raise ExportError(
                f"'{self._name}' needs windows of {counts.max()} samples, and the dataset's hold "
                f"{self._stream.window}. Export all the bags together to a new folder."
            )
        filled = np.arange(self._stream.window) < counts[:, None]
        shape = (*filled.shape, len(self._stream.columns))
        if self._layout.gaps == "nan":
            values = np.full(shape, np.nan, np.float32)
            values[filled] = native.values
        else:
            values = np.zeros(shape, np.float32)
            values[filled] = np.where(np.isnan(native.values), 0.0, native.values)
        times = np.zeros(filled.shape, np.int64)
        times[filled] = native.time_ns
        valid = filled.copy()
        valid[filled] = self._resampler.are_usable(native.values) & ~self._bad.cover(native.time_ns)
        parts = (values, times, valid, counts.astype(np.int64))
        return dict(zip(names.window_names(self._name), parts, strict=True))


def values_at(resampler: Resampler, times: Times, layout: Layout) -> Values:
    """A channel's values, with what the dataset puts in its gaps."""
    table = resampler.at(times).values if layout.gaps == "nan" else resampler.filled_at(times)
    return Values(resampler.columns, table)


def _masks(name: str, layout: Layout, valid: Mask, ages_s: Floats) -> dict[str, Any]:
    if layout.gaps != "nan":
        ages_s = np.nan_to_num(ages_s, nan=NO_AGE_S)
    return {names.valid_name(name): valid, names.age_name(name): ages_s.astype(np.float32)}
