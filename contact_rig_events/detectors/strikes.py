"""Impacts on the tool or on what it holds, and the moments when it is lifted off again.

An arm's own motion changes the force smoothly, whereas an impact bends it suddenly. `KinkFinder`
finds such bends, or *kinks*, in the raw force. That needs no pose of the same instant, so it is
quick. `StrikeFinder` then takes a kink for a *strike* in two cases:

- It is *hard*: the tool was free, and the kink is larger than the arm's own jerk can cause.
- It is a *landing*: it opposes the tool's travel, or the load that the tool carries.

After a strike it follows the force of whatever was struck, the *support*, until that is gone. That
moment is the *lift*.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.payload.compensation import LOAD, MOTION, CompensatedWrench
from contact_rig_events.payload.motion import GRAVITY, INERTIA, VELOCITY
from contact_rig_events.signals.dating import round_duration, tangent_foot
from contact_rig_events.signals.history import SignalHistory
from contact_rig_events.signals.numerics import cosine, length, lengths, line_basis, mean
from contact_rig_events.tuning import wrench as tuning
from contact_rig_events.tuning.signals import MIN_GAP_SAMPLES


class Kink(NamedTuple):
    """A bend in the force that stands out of the noise.

    Attributes:
        row: The sample number at which it does so.
        change_n: (3,) how far the force is from where it was heading.
        strength: The length of that, as a multiple of the threshold.
    """

    row: int
    change_n: Floats
    strength: float


class KinkFinder:
    """Compares the newest samples of a force with a straight line through earlier ones.

    The window that ends at each sample has three equal segments, and then the lead:

        | for the noise only | older | newer | lead, which ends in the newest samples |

    The line passes through the means of the older and the newer segment. The noise is the scatter
    of all three segments.

    Args:
        setup: The detector's setup.
        floor_n: The smallest change that can be a kink.

    Attributes:
        history: The (N, 3) force, which the caller adds to.
    """

    def __init__(self, setup: Setup, floor_n: float) -> None:
        self._setup = setup
        self._floor_n = floor_n
        segment = setup.count(*tuning.KINK_SEGMENT)
        self._quiet_samples = 3 * segment
        self._window_samples = self._quiet_samples + setup.count(*tuning.KINK_LEAD)
        self.history = SignalHistory(setup.count(*tuning.KINK_HISTORY))

        # All that follows is linear in a window's samples, and so is kept as weights on them.
        positions = np.arange(self._window_samples)
        older_mean = np.where(positions // segment == 1, 1 / segment, 0.0)
        self._newer_mean = np.where(positions // segment == 2, 1 / segment, 0.0)
        newer_middle = 2 * segment + (segment - 1) / 2
        segments_ahead = (positions[:, None] - newer_middle) / segment
        trend = segments_ahead * (self._newer_mean - older_mean)
        # Row i gives the distance of sample i from the line.
        self._off_line = np.eye(self._window_samples) - self._newer_mean - trend
        self._newest_off_line = self._off_line[-tuning.KINK_SAMPLES :].mean(axis=0)

    def find(self, start: int, stop: int) -> list[Kink]:
        """Return the kinks at the rows from ``start`` up to ``stop``, in order."""
        start = max(start, self._window_samples - 1)
        if start >= stop:
            return []
        forces_n = self.history.rows(start + 1 - self._window_samples, stop)
        # A cheap first pass leaves only the windows whose change exceeds the floor.
        x = np.correlate(forces_n[:, 0], self._newest_off_line)
        y = np.correlate(forces_n[:, 1], self._newest_off_line)
        z = np.correlate(forces_n[:, 2], self._newest_off_line)
        candidates = np.flatnonzero(x * x + y * y + z * z > self._floor_n**2)
        kinks = []
        for first in range(0, len(candidates), tuning.KINK_BATCH_SIZE):
            batch = candidates[first : first + tuning.KINK_BATCH_SIZE]
            kinks += self._examine(forces_n, start, batch)
        return kinks

    def date(self, kink: Kink) -> tuple[int, int]:
        """Return when the bend began, and how far off that may be, both in nanoseconds."""
        stop = kink.row + 1
        start = stop - self._window_samples
        off_line_n = self._off_line @ self.history.rows(start, stop)
        rise_n = off_line_n @ kink.change_n / length(kink.change_n)
        noise_n = float(rise_n[: self._quiet_samples].std())
        times_ns = self.history.times_ns(start, stop)
        return tangent_foot(times_ns, rise_n, noise_n, tuning.KINK_TOE_SHARE)

    def _examine(self, forces_n: Floats, start: int, offsets: Times) -> list[Kink]:
        """Return those candidates that are no noise, no spike, no end of a ramp and no dropout.

        Each candidate's window begins at its offset in ``forces_n``, and ends at the sample number
        ``start`` plus that offset.
        """
        # (candidates, window, 3), each less its first sample so that sums keep their precision.
        windows = forces_n[offsets[:, None] + np.arange(self._window_samples)]
        windows = windows - windows[:, :1]
        changes_n = self._newest_off_line @ windows
        sizes_n = lengths(changes_n)
        from_noise_n = tuning.KINK_SIGMAS * self._noise(windows) / self._setup.settings.sensitivity
        strengths = sizes_n / np.maximum(self._floor_n, from_noise_n)

        # These are projected on the change without dividing by its size, so they compare with
        # its square.
        newest = slice(-tuning.KINK_SAMPLES, None)
        each_sample = np.einsum("ijk,ik->ij", self._off_line[newest] @ windows, changes_n)
        steps_n = windows[:, newest].mean(axis=1) - self._newer_mean @ windows
        moved = np.einsum("ij,ij->i", steps_n, changes_n)
        is_no_spike = each_sample.min(axis=1) > tuning.KINK_EACH_SAMPLE_SHARE * sizes_n**2
        has_moved = moved > tuning.KINK_MOVED_SHARE * sizes_n**2

        kinks = []
        for index in np.flatnonzero((strengths > 1) & is_no_spike & has_moved):
            row = start + int(offsets[index])
            if self._is_unbroken(row):
                kinks.append(Kink(row, changes_n[index], float(strengths[index])))
        return kinks

    def _noise(self, windows: Floats) -> Floats:
        """Return the scatter of each window's three segments about the line that fits them."""
        quiet = windows[:, : self._quiet_samples]
        line = line_basis(self._quiet_samples) @ quiet
        squares = np.einsum("ijk,ijk->i", quiet, quiet) - np.einsum("ijk,ijk->i", line, line)
        return np.asarray(np.sqrt(np.maximum(squares, 0) / (self._quiet_samples - 2)))

    def _is_unbroken(self, row: int) -> bool:
        """Return whether the window that ends at ``row`` has no dropout and no clock jump."""
        span_ns = self.history.time_ns(row) - self.history.time_ns(row + 1 - self._window_samples)
        longest_ns = tuning.KINK_MAX_SPAN_RATIO * self._window_samples * self._setup.period_ns
        return 0 < span_ns < longest_ns


