"""Slip, from the net forces on a pad that senses shear.

While a contact sticks, its shear is set by the load. Once it slides, shear = mu * normal force. No
coefficient mu is assumed. With the ratio of shear to normal force high, a slip begins in three
ways:

- The shear *follows*: the grip is easing, and a steady shear starts to fall with it.
- The shear *breaks*: it was rising, and drops as static friction gives way to kinetic.
- The shear *vibrates*, as a texture passes.

Each is found by comparing the newest samples, the fall window, with a plateau before them:

    | earlier half of the plateau | later half | half a fall window | fall window |

The slip ends when a tighter grip takes the ratio well below that of the slip, or when all is calm.

A *row* is a sample's index in the signal's history. All windows are counted in samples.
"""

import math
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig.units import SECOND
from contact_rig_events.detector import Cue
from contact_rig_events.detectors.pad import PadLayout
from contact_rig_events.signals.baseline import TrackedSignal
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.tracker import SlipWatcher
from contact_rig_events.tuning import taxels as tuning
from contact_rig_events.tuning.signals import SECOND_DIFFERENCE_VARIANCE

# The signals in `_MovingMeans`. The roughness is the power of the shear's quick changes. For white
# noise, its mean is the noise's variance.
_NORMAL, _SHEAR, _ROUGHNESS = range(3)


