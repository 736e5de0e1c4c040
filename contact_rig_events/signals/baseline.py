"""What a sensor reads when nothing touches it, and how far from that a contact must be.

A detector describes its sensor in `SensorTraits`. `AdaptiveBaseline` learns the resting value and
the noise, and gives the threshold. `TrackedSignal` puts the signal's recent rows beside them, and
is what the searches for an onset, a release and a slip look at.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.detector import Setup
from contact_rig_events.signals.history import SignalHistory
from contact_rig_events.signals.numerics import length, lengths, mean, scatter
from contact_rig_events.tuning import signals as tuning

# The columns of a signal's context, which `make_context` describes.
ALLOWANCE, FOLLOW_GAIN, RAW_LENGTH = range(3)


@dataclass(frozen=True)
class SensorTraits:
    """How a kind of sensor behaves.

    Attributes:
        floor: The smallest departure from the baseline that is a contact, in the signal's unit.
        threshold_sigmas: The same, as a multiple of the noise. The larger of the two counts.
        dwell_s: How long a departure just at the threshold must last. A larger one needs less.
        remainder_share: The share of a contact's peak that may remain after it, as hysteresis.
        friction_remainder: What friction may leave after a weak contact too, in the signal's unit.
        settle_s: How long such a remainder must stay level to count as the new baseline.
        creep_share: The share of the peak by which a level remainder may still change.
        toe_share: The lowest share of a flank, which is ignored in dating it.
        drift_thresholds_per_s: The fastest that the baseline follows the signal.
        taxel_count: How many taxels the leading columns hold, plane after plane; 0 if none.
        warm_up_samples: The fewest samples from which to take the first baseline.
        rest_share: The share of the floor within which the signal is at rest again.
        min_gap_s: The shortest time without contact that the sensor can show.
        is_unloading: Only for a sensor with no natural zero. It takes a (D,) change and the (D,)
            reading under load before it, and says whether the change looks like the load going.
    """

    floor: float = 0.0
    threshold_sigmas: float = tuning.THRESHOLD_SIGMAS
    dwell_s: float = tuning.DWELL_S
    remainder_share: float = tuning.REMAINDER_SHARE
    friction_remainder: float = 0.0
    settle_s: float = tuning.SETTLE_S
    creep_share: float = tuning.CREEP_SHARE
    toe_share: float = tuning.TOE_SHARE
    drift_thresholds_per_s: float = tuning.DRIFT_THRESHOLDS_PER_S
    taxel_count: int = 0
    warm_up_samples: int = tuning.WARM_UP_SAMPLES
    rest_share: float = tuning.REST_SHARE
    min_gap_s: float = 0.0
    is_unloading: Callable[[Floats, Floats], bool] | None = None


class AdaptiveBaseline:
    """A signal's resting value and noise, which are learnt while nothing touches the sensor.

        threshold = max(floor, threshold_sigmas * noise) / sensitivity + aftermath

    The noise is the scatter about a straight line, so a slow push does not raise it. It rises at
    once and falls gradually. The aftermath is a fading share of the last contact's peak. Some of it
    stays for a sensor of unknown unit, in place of a floor.

    Args:
        rows: (N, D) the signal's first rows.
        traits: How the sensor behaves.
        sensitivity: The rig file's divisor of all thresholds.

    Attributes:
        value: (D,) the reading at rest.
        previous_value: (D,) that before the last contact, to which a remainder may creep back.
        noise: The root mean square length of the signal's scatter.
    """

    def __init__(self, rows: Floats, traits: SensorTraits, sensitivity: float) -> None:
        self._traits = traits
        self._sensitivity = sensitivity
        rows = _without_strays(rows, traits.floor)
        self.value = mean(rows)
        self.previous_value = self.value
        self._min_noise = tuning.MIN_NOISE_SHARE * (1 + length(self.value))
        self.noise = max(scatter(rows), self._min_noise)
        # While this is small, both estimates are plain means of all that has been seen.
        self._estimate_count = 1
        self._recovery_ticks_left = 0
        self._aftermath = 0.0
        self._lasting_aftermath = 0.0

    @property
    def threshold(self) -> float:
        """The distance from ``value`` beyond which a sample is not at rest."""
        traits = self._traits
        least = max(traits.floor, traits.threshold_sigmas * self.noise)
        return least / self._sensitivity + self._aftermath

    @property
    def rest_distance(self) -> float:
        """The distance from ``value`` within which the mean of several samples is at rest again."""
        traits = self._traits
        most = max(traits.rest_share * traits.floor, tuning.REST_SIGMAS * self.noise)
        return most / self._sensitivity

    def assume_noise(self, min_noise: float) -> None:
        """Take the noise to be at least ``min_noise``, as a quantised signal may show none."""
        self._min_noise = max(self._min_noise, min_noise)
        self.noise = max(self.noise, min_noise)

    def update_noise(self, rows: Floats) -> None:
        """Update the noise from (N, D) rows without contact."""
        self._estimate_count += 1
        measured = scatter(rows)
        if measured > tuning.SUSPECT_NOISE_RATIO * self.noise:
            median_distance = float(np.median(_distances_from_median(rows)))
            measured = min(measured, tuning.NOISE_PER_MEDIAN_DISTANCE * median_distance)
        if measured > tuning.NOISE_JUMP_RATIO * self.noise:
            gain = 1.0
        elif measured < self.noise / tuning.NOISE_DROP_RATIO:
            gain = tuning.NOISE_DROP_GAIN
        else:
            gain = tuning.NOISE_GAIN
        gain = max(gain, 1 / self._estimate_count)
        self.noise += gain * (max(measured, self._min_noise) - self.noise)

    def follow(self, rows: Floats, min_gain: float) -> None:
        """Move towards one tick's (N, D) rows, by at least the share ``min_gain`` of the way."""
        step = mean(rows) - self.value
        max_drift = self._traits.drift_thresholds_per_s * tuning.TICK.seconds * self.threshold
        gain = max(tuning.BASELINE_GAIN, 1 / self._estimate_count)
        gain = min(gain, max_drift / (length(step) or 1.0))
        gain = max(gain, min_gain)
        if self._recovery_ticks_left:
            self._recovery_ticks_left -= 1
            gain = max(gain, tuning.RECOVERY_GAIN)
        self.value = self.value + gain * step
        faded = self._aftermath * tuning.AFTERMATH_DECAY_SHARE
        self._aftermath = max(faded, self._lasting_aftermath)

    def reset(self, value: Floats) -> None:
        """Rest at the (D,) ``value``, with no earlier one to creep back to."""
        self.value = value
        self.previous_value = value

    def resume(self, value: Floats, peak: float) -> None:
        """Rest at the (D,) ``value`` after a contact whose sustained departure reached ``peak``."""
        self.previous_value = self.value
        self.value = np.array(value)
        self._recovery_ticks_left = tuning.RECOVERY_TICKS
        self._aftermath = tuning.AFTERMATH_SHARE * peak
        if not self._traits.floor:
            self._lasting_aftermath = tuning.LASTING_AFTERMATH_SHARE * peak


