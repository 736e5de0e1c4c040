"""Makes one channel's features while an episode's samples come in.

A *track* holds the samples of one channel that are in hand. It is pushed rows from a ``RowMaker``,
is asked for the features of the next chunk of frames, and is then told what it may forget.

In the shapes below, N counts frames and K counts columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.export.dataset.episodes import NativeSamples
from contact_rig_data.export.dataset.layout import (
    ChannelLayout,
    age_name,
    image_name,
    valid_name,
    value_name,
    window_names,
)
from contact_rig_data.export.errors import EXPORT_TOGETHER, ExportError
from contact_rig_data.export.frames.resampling import Resampler, SampleStore
from contact_rig_data.export.state_action.observation import ChannelValues, LoadMeter
from contact_rig_data.export.state_action.state import is_pad
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.gap_rules import GapRules
from contact_rig_data.export.survey.initial_values import InitialValues
from contact_rig_data.export.survey.samples import BadSpans, values_in_order
from contact_rig_data.export.survey.zeros import SensorZero
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE

# ``age_s.CHANNEL`` of a frame near which the channel has not had a sample yet.
_NO_AGE_S = -1.0
# A camera's first image stands in for this long before it, and earlier frames are black. Chosen by
# judgement.
_FIRST_IMAGE_LEAD_NS = SECOND // 2


class ImageTrack:
    """A channel of pictures. Each frame shows the nearest one.

    Args:
        name: The channel.
        profile: Has its gaps.
        bad: Its bad pictures, which no frame shows.
        nan_in_gaps: Whether the dataset has NaN where nothing is known.

    Attributes:
        reach_ns: No picture further ahead of a frame than this is shown in it.
    """

    def __init__(
        self, name: str, profile: ChannelProfile, bad: BadSpans, nan_in_gaps: bool
    ) -> None:
        self._name = name
        self._bad = bad
        self._nan_in_gaps = nan_in_gaps
        self._rules = profile.gap_rules.get(WHOLE_MESSAGE, GapRules())
        self._store = SampleStore()
        self.reach_ns = max(_FIRST_IMAGE_LEAD_NS, self._rules.reach_ns)

    def push(self, rows: Samples) -> None:
        """Add a block."""
        self._store.push(self._bad.masked(rows))

    def forget(self, time_ns: int) -> None:
        """Let go of the pictures that no frame after ``time_ns`` shows."""
        self._store.forget(time_ns)

    def features(self, frame_ns: Times) -> dict[str, Any]:
        """Return its features at (N,) times. Each image is a ``Picture`` to decode, or None."""
        rows = self._store.rows
        valid = np.zeros(len(frame_ns), bool)
        ages_s = np.full(len(frame_ns), np.nan)
        pictures = [None] * len(frame_ns)
        if len(rows):
            nearest, valid = self._rules.nearest(rows.time_ns, frame_ns)
            ages_ns = frame_ns - rows.time_ns[nearest]
            in_reach = ages_ns >= -self.reach_ns
            ages_s = np.where(in_reach, ages_ns / SECOND, np.nan)
            pictures = [
                rows.payloads[row] if is_shown else None
                for row, is_shown in zip(nearest, in_reach, strict=True)
            ]
        valid &= np.array([picture is not None for picture in pictures])
        masks = _mask_features(self._name, valid, ages_s, self._nan_in_gaps)
        return {image_name(self._name): pictures, **masks}


class NumberTrack:
    """A channel of numbers, or of sound.

    Args:
        name: The channel's name.
        channel: Its entry in the rig.
        stream: Its columns and its window in the dataset.
        profile: Has its gaps and its saturation.
        initial: What stands in until its first sample.
        bad: Its bad samples. They reach no frame's value, but the windows keep them, as not valid.
        nan_in_gaps: Whether the dataset has NaN where nothing is known.

    Attributes:
        reach_ns: No sample further ahead of a frame than this bears on it.
    """

    def __init__(
        self,
        name: str,
        channel: Channel,
        stream: ChannelLayout,
        profile: ChannelProfile,
        initial: InitialValues,
        bad: BadSpans,
        nan_in_gaps: bool,
    ) -> None:
        self._name = name
        self._stream = stream
        self._bad = bad
        self._nan_in_gaps = nan_in_gaps
        self._resampler = Resampler(
            channel, stream.columns, profile, initial, is_binary=bool(stream.levels)
        )
        # The samples as recorded. They need a store of their own only if some are masked.
        self._recorded = SampleStore() if bad else self._resampler.store
        # The times and the values of the last chunk, which the state and the action ask for again.
        self._last_frame_ns: Times = np.empty(0, np.int64)
        self._last_values: Floats = np.empty((0, len(stream.columns)))
        self.reach_ns = self._resampler.reach_ns

    def push(self, rows: Samples) -> None:
        """Add a block, whose columns are put in the dataset's order."""
        columns = self._stream.columns
        rows = replace(rows, values=values_in_order(rows, columns), columns=columns)
        self._recorded.push(rows)
        if self._bad:
            self._resampler.store.push(self._bad.masked(rows))

    def forget(self, time_ns: int) -> None:
        """Let go of the samples that no time after ``time_ns`` needs."""
        self._recorded.forget(time_ns)
        if self._bad:
            self._resampler.store.forget(time_ns)

    def values_at(self, times: Times) -> ChannelValues:
        """Return its values at any times that are in hand, as its own feature has them."""
        if np.array_equal(times, self._last_frame_ns):
            return ChannelValues(self._stream.columns, self._last_values)
        return _values_at(self._resampler, times, self._nan_in_gaps)

    def features(self, frame_ns: Times, edges_ns: Times) -> tuple[dict[str, Any], NativeSamples]:
        """Make a chunk of N frames.

        Args:
            frame_ns: (N,) times of the frames.
            edges_ns: (N + 1,) times that divide the samples among them, from ``FrameGrid.edges``.

        Returns:
            Its features, and the samples that those frames carry.

        Raises:
            ExportError: A frame carries more samples than the dataset's window holds.
        """
        resampled = self._resampler.at(frame_ns)
        values = resampled.values if self._nan_in_gaps else resampled.filled()
        self._last_frame_ns = frame_ns
        self._last_values = values
        valid = resampled.valid & ~self._bad.cover(frame_ns)
        features = {value_name(self._name, self._stream): values.astype(np.float32)}
        features |= _mask_features(self._name, valid, resampled.ages_s, self._nan_in_gaps)

        rows = self._recorded.rows
        edge_rows = rows.time_ns.searchsorted(edges_ns, "right")
        carried = rows[edge_rows[0] : edge_rows[-1]]
        # An empty store has no columns, so the shape is given.
        table = carried.values.reshape(len(carried), len(self._stream.columns))
        samples = NativeSamples(carried.stamp_ns, table)
        if self._stream.window:
            features |= self._window_features(samples, np.diff(edge_rows))
        return features, samples

    def _window_features(self, samples: NativeSamples, counts: NDArray[Any]) -> dict[str, Any]:
        """Deal the samples into N windows, of which each takes the next ``counts[k]``."""
        size = self._stream.window
        if counts.max() > size:
            raise ExportError(
                f"'{self._name}' needs windows of {counts.max()} samples, and the dataset's hold "
                f"{size}. {EXPORT_TOGETHER}."
            )
        is_sample = np.arange(size) < counts[:, None]
        shape = (*is_sample.shape, len(self._stream.columns))
        if self._nan_in_gaps:
            values = np.full(shape, np.nan, np.float32)
            values[is_sample] = samples.values
        else:
            values = np.zeros(shape, np.float32)
            values[is_sample] = np.where(np.isnan(samples.values), 0.0, samples.values)
        time_ns = np.zeros(is_sample.shape, np.int64)
        time_ns[is_sample] = samples.time_ns
        is_usable = self._resampler.are_usable(samples.values)
        valid = is_sample.copy()
        valid[is_sample] = is_usable & ~self._bad.cover(samples.time_ns)
        arrays = (values, time_ns, valid, counts.astype(np.int64))
        return dict(zip(window_names(self._name), arrays, strict=True))


