"""One channel of numbers at any times: measurements are interpolated, and commands are held."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from contact_rig.blending import blend, quaternion_columns
from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Floats, Mask, Samples, Times, concatenate
from contact_rig.units import SECOND
from contact_rig_data.export.intake import timelines
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.resample import Rows, Rules
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE

# A reading this close to the declared saturation counts as saturated.
_NEARLY = 0.999
_NEVER_NS = 2**62


@dataclass(frozen=True, eq=False)
class Seed:
    """What stands in for a channel until it has a sample of its own.

    Attributes:
        values: By column.
        sent_ns: For the columns of a command that was sent before the episode, and so is in
            force: when that was.
    """

    values: Mapping[str, float]
    sent_ns: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Resampled:
    """A channel at N times.

    Attributes:
        values: (N, K), NaN where the channel has no value, as in a gap.
        standing: (N, K) the last known values; NaN only for a column that never had one.
        valid: (N,) whether every needed column has a value that is not saturated.
        ages_s: (N,) since the oldest of the needed columns' last samples; NaN if there is none.
    """

    values: Floats
    standing: Floats
    valid: Mask
    ages_s: Floats

    def filled(self) -> Floats:
        """The values, with the last known one in a gap, and 0 where none was ever known."""
        return np.nan_to_num(np.where(np.isnan(self.values), self.standing, self.values))


class Timeline(NamedTuple):
    """N samples of some of a channel's columns: (N,) times, (N, K) values, and their K indices."""

    times: Times
    table: Floats
    columns: Rows


class SampleStore:
    """The samples of one channel that are in hand, in order of time."""

    def __init__(self) -> None:
        self._rows = EMPTY
        self._pending: list[Samples] = []
        self._timelines: list[Timeline] | None = None

    def push(self, rows: Samples) -> None:
        """Add a block."""
        self._pending.append(rows)
        self._timelines = None

    @property
    def rows(self) -> Samples:
        """All that are in hand."""
        if self._pending:
            rows = concatenate([self._rows, *self._pending])
            self._pending = []
            if (np.diff(rows.time_ns) < 0).any():
                rows = rows[np.argsort(rows.time_ns, kind="stable")]
            self._rows = rows
        return self._rows

    @property
    def timelines(self) -> list[Timeline]:
        """One for each group of columns that have their values in the same samples."""
        if self._timelines is None:
            rows = self.rows
            self._timelines = []
            for known, columns in timelines(rows.values) if len(rows) else ():
                if known.all() and len(columns) == len(rows.columns):
                    self._timelines.append(Timeline(rows.time_ns, rows.values, columns))
                elif known.any():
                    table = rows.values[known][:, columns]
                    self._timelines.append(Timeline(rows.time_ns[known], table, columns))
        return self._timelines

    def forget(self, time_ns: int) -> None:
        """Keep what lies after ``time_ns``, and each timeline's last sample before it."""
        rows = self.rows
        past = int(rows.time_ns.searchsorted(time_ns, "right"))
        keep = np.arange(len(rows)) >= past - 1
        for known, _ in timelines(rows.values[:past]):
            keep[np.flatnonzero(known)[-1:]] = True
        if rows.payloads:
            stale = max(0, past - 1)
            rows = replace(rows, payloads=(None,) * stale + rows.payloads[stale:])
        self._rows = rows[keep]
        self._timelines = None