class _MovingMeans:
    """Means of (3, N) signals over windows that move along their last ``count`` samples."""

    def __init__(self, signals: Floats, count: int) -> None:
        self.count = count
        self._sums = signals.cumsum(axis=1)

    def mean(self, ago: int, width: int) -> Floats:
        """Return (3, count) means of the ``width`` samples that end ``ago`` samples before each."""
        stop = self._sums.shape[1] - ago
        start = stop - self.count
        sums: Floats = self._sums[:, start:stop] - self._sums[:, start - width : stop - width]
        return sums / width

    def sustained_roughness(self, width: int) -> Floats:
        """Return the (count,) least mean roughness of any part of the last ``width`` samples."""
        part = max(width // tuning.VIBRATION_PARTS, 1)
        means = [self.mean(i * part, part)[_ROUGHNESS] for i in range(tuning.VIBRATION_PARTS)]
        return np.asarray(np.min(means, axis=0))


class _SlipTest(NamedTuple):
    """The result of testing N rows with one length of fall window.

    Attributes:
        is_slip: (N,) whether a slip began one fall window before the row.
        strength: (N,) the evidence, as a multiple of the threshold.
        friction: (N,) the ratio of shear to normal force at the end of the plateau.
    """

    is_slip: Mask
    strength: Floats
    friction: Floats


class FrictionSlipWatcher(SlipWatcher):
    """Finds slips at the friction limit. It needs a baseline, without which no force is known."""

    def __init__(
        self, pad: PadLayout, signal: TrackedSignal, first_row: int, has_baseline: bool
    ) -> None:
        super().__init__(signal, first_row, has_baseline)
        count = signal.setup.count
        self._to_net_forces = pad.to_net_forces
        self._half_plateau = count(*tuning.PLATEAU) // 2
        self._plateau = 2 * self._half_plateau
        self._fall_windows = sorted({count(*window) for window in tuning.FALL_WINDOWS})
        self._calm_samples = count(*tuning.CALM)
        self._sigmas = tuning.FRICTION_SIGMAS / signal.setup.settings.sensitivity
        # How many samples before a row its test may use.
        self._look_back = tuning.NOISE_PLATEAUS * self._plateau + 2 * self._fall_windows[-1]
        self._first_testable_row = first_row + self._look_back
        # The end of the last rows that had a ratio at which something could slide.
        self._high_ratio_row = -1
        # The ratio at which the present slip began, or None while the contact sticks.
        self._sliding_friction: float | None = None
        self._last_sliding_row = 0

    def scan(self, start: int, stop: int) -> list[Cue]:
        """Return the slips and sticks that the rows from ``start`` up to ``stop`` decide."""
        if not self.has_baseline:
            return []
        if self._sliding_friction is None and not self._is_near_limit(start, stop):
            return []
        cues = []
        start = max(start, self._first_testable_row)
        while start < stop:
            forces = self._net_forces(start, stop)
            find = self._find_stick if self._sliding_friction else self._find_slip
            next_row, cue = find(forces, start)
            if cue:
                cues.append(cue)
            start = max(next_row, self._first_testable_row)
        return cues

    def _is_near_limit(self, start: int, stop: int) -> bool:
        """Return whether these rows, or those that their tests look back on, have a high ratio.

        This cheap test spares the full one for most of a firm grasp.
        """
        net = self.signal.departures(start, stop) @ self._to_net_forces
        if (lengths(net[:, 1:]) > tuning.MIN_FRICTION_RATIO * np.abs(net[:, 0])).any():
            self._high_ratio_row = stop
        return self._high_ratio_row > start - self._look_back

    def _net_forces(self, start: int, stop: int) -> _MovingMeans:
        """Return the normal force, the shear and the roughness, for testing these rows."""
        # A second difference takes two further rows.
        net = self.signal.departures(start - self._look_back - 2, stop) @ self._to_net_forces
        shear = lengths(net[:, 1:])
        second_difference = shear[2:] - 2 * shear[1:-1] + shear[:-2]
        roughness = np.square(second_difference) / SECOND_DIFFERENCE_VARIANCE
        return _MovingMeans(np.stack([np.abs(net[2:, 0]), shear[2:], roughness]), stop - start)

    def _find_slip(self, forces: _MovingMeans, start: int) -> tuple[int, Cue | None]:
        """Return the next row to look at, and the first slip in these rows if there is one."""
        tests = {window: self._test_for_slip(forces, window) for window in self._fall_windows}
        hits = [
            (int(test.is_slip.argmax()), window)
            for window, test in tests.items()
            if test.is_slip.any()
        ]
        if not hits:
            return start + forces.count, None
        index, window = min(hits)
        row = start + index
        self._sliding_friction = float(tests[window].friction[index])
        self._last_sliding_row = row

        # Fusion is told whether the grip has eased since before the slip, as in letting go.
        normal = forces.mean(0, window)[_NORMAL, index]
        normal_before = forces.mean(2 * window, self._plateau)[_NORMAL, index]
        is_easing = normal < tuning.EASING_EVIDENCE_SHARE * normal_before
        evidence = {"friction": self._sliding_friction, "easing": float(is_easing)}
        began_ns = self.signal.history.time_ns(row - window)
        now_ns = self.signal.history.time_ns(row)
        strength = float(tests[window].strength[index])
        return row + 1, Cue("slip", began_ns, now_ns, strength, abs(now_ns - began_ns), evidence)

    def _test_for_slip(self, forces: _MovingMeans, window: int) -> _SlipTest:
        """Test each of N rows for a slip that began ``window`` samples before it.

        A row is a slip if the contact could slide at all, and the shear follows, breaks or
        vibrates. The last two also need a high ratio of shear to normal force.

        Each force is averaged over three windows, which the prefix of its name tells apart::

            |    early_    |    late_     |  (skipped)  |  no prefix  | <- the row under test
            |<--- half --->|<--- half --->|<------ plateau_ago ------>|
            |<-------- plateau ---------->|             |<- window -->|

        Args:
            forces: The normal force, the shear and the roughness, up to the last of those rows.
            window: The length of the fall window, in samples.
        """
        # Measure the forces, and how far the shear has fallen. Every array is (N,).
        half = self._half_plateau
        plateau_ago = window + window // 2
        normal, shear, roughness = forces.mean(0, window)
        late_normal, late_shear, _ = forces.mean(plateau_ago, half)
        early_normal, early_shear, _ = forces.mean(plateau_ago + half, half)
        variance = forces.mean(plateau_ago, tuning.NOISE_PLATEAUS * self._plateau)[_ROUGHNESS]
        noise = np.sqrt(variance) + tuning.MIN_SHEAR_NOISE_SHARE * late_shear + tuning.TINY_FORCE
        friction = late_shear / (late_normal + tuning.TINY_FORCE)
        plateau_shear = (late_shear + early_shear) / 2
        fall = plateau_shear - shear
        # The fall is a difference of two means, and has the noise of both. A strength of 1 is a
        # fall of ``_sigmas`` standard deviations of that noise.
        fall_strength = fall / (self._sigmas * noise * (1 / window + 1 / self._plateau) ** 0.5)

        # The shear follows: the grip eases throughout, and the shear changed less within the
        # plateau than it has fallen since.
        is_easing = (late_normal < tuning.EASING_GRIP_SHARE * early_normal) & (normal < late_normal)
        was_steady = np.abs(early_shear - late_shear) < fall
        falls = (fall > tuning.FOLLOWING_FALL_SHARE * plateau_shear) & (fall_strength > 1)
        follows = is_easing & was_steady & falls

        # A break is sharp, so it is sought in the shorter windows. Vibration needs the longest.
        is_longest = window == self._fall_windows[-1]
        strength = fall_strength
        breaks_or_vibrates = np.zeros(forces.count, np.bool_)
        if not is_longest or len(self._fall_windows) == 1:
            # The shear breaks: it rose over the plateau, and then fell clearly. Much of it must
            # remain, or else the load was simply taken off.
            breaks_or_vibrates |= (
                (late_shear > tuning.RISING_SHEAR_RATIO * early_shear)
                & (fall > tuning.BREAK_FALL_SHARE * plateau_shear)
                & (fall_strength > tuning.BREAK_MIN_STRENGTH)
                & (shear > tuning.BREAK_KEPT_SHARE * late_shear)
            )
        if is_longest:
            # The shear vibrates: its roughness stands out from both the noise and the shear itself,
            # and lasts through every part of the window, which a single jolt does not.
            vibration_threshold = np.maximum(self._sigmas * noise, tuning.VIBRATION_SHARE * shear)
            vibration_strength = np.sqrt(roughness) / vibration_threshold
            lasts = forces.sustained_roughness(window) > noise**2 * tuning.VIBRATION_POWER_RATIO
            vibrates = (vibration_strength > 1) & lasts
            breaks_or_vibrates |= vibrates
            strength = np.where(vibrates, np.maximum(strength, vibration_strength), strength)

        # The contact could slide if the gripper is not simply letting go, the shear is well above
        # its noise, and the ratio is one at which some material slides. A grip that is being opened
        # would fade to ``opening_share`` between the middle of the late window and the row.
        elapsed_samples = plateau_ago + half / 2
        period_ns = self.signal.setup.period_ns
        opening_share = math.exp(-tuning.OPENING_RATE_PER_S * elapsed_samples * period_ns / SECOND)
        could_slide = (
            (normal > opening_share * late_normal)
            & (late_shear > tuning.MIN_SHEAR_SIGMAS * noise)
            & (friction > tuning.MIN_FRICTION_RATIO)
        )
        has_high_friction = friction > tuning.HIGH_FRICTION_RATIO
        is_slip = could_slide & (follows | (breaks_or_vibrates & has_high_friction))
        return _SlipTest(is_slip, strength, friction)

    def _find_stick(self, forces: _MovingMeans, start: int) -> tuple[int, Cue | None]:
        """Return the next row to look at, and the end of the slip if it is in these rows."""
        caught = self._is_caught(forces, self._sliding_friction or 0.0).tolist()
        moving = self._is_moving(forces).tolist()
        for row, (is_caught, is_moving) in enumerate(zip(caught, moving, strict=True), start):
            if is_moving:
                self._last_sliding_row = row
            if is_caught or row - self._last_sliding_row > self._calm_samples:
                self._sliding_friction = None
                self._first_testable_row = row + self._look_back
                self._high_ratio_row = row
                end_row = row - self._fall_windows[0] if is_caught else self._last_sliding_row
                history = self.signal.history
                return row + 1, Cue("stick", history.time_ns(end_row), history.time_ns(row))
        return start + forces.count, None

    def _is_caught(self, forces: _MovingMeans, sliding_friction: float) -> Mask:
        """Return for each row whether a tighter grip has the ratio well under that of the slip."""
        shortest = self._fall_windows[0]
        normal, shear, _ = forces.mean(0, shortest)
        normal_before = forces.mean(2 * shortest, self._fall_windows[-1])[_NORMAL]
        caught_ratio = tuning.CAUGHT_SHARE * sliding_friction
        return np.asarray((shear < caught_ratio * normal) & (normal > normal_before))

    def _is_moving(self, forces: _MovingMeans) -> Mask:
        """Return for each row whether the forces still change or vibrate."""
        longest = self._fall_windows[-1]
        normal, shear, roughness = forces.mean(0, longest)
        normal_before, shear_before, _ = forces.mean(2 * longest, longest)
        change = np.abs(normal - normal_before) + np.abs(shear - shear_before)
        quiet = np.maximum(self.signal.baseline.noise, tuning.SLIDING_VIBRATION_SHARE * shear)
        return np.asarray((change > tuning.SLIDING_CHANGE_SHARE * normal) | (roughness > quiet**2))