@dataclass
class _OpenStrike:
    """A strike that has not been lifted.

    Attributes:
        kink: The strike's kink.
        load_n: (3,) the load on the tool just before it.
        inertia: (3,) the inertia of the motion row just before it, in m/s^2.
        mass_ratio: The mass of what the tool carried, as a multiple of the tool's own.
        next_test_row: The sample number at which to test for the lift next.
        peak_n: The largest force of the support so far.
    """

    kink: Kink
    load_n: Floats
    inertia: Floats
    mass_ratio: float
    next_test_row: int
    peak_n: float = 0.0


class StrikeFinder:
    """Turns a raw force into ``strike`` and ``lift`` cues.

    Args:
        setup: The detector's setup.
        compensated: What is known of the load on the tool, and of its motion.
        delay_samples: How far that may lag behind the raw force. It is 0 if the detector has no
            poses or joints to wait for.

    Attributes:
        scanned_samples: How many samples it has been given.
    """

    def __init__(self, setup: Setup, compensated: CompensatedWrench, delay_samples: int) -> None:
        settings = setup.settings
        self._compensated = compensated
        self._model = compensated.model
        self._delay_samples = delay_samples
        self._floor_n = settings.min_force_n / settings.sensitivity
        self._kinks = KinkFinder(setup, tuning.KINK_FLOOR_SHARE * self._floor_n)
        self._gap_samples = setup.count(settings.min_gap_ms / 1000, MIN_GAP_SAMPLES)
        self._hop_samples = setup.count(*tuning.LIFT_HOP)
        self._dead_samples = setup.count(*tuning.STRIKE_DEAD_TIME)
        self._context_samples = setup.count(*tuning.STRIKE_CONTEXT)
        self._context_lead_samples = max(delay_samples, setup.count(*tuning.STRIKE_CONTEXT_LEAD))
        self._open_strike: _OpenStrike | None = None
        self._dead_until_row = 0
        self.scanned_samples = 0

    @property
    def last_scanned_ns(self) -> int:
        """The time of the last sample that it has been given."""
        return self._kinks.history.time_ns(self.scanned_samples - 1)

    def push(self, times_ns: Times, forces_n: Floats) -> list[Cue]:
        """Take the next (N,) times and (N, 3) raw forces, and return the cues that they decide."""
        self._kinks.history.add(times_ns, forces_n)
        start = self.scanned_samples
        self.scanned_samples += len(times_ns)
        cues: list[Cue] = []
        for kink in self._kinks.find(start, self.scanned_samples):
            cues += self._find_lift(kink.row)
            if kink.row >= self._dead_until_row:
                cues += self._judge_kink(kink)
        return cues + self._find_lift(self.scanned_samples - 1)

    def _judge_kink(self, kink: Kink) -> list[Cue]:
        """Return the strike, if ``kink`` is one, and begin to wait for its lift."""
        stop = kink.row + 1 - self._context_lead_samples
        if stop < self._gap_samples:
            return []
        before = mean(self._compensated.history.rows(stop - self._context_samples, stop))
        load_n = before[LOAD]
        motion = before[MOTION]
        was_free = not self._compensated.contact_flags.rows(stop - 1, stop).any()
        is_hard = was_free and self._is_hard(kink)
        if not is_hard and not self._is_landing(kink.change_n, load_n, motion):
            return []

        self._dead_until_row = kink.row + self._dead_samples
        tool_force_n = length(self._model.force_for(motion[GRAVITY] + motion[INERTIA]))
        self._open_strike = _OpenStrike(
            kink,
            load_n,
            inertia=motion[INERTIA],
            mass_ratio=length(load_n) / tool_force_n if tool_force_n > self._floor_n else 0.0,
            next_test_row=kink.row + self._gap_samples + self._delay_samples,
        )
        time_ns, spread_ns = self._kinks.date(kink)
        detected_ns = self._kinks.history.time_ns(kink.row)
        evidence = {"jolt_n": length(kink.change_n), "hard": float(is_hard)}
        return [Cue("strike", time_ns, detected_ns, kink.strength, spread_ns, evidence)]

    def _is_hard(self, kink: Kink) -> bool:
        """Return whether ``kink`` is too large for the arm's own jerk, and is no tare."""
        if not self._delay_samples:
            # With no wait for a companion, an ordinary onset is found just as soon.
            return False
        size_n = length(kink.change_n)
        least_n = max(
            tuning.HARD_STRIKE_FLOORS * self._floor_n, tuning.HARD_STRIKE_M_S2 * self._model.mass_kg
        )
        raw_force_n = self._kinks.history.rows(kink.row, kink.row + 1)[0]
        is_tare = length(raw_force_n) < tuning.TARE_REMAINDER_SHARE * size_n
        return size_n > least_n and not is_tare

    def _is_landing(self, change_n: Floats, load_n: Floats, motion: Floats) -> bool:
        """Return whether a kink's change, at this load and motion row, is a support's push."""
        least_n = max(
            tuning.LANDING_LOAD_SHARE * length(load_n), tuning.LANDING_M_S2 * self._model.mass_kg
        )
        if length(change_n) < least_n:
            return False
        has_pose = motion[GRAVITY].any()
        if has_pose:
            return self._opposes_travel(change_n, load_n, motion)
        return self._opposes_load(change_n, load_n)

    def _opposes_travel(self, change_n: Floats, load_n: Floats, motion: Floats) -> bool:
        if length(motion[VELOCITY]) <= tuning.LANDING_SPEED_M_S:
            return False
        # Both directions go through the model, which knows the sensor's sign and mounting.
        down = self._model.force_for(motion[GRAVITY])
        ahead = self._model.force_for(motion[VELOCITY])
        if self._open_strike and load_n @ down < -self._floor_n * length(down):
            # The tool is still pressing on the support of the last strike.
            return False
        return (
            cosine(change_n, ahead) < tuning.LANDING_TRAVEL_COSINE
            and cosine(change_n, down) < tuning.LANDING_WEIGHT_COSINE
        )

    def _opposes_load(self, change_n: Floats, load_n: Floats) -> bool:
        if self._open_strike and load_n @ self._open_strike.load_n <= 0:
            # The support of the last strike still bears the whole load.
            return False
        is_large = min(length(load_n), length(change_n)) > self._floor_n
        return is_large and cosine(change_n, load_n) < tuning.LANDING_LOAD_COSINE

    def _find_lift(self, last_row: int) -> list[Cue]:
        """Return the open strike's lift, if a test at any hop up to ``last_row`` finds it."""
        strike = self._open_strike
        while strike and strike.next_test_row <= last_row:
            row = strike.next_test_row
            strike.next_test_row += self._hop_samples
            if lift := self._test_lift(strike, row):
                self._open_strike = None
                self._dead_until_row = max(self._dead_until_row, row)
                return [lift]
        return []

    def _test_lift(self, strike: _OpenStrike, row: int) -> Cue | None:
        """Return the lift if, as far as is known at ``row``, the support's force has gone."""
        history = self._compensated.history
        stop = row + 1 - self._delay_samples
        # The rows reach back to before the last test's gap, so that they hold the whole fall.
        start = max(
            strike.kink.row - tuning.KINK_SAMPLES, stop - 2 * self._gap_samples - self._hop_samples
        )
        support_n = self._support_force(strike, history.rows(start, stop))
        strike.peak_n = max(strike.peak_n, float(support_n.max()))
        latest_n = support_n[-self._gap_samples :]
        if latest_n.max() > tuning.LIFT_MAX_SHARE * strike.peak_n:
            return None
        if latest_n.sum() > tuning.LIFT_MEAN_SHARE * strike.peak_n * len(latest_n):
            return None
        time_ns, spread_ns = _date_fall_to_zero(history.times_ns(start, stop), support_n)
        strength = max(strike.peak_n / self._floor_n, 1)
        return Cue("lift", time_ns, self._kinks.history.time_ns(row), strength, spread_ns)

    def _support_force(self, strike: _OpenStrike, rows: Floats) -> Floats:
        """Return the (N,) load along the strike, less what the object would cause hanging free."""
        direction = strike.kink.change_n / length(strike.kink.change_n)
        tool_swing_n = self._model.force_for(rows[:, MOTION][:, INERTIA] - strike.inertia)
        support_n: Floats = rows[:, LOAD] - strike.load_n - strike.mass_ratio * tool_swing_n
        return support_n @ direction


def _date_fall_to_zero(times_ns: Times, fall: Floats) -> tuple[int, int]:
    """Return when a chord along a fall meets zero, and how far off that may be, in nanoseconds."""
    top = fall.max()
    high = int(np.flatnonzero(fall[:-1] >= tuning.LIFT_CHORD_HIGH_SHARE * top).max(initial=0))
    low = high + 1 + int(np.argmax(fall[high + 1 :] <= tuning.LIFT_CHORD_LOW_SHARE * top))
    chord_ns = int(times_ns[low] - times_ns[high])
    drop = float(fall[high] - fall[low])
    beyond_ns = 0
    if drop > 0:
        extrapolation = min(fall[low] / drop, tuning.LIFT_MAX_EXTRAPOLATION_RATIO)
        beyond_ns = round_duration(chord_ns * extrapolation)
    step_ns = chord_ns // (low - high)
    return int(times_ns[low]) + beyond_ns, max(abs(beyond_ns), step_ns)