class Resampler:
    """Gives the values of the samples in ``store``, which have the given ``columns``.

    Args:
        profile: The channel's, from the survey of its bag.
        is_binary: Whether it has two values and nothing in between, as some grippers do.

    Attributes:
        reach_ns: No sample further from a time than this bears on the value there.
    """

    def __init__(
        self,
        channel: Channel,
        columns: tuple[str, ...],
        profile: Profile,
        seed: Seed,
        is_binary: bool = False,
    ) -> None:
        self.store = SampleStore()
        self.columns = columns
        self._channel = channel
        self._is_binary = is_binary
        self._rules = {WHOLE_MESSAGE: Rules()} | profile.rules
        self._seed = np.array([seed.values.get(column, np.nan) for column in columns])
        self._seed_ns = np.array([seed.sent_ns.get(c, _NEVER_NS) for c in columns], np.int64)
        self._needed = [columns.index(column) for column in channel.spec.needed_columns(columns)]
        self._limits = _NEARLY * np.array([profile.limits.get(c, np.inf) for c in columns])
        self.reach_ns = max(rules.reach_ns for rules in self._rules.values())

    def at(self, times: Times) -> Resampled:
        """The channel at ``times``, with its validity."""
        standing, last_ns = self._last_known(times)
        if self._channel.spec.between_samples == "held":
            values = self._held(times, standing, last_ns)
            saturated = (np.abs(values) >= self._limits).any(axis=1)
        else:
            values, saturated = self._interpolated(times)
        whole = ~np.isnan(values[:, self._needed]).any(axis=1)
        ages_ns = times[:, None] - last_ns[:, self._needed]
        ages_s = np.where(ages_ns < -self.reach_ns, np.nan, ages_ns / SECOND)
        return Resampled(values, standing, whole & ~saturated, np.fmax.reduce(ages_s, axis=1))

    def filled_at(self, times: Times) -> Floats:
        """``at(times).filled()``, at less cost where a measurement has no gap."""
        if self._channel.spec.between_samples == "held":
            return self.at(times).filled()
        values, _ = self._interpolated(times)
        unknown = np.flatnonzero(np.isnan(values).any(axis=1))
        if len(unknown):
            values[unknown] = self.at(times[unknown]).filled()
        return values

    def are_usable(self, samples: Floats) -> Mask:
        """Which of (N, K) samples have every needed column, and none that is saturated."""
        whole = ~np.isnan(samples[:, self._needed]).any(axis=1)
        return np.asarray(whole & ~(np.abs(samples) >= self._limits).any(axis=1))

    def _last_known(self, times: Times) -> tuple[Floats, Times]:
        """(N, K) each column's last value, and the time of its last sample or else of its first."""
        standing = np.tile(self._seed, (len(times), 1))
        last_ns = np.tile(self._seed_ns, (len(times), 1))
        for sample_times, table, columns in self.store.timelines:
            last = np.maximum(sample_times.searchsorted(times, "right") - 1, 0)
            begun = sample_times[last] <= times
            standing[np.ix_(begun, columns)] = table[last[begun]]
            dated = begun | (self._seed_ns[columns] == _NEVER_NS).all()
            last_ns[np.ix_(dated, columns)] = sample_times[last[dated], None]
        return standing, last_ns

    def _held(self, times: Times, standing: Floats, last_ns: Times) -> Floats:
        """The commands in force. There is none before the first, or after one that is damaged."""
        values = np.where(last_ns <= times[:, None], standing, np.nan)
        rows = self.store.rows
        if len(rows):
            latest = rows.time_ns.searchsorted(times, "right") - 1
            damaged = (latest >= 0) & np.isnan(rows.values[latest]).all(axis=1)
            values[damaged] = np.nan
        if self._channel.may_pause:
            return values
        on_time = np.zeros(values.shape, bool)
        for sample_times, _, columns in self.store.timelines:
            on_time[:, columns] = self._rules_for(columns).is_fresh(sample_times, times)[:, None]
        return np.where(on_time, values, np.nan)

    def _interpolated(self, times: Times) -> tuple[Floats, Mask]:
        """The values, NaN in gaps, and which times rest on a saturated sample."""
        rows = self.store.rows
        if len(rows) and not self._channel.spec.per_joint:
            return self._blend(times, rows.time_ns, rows.values, np.arange(len(self.columns)))
        values = np.full((len(times), len(self.columns)), np.nan)
        saturated = np.zeros(len(times), bool)
        for sample_times, table, columns in self.store.timelines:
            values[:, columns], hit = self._blend(times, sample_times, table, columns)
            saturated |= hit
        return values, saturated

    def _blend(
        self, times: Times, sample_times: Times, table: Floats, columns: Rows
    ) -> tuple[Floats, Mask]:
        names = [self.columns[index] for index in columns.tolist()]
        bracket = self._rules_for(columns).bracket(sample_times, times)
        start = table[bracket.before]
        end = table[bracket.after]
        spec = self._channel.spec
        values = start.copy() if self._is_binary else blend(names, start, end, bracket.weight, spec)
        if turn := quaternion_columns(names):  # On a sample, it stays as it was recorded.
            exact = np.ix_(bracket.weight == 0, turn)
            values[exact] = start[exact]
        values[~bracket.valid] = np.nan
        limits = self._limits[columns]
        if np.isinf(limits).all():
            return values, np.zeros(len(times), bool)
        return values, (np.fmax(np.abs(start), np.abs(end)) >= limits).any(axis=1)

    def _rules_for(self, columns: Rows) -> Rules:
        return self._rules.get(self.columns[columns[0]], self._rules[WHOLE_MESSAGE])
