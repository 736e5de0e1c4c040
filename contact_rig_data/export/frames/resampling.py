"""Gives a channel of numbers at any times: measurements are interpolated, and commands are held.

Samples are pushed into a store as the bag is read, and are forgotten once no later frame needs
them. Where a channel has a value is not decided here, but by the ``GapRules`` from the survey.

In the shapes below, N counts the times that are asked for, M the samples and K the columns.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from contact_rig.blending import blend, quaternion_columns
from contact_rig.rig import Channel
from contact_rig.rig.channel import SATURATED_SHARE
from contact_rig.samples import EMPTY, Floats, Mask, Samples, Times, concatenate
from contact_rig.units import FOREVER_NS, SECOND
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.gap_rules import GapRules
from contact_rig_data.export.survey.initial_values import InitialValues
from contact_rig_data.export.survey.samples import Indices, column_sets
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE


@dataclass(frozen=True, eq=False)
class ResampledChannel:
    """A channel at N times.

    Attributes:
        values: (N, K), with NaN where the channel has no value, as in a gap.
        last_known: (N, K) the last known values; NaN only for a column that never had one.
        valid: (N,) whether every needed column has a value that is not saturated.
        ages_s: (N,) the time since the oldest of the needed columns' last samples. It is negative
            shortly before the first sample, and NaN if none has come or is near.
    """

    values: Floats
    last_known: Floats
    valid: Mask
    ages_s: Floats

    def filled(self) -> Floats:
        """Return the values, with the last known one in a gap, and 0 where none was ever known."""
        return np.nan_to_num(np.where(np.isnan(self.values), self.last_known, self.values))


class StoredTimeline(NamedTuple):
    """The samples of those columns of a channel that have their values at the same times.

    Attributes:
        time_ns: (M,) times, in order.
        table: (M, len(columns)) values.
        columns: The columns' indices in the channel.
    """

    time_ns: Times
    table: Floats
    columns: Indices


class SampleStore:
    """The samples of one channel that are in hand, in order of time."""

    def __init__(self) -> None:
        self._rows = EMPTY
        self._unjoined: list[Samples] = []
        self._timelines: list[StoredTimeline] | None = None

    def push(self, rows: Samples) -> None:
        """Add a block."""
        self._unjoined.append(rows)
        self._timelines = None

    @property
    def rows(self) -> Samples:
        """All the samples. Blocks are joined only when this is asked for, which saves copying."""
        if self._unjoined:
            rows = concatenate([self._rows, *self._unjoined])
            self._unjoined = []
            if (np.diff(rows.time_ns) < 0).any():
                rows = rows[np.argsort(rows.time_ns, kind="stable")]
            self._rows = rows
        return self._rows

    @property
    def timelines(self) -> list[StoredTimeline]:
        """The samples without their NaNs, for each set of columns that has any value."""
        if self._timelines is None:
            self._timelines = _split_into_timelines(self.rows)
        return self._timelines

    def forget(self, time_ns: int) -> None:
        """Keep only what lies after ``time_ns``, and each timeline's last sample up to it."""
        rows = self.rows
        past = int(rows.time_ns.searchsorted(time_ns, "right"))
        keep = np.arange(len(rows)) >= past - 1
        for has_value, _ in column_sets(rows.values[:past]):
            keep[np.flatnonzero(has_value)[-1:]] = True
        if rows.payloads:  # Of the past pictures, only the very last can still be shown.
            stale = max(0, past - 1)
            rows = replace(rows, payloads=(None,) * stale + rows.payloads[stale:])
        self._rows = rows[keep]
        self._timelines = None


def _split_into_timelines(rows: Samples) -> list[StoredTimeline]:
    if not len(rows):
        return []
    timelines = []
    for has_value, columns in column_sets(rows.values):
        if has_value.all() and len(columns) == len(rows.columns):  # The usual case needs no copy.
            timelines.append(StoredTimeline(rows.time_ns, rows.values, columns))
        elif has_value.any():
            table = rows.values[has_value][:, columns]
            timelines.append(StoredTimeline(rows.time_ns[has_value], table, columns))
    return timelines