def make_context(allowance: Floats, follow_gain: Floats, raw_length: Floats) -> Floats:
    """Return the (N, 3) context of a signal: what its detector knows about each sample.

    Args:
        allowance: (N,) how much of a departure the arm's motion may explain, in the signal's unit.
        follow_gain: (N,) the least share of the way that the baseline must follow in a tick.
        raw_length: (N,) the length of the raw reading, which a tare takes to zero. It is infinite
            for a signal that cannot be tared.
    """
    return np.column_stack([allowance, follow_gain, raw_length])


@dataclass(frozen=True)
class TrackedSignal:
    """A signal beside its baseline. Its methods take sample numbers, and exclude row ``stop``.

    Attributes:
        setup: The detector's setup.
        traits: How the sensor behaves.
        history: The signal's recent rows.
        context: The same rows of `make_context`; empty if the detector gives none.
        baseline: The signal's resting value and noise.
    """

    setup: Setup
    traits: SensorTraits
    history: SignalHistory
    context: SignalHistory
    baseline: AdaptiveBaseline

    def departures(self, start: int, stop: int) -> Floats:
        """Return (N, D) rows less the baseline."""
        return self.history.rows(start, stop) - self.baseline.value

    def excess(self, start: int, stop: int) -> Floats:
        """Return (N,) distances from the baseline, less what motion may explain."""
        distances = lengths(self.departures(start, stop))
        if not self.context.end:
            return distances
        return distances - self.context.rows(start, stop)[:, ALLOWANCE]

    def largest(self, column: int, start: int, stop: int, default: float = 0.0) -> float:
        """Return the largest value in one column of the context; ``default`` without one."""
        if not self.context.end:
            return default
        return float(self.context.rows(start, stop)[:, column].max())


def _distances_from_median(rows: Floats) -> Floats:
    return lengths(rows - np.median(rows, axis=0))


def _without_strays(rows: Floats, floor: float) -> Floats:
    """Return the first rows, less a minority far from the rest: stale ones, or an early contact."""
    distances = _distances_from_median(rows)
    limit = max(tuning.STRAY_SAMPLE_RATIO * float(np.median(distances)), floor)
    return rows[distances <= limit] if limit else rows
