"""The phase in contact: keep the baseline as it was, and wait for a release.

A signal is released in one of three ways:

- It returns to the baseline, and stays there for the rig's ``min_gap_ms``.
- It settles at a small, level *remainder*, as friction and hysteresis leave one.
- The sensor is tared, so that its raw reading steps to zero.

The level after the release becomes the new baseline. A pad that starts in contact has no baseline
to return to, and `ContactWithoutBaseline` finds its release in another way.
"""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.detector import Cue
from contact_rig_events.signals.baseline import ALLOWANCE, RAW_LENGTH, TrackedSignal
from contact_rig_events.signals.dating import ramp_foot, tangent_foot
from contact_rig_events.signals.numerics import length, lengths, mean, scatter
from contact_rig_events.tuning import signals as tuning


class ContactPhase:
    """Watches a signal from the sample number ``first_row`` on, until its release.

    Args:
        signal: The signal and its baseline.
        first_row: The first row after the contact was detected.
        baseline_is_assumed: The baseline was never seen, so a larger remainder passes.

    Attributes:
        signal: The signal and its baseline.
    """

    def __init__(
        self, signal: TrackedSignal, first_row: int, baseline_is_assumed: bool = False
    ) -> None:
        traits = signal.traits
        count = signal.setup.count
        self.signal = signal
        self._first_row = first_row
        self._remainder_share = traits.remainder_share
        if baseline_is_assumed:
            self._remainder_share = tuning.ASSUMED_BASELINE_REMAINDER_SHARE
        gap_s = max(signal.setup.settings.min_gap_ms / 1000, traits.min_gap_s)
        self._gap_samples = count(gap_s, tuning.MIN_GAP_SAMPLES)
        self._settle_samples = max(
            count(traits.settle_s, tuning.MIN_SETTLE_SAMPLES), self._gap_samples
        )
        self._tick_samples = count(*tuning.TICK)
        self._hop_samples = count(*tuning.RELEASE_HOP)
        # The largest distance from the baseline that was sustained for a tick.
        self._peak = 0.0
        # For how many samples running the signal has been low enough for a release.
        self._low_samples = 0
        self._was_tared = False

    def scan(self, start: int, stop: int) -> tuple[int, Cue | None]:
        """Look at the rows from ``start`` up to ``stop``, or until a release.

        Returns:
            The first row that has not been looked at, and the release if there is one.
        """
        baseline = self.signal.baseline
        if self._was_tared:
            release = self._release(start + 1, self._tick_samples, baseline.threshold)
            # Nothing creeps back to an offset that was tared.
            baseline.previous_value = baseline.value
            return start + 1, release
        excess = self.signal.excess(start, stop)
        low_limit = max(self._max_remainder(), baseline.threshold)
        if excess.min() >= low_limit:
            self._low_samples = 0
            return stop, None
        for end, is_low in enumerate((excess < low_limit).tolist(), start + 1):
            self._low_samples = self._low_samples + 1 if is_low else 0
            beyond_gap = self._low_samples - self._gap_samples
            if beyond_gap >= 0 and beyond_gap % self._hop_samples == 0:
                found = self._release_at_baseline(end) or self._release_at_remainder(end)
                if found:
                    return end, found
        return stop, None

    def on_tick(self, end: int) -> None:
        """Note the load and any tare, in the tick that ends before the row ``end``."""
        signal = self.signal
        start = end - self._tick_samples
        distances = lengths(signal.departures(start, end))
        distances.sort()
        # The median is the sustained load, which the peak of an impact is not.
        self._peak = max(self._peak, float(distances[len(distances) // 2]))
        near_zero = tuning.TARE_IN_CONTACT_SIGMAS * signal.baseline.noise
        clear_of_baseline = max(signal.baseline.threshold, tuning.TARE_IN_CONTACT_RATIO * near_zero)
        self._was_tared = (
            start > self._first_row
            and distances[0] > clear_of_baseline
            and signal.largest(RAW_LENGTH, start, end, default=math.inf) < near_zero
        )

    def finish(self, end: int) -> Cue | None:
        """Return a release if the data, which ends before the row ``end``, ends at rest."""
        samples = tuning.MIN_GAP_SAMPLES
        if self._low_samples < samples:
            return None
        rest_distance = self._rest_distance(end - samples, end)
        if not self._is_at_baseline(end, samples, rest_distance):
            return None
        return self._release(end, samples, rest_distance)

    def _max_remainder(self) -> float:
        """Return the most that may be left of the load after a release."""
        from_friction = min(
            self.signal.traits.friction_remainder, tuning.MAX_FRICTION_REMAINDER_SHARE * self._peak
        )
        return max(self._remainder_share * self._peak, from_friction)

    def _rest_distance(self, start: int, stop: int) -> float:
        """Return how near to the baseline these rows are at rest, given the arm's motion."""
        allowance = self.signal.largest(ALLOWANCE, start, stop)
        return self.signal.baseline.rest_distance + tuning.REST_ALLOWANCE_SHARE * allowance

    def _is_at_baseline(self, end: int, samples: int, rest_distance: float) -> bool:
        """Return whether the last ``samples`` rows before ``end`` stay at the baseline."""
        signal = self.signal
        departures = signal.departures(end - samples, end)
        if length(mean(departures)) > rest_distance:
            return False
        first_part = departures[: samples // tuning.GAP_PARTS + 1]
        if length(mean(first_part)) > tuning.GAP_START_REST_RATIO * rest_distance:
            return False
        return bool(signal.excess(end - samples, end).max() < signal.baseline.threshold)

    def _release_at_baseline(self, end: int) -> Cue | None:
        """Return a release if the signal has been back at its baseline for the shortest gap."""
        samples = self._gap_samples
        rest_distance = self._rest_distance(end - samples, end)
        if not self._is_at_baseline(end, samples, rest_distance):
            return None
        is_still_falling = (self._slow_fall_end(end) or 0) > end - samples // 2
        return None if is_still_falling else self._release(end, samples, rest_distance)

    def _release_at_remainder(self, end: int) -> Cue | None:
        """Return a release if the signal has settled at a small remainder."""
        if self._low_samples < self._settle_samples:
            return None
        signal = self.signal
        noise = signal.baseline.noise
        rows = signal.departures(end - self._settle_samples, end)
        half = self._settle_samples // 2
        earlier = mean(rows[:half])
        later = mean(rows[half:])
        remainder = length(later)
        max_creep = max(
            signal.traits.creep_share * self._peak,
            tuning.REMAINDER_CREEP_SHARE * remainder,
            tuning.REMAINDER_CREEP_SIGMAS * noise / math.sqrt(half),
        )
        if length(later - earlier) > max_creep or remainder > self._max_remainder():
            return None
        max_scatter = max(
            tuning.REMAINDER_SCATTER_SHARE * self._peak, tuning.REMAINDER_SCATTER_SIGMAS * noise
        )
        if scatter(rows) > max_scatter:
            return None
        return self._release(end, self._settle_samples, signal.baseline.threshold)

    def _release(self, end: int, quiet_samples: int, min_clearance: float) -> Cue:
        """Make the release, and let the baseline resume at the level that followed it.

        Args:
            end: The row after the one that decided it.
            quiet_samples: How many rows before ``end`` are free of contact.
            min_clearance: The least distance from their level that is still part of the contact.
        """
        history = self.signal.history
        baseline = self.signal.baseline
        averaged = max(quiet_samples // 2, tuning.REST_LEVEL_MIN_SAMPLES)
        rest_level = mean(history.rows(end - averaged, end))
        time_ns, spread_ns = self._date_last_flank(end, rest_level, min_clearance)
        slow_end = self._slow_fall_end(end)
        if slow_end is not None:
            time_ns = max(time_ns, history.time_ns(slow_end))
        strength = max(self._peak / baseline.threshold, 1.0)
        baseline.resume(rest_level, self._peak)
        detected_ns = history.time_ns(end - 1)
        return Cue("release", time_ns, detected_ns, strength, spread_ns, {"peak": self._peak})

    def _slow_fall_end(self, end: int) -> int | None:
        """Return the row at which a slow, straight fall ended, or None if there was no such fall.

        While the fall goes on, that is the last row.
        """
        signal = self.signal
        count = signal.setup.count
        rows = signal.departures(max(self._first_row, end - count(*tuning.RELEASE_SEARCH)), end)
        distances = lengths(rows)
        start_level = min(
            tuning.SLOW_RELEASE_THRESHOLDS * signal.baseline.threshold,
            tuning.SLOW_RELEASE_TOP_SHARE * distances.max(),
        )
        first = _last_reaching(distances, start_level)
        direction = rows[first] / (distances[first] or 1.0)
        fall = rows[first:] @ direction
        first_below = fall[min(1, len(fall) - 1)]
        if fall[-1] > tuning.SLOW_RELEASE_FALL_SHARE * first_below:
            # That is creep, after a quicker fall.
            return None
        rows_ago = ramp_foot(fall[::-1], count(*tuning.SHORTEST_RAMP))
        return None if rows_ago is None else end - 1 - rows_ago

    def _date_last_flank(
        self, end: int, rest_level: Floats, min_clearance: float
    ) -> tuple[int, int]:
        """Return when the last flank reached ``rest_level``, and how far off that may be, in ns."""
        signal = self.signal
        start = max(
            self._first_row - tuning.RELEASE_OVERLAP_SAMPLES,
            end - signal.setup.count(*tuning.RELEASE_SEARCH),
        )
        rows = signal.history.rows(start, end) - rest_level
        times_ns = signal.history.times_ns(start, end)
        distances = lengths(rows)
        top, last_clear = self._find_last_flank(distances, min_clearance)
        if top == len(rows) - 1:
            return int(times_ns[-1]), signal.setup.period_ns

        # Follow the flank along its own direction, from its top until it is within the noise.
        direction = rows[last_clear] / (distances[last_clear] or 1.0)
        fall = rows[top:] @ direction
        quiet_samples = max((len(rows) - last_clear) // 2, tuning.FLANK_NOISE_MIN_SAMPLES)
        noise = float(np.std(fall[-quiet_samples:]))
        within_noise = np.flatnonzero(fall[last_clear - top :] <= noise)
        if len(within_noise):
            fall = fall[: last_clear - top + int(within_noise[0]) + 1]
        fall_ns = times_ns[top : top + len(fall)]
        return tangent_foot(fall_ns[::-1], fall[::-1], noise, signal.traits.toe_share)

    def _find_last_flank(self, distances: Floats, min_clearance: float) -> tuple[int, int]:
        """Return the indices of the last flank's top, and of its last sample clear of rest."""
        count = self.signal.setup.count
        clearance = max(
            min_clearance,
            self.signal.baseline.threshold,
            tuning.FLANK_CLEARANCE_SHARE * self._remainder_share * self._peak,
        )
        last_clear = _last_reaching(distances, clearance)
        reach = count(*tuning.ABRUPT_FALL)
        around = distances[max(last_clear - reach, 0) : last_clear + reach + 1]
        if around[0] - around[-1] < tuning.ABRUPT_FALL_SHARE * distances[last_clear]:
            # That is creep. The flank came before it, above the largest remainder.
            clearance = max(clearance, self._remainder_share * self._peak)
            last_clear = _last_reaching(distances, clearance)
        # The top is sought after any earlier dip, which would belong to another flank.
        first = max(last_clear - count(*tuning.FLANK), 0)
        first += int(np.flatnonzero(distances[first:last_clear] < clearance).max(initial=0))
        top = first + int(distances[first : last_clear + 1].argmax())
        return top, last_clear


class ContactWithoutBaseline(ContactPhase):
    """The contact of a pad that was already loaded when the recording began.

    Until the release, the signal's baseline is its first reading under load. The release is a large
    change from that reading, of the kind that unloading makes, after which the pad is still.
    """

    def __init__(self, signal: TrackedSignal, first_row: int) -> None:
        super().__init__(signal, first_row)
        self._still_samples = signal.setup.count(*tuning.UNLOADED_STILL)

    def scan(self, start: int, stop: int) -> tuple[int, Cue | None]:
        """Look at the rows as `ContactPhase` does, testing at fixed sample numbers."""
        hop = max(self._still_samples // tuning.UNLOADED_TESTS_PER_STILL, 1)
        first_end = start // hop * hop + hop
        for end in range(first_end, stop + 1, hop):
            if end - self._still_samples <= self._first_row:
                continue
            if release := self._release_if_unloaded(end, self._still_samples):
                return end, release
        return stop, None

    def on_tick(self, end: int) -> None:
        """Do nothing, because the load cannot be measured without a baseline."""

    def finish(self, end: int) -> Cue | None:
        """Return a release if the data ends unloaded, after a shorter stillness than usual."""
        shorter = self._still_samples // tuning.FINAL_STILL_RATIO
        return self._release_if_unloaded(end, max(shorter, tuning.FINAL_STILL_MIN_SAMPLES))

    def _release_if_unloaded(self, end: int, samples: int) -> Cue | None:
        """Return a release if the last ``samples`` rows before ``end`` are unloaded and still."""
        baseline = self.signal.baseline
        traits = self.signal.traits
        rows = self.signal.departures(end - samples, end)
        change = mean(rows)
        fall = length(change)
        if fall < max(tuning.UNLOADING_SIGMAS * baseline.noise, baseline.threshold):
            return None
        if traits.is_unloading is None or not traits.is_unloading(change, baseline.value):
            return None
        half = samples // 2
        creep = length(mean(rows[half:]) - mean(rows[:half]))
        spread = scatter(rows)
        noise_limit = min(
            baseline.rest_distance, max(tuning.UNLOADED_NOISY_SHARE * fall, traits.floor)
        )
        if max(creep, spread) > max(tuning.UNLOADED_STILL_SHARE * fall, noise_limit):
            return None
        self._peak = fall
        release = self._release(end, samples, baseline.threshold)
        # If the grip only eased, the rest of the load will go the same way, and that is no onset.
        baseline.previous_value = baseline.value + change
        baseline.noise = max(spread, tuning.UNLOADED_NOISE_SHARE * baseline.noise)
        return release


def _last_reaching(distances: Floats, level: float) -> int:
    """Return the index of the last distance that reaches ``level``, or else of the largest."""
    return int(np.flatnonzero(distances >= min(level, distances.max()))[-1])