class Resampler:
    """Gives a channel's values at any times around which its samples are in hand.

    Args:
        channel: The channel, whose kind says whether it is interpolated or held.
        columns: The columns of the samples that are pushed.
        profile: Has its gaps and its saturation.
        initial: What stands in until its first sample.
        is_binary: Whether it has two values and nothing in between, as some grippers do.

    Attributes:
        store: Push the samples here.
        columns: As given.
        reach_ns: No sample further ahead of a time than this bears on the value there.
    """

    def __init__(
        self,
        channel: Channel,
        columns: tuple[str, ...],
        profile: ChannelProfile,
        initial: InitialValues,
        is_binary: bool = False,
    ) -> None:
        self.store = SampleStore()
        self.columns = columns
        self._channel = channel
        self._is_held = channel.spec.between_samples == "held"
        self._is_binary = is_binary
        self._rules = {WHOLE_MESSAGE: GapRules()} | profile.gap_rules
        self._needed = [columns.index(column) for column in channel.spec.needed_columns(columns)]
        self._initial = np.array([initial.values.get(column, np.nan) for column in columns])
        # An initial value that was never sent is not in force at any time.
        sent_ns = [initial.sent_ns.get(column, FOREVER_NS) for column in columns]
        self._initial_ns = np.array(sent_ns, np.int64)
        limits = [profile.saturation.get(column, np.inf) for column in columns]
        self._limits = SATURATED_SHARE * np.array(limits)
        self.reach_ns = max(rules.reach_ns for rules in self._rules.values())

    def at(self, times: Times) -> ResampledChannel:
        """Return the channel at (N,) times, with its validity and its age."""
        last_known, last_ns = self._last_known(times)
        if self._is_held:
            values = self._held(times, last_known, last_ns)
            saturated = self._are_saturated(values)
        else:
            values, saturated = self._interpolated(times)
        valid = self._are_whole(values) & ~saturated
        ages_ns = times[:, None] - last_ns[:, self._needed]
        ages_s = np.where(ages_ns < -self.reach_ns, np.nan, ages_ns / SECOND)
        return ResampledChannel(values, last_known, valid, np.fmax.reduce(ages_s, axis=1))

    def filled_at(self, times: Times) -> Floats:
        """Return ``at(times).filled()``, at less cost where a measurement has no gap."""
        if self._is_held:
            return self.at(times).filled()
        values, _ = self._interpolated(times)
        unknown = np.flatnonzero(np.isnan(values).any(axis=1))
        if len(unknown):
            values[unknown] = self.at(times[unknown]).filled()
        return values

    def are_usable(self, samples: Floats) -> Mask:
        """Return which of (M, K) samples have every needed column, and none that is saturated."""
        return self._are_whole(samples) & ~self._are_saturated(samples)

    def _are_whole(self, values: Floats) -> Mask:
        return np.asarray(~np.isnan(values[:, self._needed]).any(axis=1))

    def _are_saturated(self, values: Floats) -> Mask:
        return np.asarray((np.abs(values) >= self._limits).any(axis=1))

    def _last_known(self, times: Times) -> tuple[Floats, Times]:
        """Return each column's last value at each time, and when it had it; both (N, K).

        Before a column's first sample, the value is the initial one. The time is then when that was
        sent, or else that of the first sample, which lies ahead.
        """
        values = np.tile(self._initial, (len(times), 1))
        last_ns = np.tile(self._initial_ns, (len(times), 1))
        for sample_ns, table, columns in self.store.timelines:
            last = np.maximum(sample_ns.searchsorted(times, "right") - 1, 0)
            has_begun = sample_ns[last] <= times
            values[np.ix_(has_begun, columns)] = table[last[has_begun]]
            was_never_sent = (self._initial_ns[columns] == FOREVER_NS).all()
            takes_sample_time = has_begun | was_never_sent
            last_ns[np.ix_(takes_sample_time, columns)] = sample_ns[last[takes_sample_time], None]
        return values, last_ns

    def _held(self, times: Times, last_known: Floats, last_ns: Times) -> Floats:
        """Return the (N, K) commands in force.

        They are NaN before the first command, after one that is damaged, and where the next of a
        steady stream is overdue.
        """
        values = np.where(last_ns <= times[:, None], last_known, np.nan)
        rows = self.store.rows
        if len(rows):
            latest = rows.time_ns.searchsorted(times, "right") - 1
            is_damaged = (latest >= 0) & np.isnan(rows.values[latest]).all(axis=1)
            values[is_damaged] = np.nan
        if self._channel.may_pause:
            return values
        is_fresh = np.zeros(values.shape, bool)
        for sample_ns, _, columns in self.store.timelines:
            is_fresh[:, columns] = self._rules_for(columns).is_fresh(sample_ns, times)[:, None]
        return np.where(is_fresh, values, np.nan)

    def _interpolated(self, times: Times) -> tuple[Floats, Mask]:
        """Return (N, K) values with NaN in gaps, and which times rest on a saturated sample."""
        rows = self.store.rows
        if len(rows) and not self._channel.spec.per_joint:  # Only joints have their own timelines.
            all_columns = np.arange(len(self.columns))
            return self._blend(times, StoredTimeline(rows.time_ns, rows.values, all_columns))
        values = np.full((len(times), len(self.columns)), np.nan)
        saturated = np.zeros(len(times), bool)
        for timeline in self.store.timelines:
            own_values, own_saturated = self._blend(times, timeline)
            values[:, timeline.columns] = own_values
            saturated |= own_saturated
        return values, saturated

    def _blend(self, times: Times, timeline: StoredTimeline) -> tuple[Floats, Mask]:
        """Do ``_interpolated`` for the columns of one timeline."""
        names = [self.columns[index] for index in timeline.columns.tolist()]
        bracket = self._rules_for(timeline.columns).bracket(timeline.time_ns, times)
        before = timeline.table[bracket.before]
        after = timeline.table[bracket.after]
        if self._is_binary:
            values = before.copy()
        else:
            values = blend(names, before, after, bracket.weight, self._channel.spec)
        if quaternion := quaternion_columns(names):  # On a sample, it stays as it was recorded.
            on_sample = np.ix_(bracket.weight == 0, quaternion)
            values[on_sample] = before[on_sample]
        values[~bracket.valid] = np.nan

        limits = self._limits[timeline.columns]
        if np.isinf(limits).all():
            return values, np.zeros(len(times), bool)
        return values, (np.fmax(np.abs(before), np.abs(after)) >= limits).any(axis=1)

    def _rules_for(self, columns: Indices) -> GapRules:
        """Return the rules of a timeline: its first column's own, or else the whole messages'."""
        return self._rules.get(self.columns[columns[0]], self._rules[WHOLE_MESSAGE])
