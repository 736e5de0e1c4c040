"""The phase without contact: learn the baseline and the noise, and wait for an onset.

A *run* is a stretch of samples that are all beyond the threshold. It is judged once it is long and
large enough:

    sum(distance / threshold) * period >= dwell

So a spike is too short. A run is an onset if its samples all point the same way, unless it is a
tare, a remainder that creeps back, or one faulty taxel. Vibration points in many ways.
"""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig.units import SECOND
from contact_rig_events.detector import Cue
from contact_rig_events.signals.baseline import FOLLOW_GAIN, RAW_LENGTH, TrackedSignal
from contact_rig_events.signals.dating import ramp_foot, tangent_foot
from contact_rig_events.signals.numerics import length, lengths, mean
from contact_rig_events.tuning import signals as tuning


class FreePhase:
    """Watches a signal from the sample number ``first_row`` on, until an onset or a tare.

    Attributes:
        signal: The signal and its baseline.
    """

    def __init__(self, signal: TrackedSignal, first_row: int) -> None:
        setup = signal.setup
        self.signal = signal
        self._first_row = first_row
        self._tick_samples = setup.count(*tuning.TICK)
        self._min_run_samples = setup.count(*tuning.SHORTEST_ONSET)
        self._min_run_area = signal.traits.dwell_s * SECOND / setup.period_ns
        self._run_samples = 0
        # The sum of the run's distances, in thresholds.
        self._run_area = 0.0

    def scan(self, start: int, stop: int) -> tuple[int, Cue | None]:
        """Look at the rows from ``start`` up to ``stop``, or until a run has been judged.

        Returns:
            The first row that has not been looked at, and the onset or the tare if there is one.
        """
        excess = self.signal.excess(start, stop)
        threshold = self.signal.baseline.threshold
        if excess.max() <= threshold:
            self._end_run()
            return stop, None
        for end, ratio in enumerate((excess / threshold).tolist(), start + 1):
            if ratio > 1:
                self._run_samples += 1
                self._run_area += ratio
            else:
                self._end_run()
            if self._run_samples >= self._min_run_samples and self._run_area >= self._min_run_area:
                return end, self._judge_run(end)
        return stop, None

    def on_tick(self, end: int) -> None:
        """Update the noise and the baseline, at the tick that ends before the row ``end``.

        The latest tick may hold the start of an onset that is not yet detected. So both are learnt
        from before it, unless the arm's motion or a recent release makes the baseline hurry.
        """
        if self._run_samples >= self._min_run_samples:
            return
        signal = self.signal
        tick = self._tick_samples
        latest_tick = end - tick
        window = max(tuning.NOISE_WINDOW_TICKS * tick, tuning.NOISE_WINDOW_SAMPLES)
        quiet = signal.history.rows(max(self._first_row, latest_tick - window), latest_tick)
        if len(quiet) >= max(tick, tuning.NOISE_MIN_SAMPLES) and latest_tick > self._first_row:
            signal.baseline.update_noise(quiet)
        min_gain = signal.largest(FOLLOW_GAIN, latest_tick, end)
        start = latest_tick - tick
        if min_gain or start < self._first_row:
            start = latest_tick
        signal.baseline.follow(signal.history.rows(start, start + tick), min_gain)

    def _end_run(self) -> None:
        self._run_samples = 0
        self._run_area = 0.0

    def _judge_run(self, end: int) -> Cue | None:
        """Decide what the run that has reached the row before ``end`` is."""
        history = self.signal.history
        baseline = self.signal.baseline
        start = end - min(self._run_samples, tuning.JUDGED_RUN_TICKS * self._tick_samples)
        latest = history.rows(end - tuning.RESET_SAMPLES, end)
        if self._reads_zero(end):
            baseline.reset(mean(latest))
            return Cue("tare", history.time_ns(start), history.time_ns(end - 1))

        run = self.signal.departures(start, end)
        distances = lengths(run)
        alignment = length(mean(run / distances[:, None]))
        if alignment < tuning.ALIGNED_RUN_LENGTH:
            if alignment < tuning.SCATTERED_RUN_LENGTH:
                baseline.update_noise(run)
            self._end_run()
            return None
        if self._creeps_back(latest[-1]):
            baseline.value = mean(latest)
            self._end_run()
            return None
        is_brief = self._run_samples < tuning.LONE_TAXEL_TICKS * self._tick_samples
        if is_brief and self._is_lone_taxel(run[-1]):
            # The run goes on, and is judged again at the next sample.
            return None
        return self._make_onset(end, run[-1] / distances[-1], float(distances[-1]))

    def _reads_zero(self, end: int) -> bool:
        """Return whether the raw reading has stepped to zero, as a tare makes it."""
        baseline = self.signal.baseline
        near_zero = min(
            tuning.TARE_SIGMAS * baseline.noise, tuning.TARE_THRESHOLD_SHARE * baseline.threshold
        )
        start = end - self._min_run_samples + 1
        raw_length = self.signal.largest(RAW_LENGTH, start, end, default=math.inf)
        return raw_length < near_zero + tuning.TARE_TOLERANCE

    def _creeps_back(self, row: Floats) -> bool:
        """Return whether ``row`` is nearer than the baseline to the one before the last contact."""
        baseline = self.signal.baseline
        previous = baseline.previous_value
        return length(row - previous) < length(baseline.value - previous)

    def _is_lone_taxel(self, departure: Floats) -> bool:
        """Return whether just one of many taxels has moved, as when its reading is corrupt."""
        taxel_count = self.signal.traits.taxel_count
        if taxel_count < tuning.LONE_TAXEL_MIN_TAXELS:
            return False
        plane_count = len(departure) // taxel_count
        planes = departure[: plane_count * taxel_count].reshape(plane_count, taxel_count)
        second, largest = np.sort(np.square(planes).sum(axis=0))[-2:]
        is_within_noise = second < self.signal.baseline.noise**2
        return bool(second < tuning.LONE_TAXEL_ENERGY_SHARE * largest and is_within_noise)

    def _make_onset(self, end: int, direction: Floats, load: float) -> Cue:
        """Date the present run, whose last row departs by ``load`` along the unit ``direction``."""
        signal = self.signal
        history = signal.history
        count = signal.setup.count
        run_start = end - self._run_samples
        stop = min(end, run_start + tuning.JUDGED_RUN_TICKS * self._tick_samples)
        earliest = end - count(*tuning.ONSET_SEARCH)

        start = max(
            self._first_row - tuning.ONSET_OVERLAP_SAMPLES,
            run_start - count(*tuning.ONSET_LOOK_BACK),
            earliest,
        )
        rise = signal.departures(start, stop) @ direction
        resting_samples = max(len(rise) - self._run_samples, 1)
        rise = rise - np.median(rise[:resting_samples])
        # The baseline's noise is that of all columns, and so more than that along one direction.
        median_distance = float(np.median(np.abs(rise[:resting_samples])))
        noise = min(signal.baseline.noise, tuning.NOISE_PER_MEDIAN_DISTANCE * median_distance)
        time_ns, spread_ns = tangent_foot(
            history.times_ns(start, stop), rise, noise, signal.traits.toe_share
        )

        # A slow, steady push began earlier than its tangent shows.
        ramp_start = max(self._first_row, earliest)
        ramp = signal.departures(ramp_start, stop) @ direction
        foot = ramp_foot(ramp, count(*tuning.SHORTEST_RAMP))
        detected_ns = history.time_ns(end - 1)
        time_ns = min(time_ns, detected_ns if foot is None else history.time_ns(ramp_start + foot))

        strength = load / signal.baseline.threshold
        return Cue("onset", time_ns, detected_ns, strength, spread_ns, {"load": load})
