"""Reduce a channel's blocks to its ``Track``."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.angles import held_through_nan
from contact_rig.errors import ConfigError
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Samples, widen
from contact_rig_data.checks.dead_axes import watched_columns
from contact_rig_data.checks.plateaus import PlateauFinder
from contact_rig_data.checks.readings import Reader, Readings, norm
from contact_rig_data.checks.stuck import HoldFinder
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.clocks.envelope import BUCKET_NS
from contact_rig_sync.validity.jumps import can_jump, configuration_columns, displacements
from contact_rig_sync.validity.unusable import (
    MISLEADING,
    ReasonFlags,
    SampleJudge,
    UnusableReason,
    plausible_bound,
)

# Sound clips a hair below full scale, where its largest whole number lies.
_NEARLY = 0.999
# A pose's turn counts as the step of a point this many metres from it.
_LEVER_M = 0.1


class Scanner:
    """Takes one channel's blocks in order."""

    def __init__(self, name: str, channel: Channel) -> None:
        self._name, self._channel, self._reader = name, channel, Reader(channel.spec)
        self._parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._before: Floats = np.full((2, 0), np.nan)
        self._columns: tuple[str, ...] = ()
        self._patterns: dict[tuple[int, ...], int] = {}
        self._finders: dict[int, PlateauFinder] = {}
        self._judge = SampleJudge(channel)
        self._wild_peaks: dict[str, float] = {}
        self._holds = HoldFinder()
        self._places: Floats = np.full((2, 0), np.nan)
        self._largest_place = 0.0
        self._received = 0, 0
        self._lost_colour = False
        self.count = 0

    def add(self, samples: Samples) -> Mask:
        """Take in the next block. Returns which of its samples would mislead other measurements."""
        if not len(samples):
            return np.zeros(0, bool)
        with np.errstate(over="ignore"):  # Absurd values give an infinite level.
            readings = self._reader.read(samples)
        self._columns = readings.columns
        if self._channel.spec.is_image and not self.count:
            self._lost_colour = samples.payloads[0].lost_colour()
        reasons = self._judge.judge(samples)
        history = np.vstack([widen(self._before, len(self._columns)), readings.values])
        with np.errstate(over="ignore", invalid="ignore"):
            flags = self._flags(samples, readings, history)
            step = norm(np.diff(history[1:], axis=0)) if readings.step is None else readings.step
            if can_jump(self._channel.spec):
                step = self._follow_places(readings.values, reasons, flags)
            else:
                across = norm(history[2:] - history[:-2])
                flags[2 * across < step] |= np.uint8(Flag.RETURNED)
            self._keep(level=readings.level.astype(np.float32), step=step.astype(np.float32))
        self._keep(time=samples.time_ns.copy(), flags=flags, pattern=self._pattern(readings.values))
        self._keep(reasons=reasons, envelope=self._envelope(samples))
        self._note_peaks(samples, reasons & np.uint8(UnusableReason.IMPLAUSIBLE) != 0)
        self._follow_plateaus(readings.values, flags & np.uint8(Flag.REPEATED) == 0)
        if watched := watched_columns(self._columns, self._channel.spec):
            self._holds.add(np.where(reasons[:, None] == 0, readings.values[:, watched], np.nan))
        first = self._received[0] if self.count else int(samples.receive_ns[0])
        self._received = first, int(samples.receive_ns[-1])
        self._before, self.count = history[-2:].copy(), self.count + len(samples)
        if readings.form is None:
            return np.asarray(reasons & np.uint8(MISLEADING) != 0)
        self._keep(form=readings.form)
        return np.asarray((readings.form < 0) & ~readings.damaged)

    def track(self) -> Track:
        """The result, once there has been a sample. It ends the scan."""
        limits = len(self._channel.saturation or ())
        if not self._channel.spec.is_image and limits not in (0, 1, len(self._columns)):
            raise ConfigError(
                f"Channel '{self._name}': 'saturation' has {limits} values. "
                f"Give one, or one for each of {', '.join(self._columns)}."
            )
        whole = {key: np.concatenate(self._parts.pop(key)) for key in list(self._parts)}
        absent = np.ones((len(self._patterns), len(self._columns)), bool)
        for present, index in self._patterns.items():
            absent[index, list(present)] = False
        watched = [self._columns[i] for i in watched_columns(self._columns, self._channel.spec)]
        return Track(
            name=self._name,
            channel=self._channel,
            columns=self._columns,
            time_ns=whole["time"],
            flags=whole["flags"],
            reasons=whole["reasons"],
            level=whole["level"],
            measure=self._reader.measure,
            step=whole["step"],
            pattern=whole["pattern"],
            absent=absent,
            plateaus=[found for finder in self._finders.values() if (found := finder.plateau())],
            wild_peaks=self._wild_peaks,
            envelope=whole["envelope"],
            received_ns=self._received,
            unreadable=self._reader.unreadable,
            lost_colour=self._lost_colour,
            form=whole.get("form", np.empty(0, np.int32)),
            forms=tuple(self._reader.forms),
            lives=tuple(self._holds.lives(watched)),
            largest_place=self._largest_place,
        )

    def _keep(self, **arrays: NDArray[Any]) -> None:
        for key, array in arrays.items():
            self._parts[key].append(array)

    def _flags(self, samples: Samples, readings: Readings, history: Floats) -> NDArray[np.uint8]:
        values, change = readings.values, np.diff(history, axis=0)
        lacking = np.isnan(values)
        filled = ~lacking.all(axis=1)
        same = (change[1:] == 0) | (lacking & np.isnan(history[1:-1]))
        masks = {
            Flag.REPEATED: same.all(axis=1) & filled,
            Flag.ZERO: ((values == 0) | lacking).all(axis=1) & filled,
            Flag.UNSTAMPED: (samples.stamp_ns == 0) & ~readings.damaged,
            Flag.DAMAGED: readings.damaged,
            Flag.CLIPPED: self._clipped(values),
            Flag.REVERSED: (change[1:] * change[:-1] < 0).any(axis=1),
        }
        return np.asarray(sum(mask * int(flag) for flag, mask in masks.items()), np.uint8)

    def _follow_places(
        self, values: Floats, reasons: ReasonFlags, flags: NDArray[np.uint8]
    ) -> Floats:
        """(N,) the steps of joints or of a pose. Their own flags are added to ``flags``."""
        spec = self._channel.spec
        places = values[:, configuration_columns(self._columns, spec)]
        if not places.size:
            return np.zeros(len(values))
        held = held_through_nan(np.vstack([widen(self._places, places.shape[1]), places]))
        self._places = held[-2:].copy()
        steps = np.abs(displacements(held[1:-1], held[2:], spec))
        across = np.abs(displacements(held[:-2], held[2:], spec))
        if not spec.per_joint:
            places = places[:, :3]
            steps[:, 1] *= _LEVER_M
        step = np.nan_to_num(np.fmax.reduce(steps, axis=1))
        sizes = np.fmax.reduce(np.abs(places), axis=1)
        flags[sizes == 0] |= np.uint8(Flag.AT_ORIGIN)
        flags[2 * np.fmax.reduce(across, axis=1) < step] |= np.uint8(Flag.RETURNED)
        self._largest_place = float(
            np.fmax.reduce(sizes[reasons == 0], initial=self._largest_place)
        )
        return np.asarray(step)

    def _clipped(self, values: Floats) -> Mask:
        """Which blocks of sound have their peak, the first column, at the limit."""
        if not self._channel.spec.is_sound:
            return np.zeros(len(values), bool)
        limit = abs((self._channel.saturation or [1.0])[0])
        return np.asarray((values[:, 0] >= _NEARLY * limit) & (limit > 0))

    def _note_peaks(self, samples: Samples, is_wild: Mask) -> None:
        if not is_wild.any():
            return
        sizes = np.nan_to_num(np.abs(samples.values[is_wild]), posinf=0).max(axis=0)
        for name, size in zip(samples.columns, sizes.tolist(), strict=True):
            if size > self._wild_peaks.get(name, plausible_bound(self._channel)):
                self._wild_peaks[name] = size

    def _pattern(self, values: Floats) -> NDArray[np.uint32]:
        """For each sample, the number of the set of columns that it has."""
        present = ~np.isnan(values)
        uniform = (present == present[0]).all()
        sets, which = (present[:1], [0]) if uniform else np.unique(present, False, True, axis=0)
        keys = [tuple(np.flatnonzero(row).tolist()) for row in sets]
        numbers = [self._patterns.setdefault(key, len(self._patterns)) for key in keys]
        return np.broadcast_to(np.array(numbers, np.uint32)[np.ravel(which)], len(values))

    def _envelope(self, samples: Samples) -> NDArray[np.int64]:
        rows = np.flatnonzero(samples.stamp_ns)
        stamps, received = samples.stamp_ns[rows], samples.receive_ns[rows]
        order = np.lexsort((received - stamps, received // BUCKET_NS))
        best = order[np.unique(received[order] // BUCKET_NS, return_index=True)[1]]
        return np.column_stack([rows + self.count, stamps, received - stamps])[best]

    def _follow_plateaus(self, values: Floats, fresh: Mask) -> None:
        """Loads may clip. A channel that may hold its values cannot show that."""
        spec = self._channel.spec
        if spec.latency is None or spec.may_hold:
            return
        rows = np.flatnonzero(fresh)
        for i, column in enumerate(self._columns):
            if column.partition(".")[0] in spec.latency.load:
                finder = self._finders.setdefault(i, PlateauFinder(column))
                finder.add(values[rows, i], rows + self.count)