class LoadTrack:
    """The load on a force or touch channel, which the state and the history have.

    Each sample has its zero removed, and a pad's taxels are added up, before it is interpolated.

    Args:
        channel: Its entry in the rig.
        stream: Its columns in the dataset.
        profile: Has its gaps.
        initial: The readings that stand in until its first sample.
        zeros: What it reads with no load, from each time on, in order. With none, none is removed.
        nan_in_gaps: Whether the dataset has NaN where nothing is known.
    """

    def __init__(
        self,
        channel: Channel,
        stream: ChannelLayout,
        profile: ChannelProfile,
        initial: InitialValues,
        zeros: Sequence[SensorZero],
        nan_in_gaps: bool,
    ) -> None:
        self._columns = stream.columns
        self._nan_in_gaps = nan_in_gaps
        adds_taxels = is_pad(stream.spec)
        self._meter = LoadMeter(stream.columns, adds_taxels, zeros[0].values if zeros else {})
        self._meters_after_tares = [
            (zero.from_ns, LoadMeter(stream.columns, adds_taxels, zero.values))
            for zero in zeros[1:]
        ]
        readings = np.array([[initial.values.get(column, np.nan) for column in stream.columns]])
        initial_load = dict(zip(self._meter.columns, self._meter.load(readings)[0], strict=True))
        # The saturation is that of the readings, and says nothing about a load.
        without_saturation = replace(profile, saturation={})
        self._resampler = Resampler(
            channel, self._meter.columns, without_saturation, InitialValues(initial_load)
        )

    def push(self, rows: Samples) -> None:
        """Add a block of the channel's own samples, with the bad ones masked."""
        readings = values_in_order(rows, self._columns)
        loads = self._meter.load(readings)
        for from_ns, meter in self._meters_after_tares:
            later = rows.time_ns >= from_ns
            loads[later] = meter.load(readings[later])
        self._resampler.store.push(replace(rows, values=loads, columns=self._meter.columns))

    def forget(self, time_ns: int) -> None:
        """Let go of the samples that no time after ``time_ns`` needs."""
        self._resampler.store.forget(time_ns)

    def values_at(self, times: Times) -> ChannelValues:
        """Return the load at any times that are in hand. It still has a payload's weight."""
        return _values_at(self._resampler, times, self._nan_in_gaps)


def _values_at(resampler: Resampler, times: Times, nan_in_gaps: bool) -> ChannelValues:
    table = resampler.at(times).values if nan_in_gaps else resampler.filled_at(times)
    return ChannelValues(resampler.columns, table)


def _mask_features(name: str, valid: Mask, ages_s: Floats, nan_in_gaps: bool) -> dict[str, Any]:
    if not nan_in_gaps:
        ages_s = np.nan_to_num(ages_s, nan=_NO_AGE_S)
    return {valid_name(name): valid, age_name(name): ages_s.astype(np.float32)}
