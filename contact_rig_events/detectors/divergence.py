"""Contact on an arm with no force sensor, from joints that do not go where they are told.

The signal is how far each joint is outside the range of its commands over the last 0.2 s. A servo
that merely lags stays inside that range. While the commands move, the threshold rises and the
baseline follows quickly, to allow for the arm's inertia and its changing sag.

An arm may take seconds to reach a goal that was sent in one step. So after such a goal, the range
reaches back to the goal before it until the arm has stopped.
"""

import math

import numpy as np

from contact_rig.angles import turns_between
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig_events.detector import FOREVER_NS, Cue, Setup
from contact_rig_events.detectors.arm import ArmDetector
from contact_rig_events.signals.baseline import SensorTraits, make_context
from contact_rig_events.signals.history import SignalHistory
from contact_rig_events.signals.intake import ColumnIntake
from contact_rig_events.signals.pairing import (
    CompanionPairing,
    HeldPairing,
    InterpolatedPairing,
    PairedRows,
)
from contact_rig_events.tuning import arm as tuning

_TRAITS = SensorTraits(
    floor=tuning.DIVERGENCE_FLOOR_RAD,
    remainder_share=tuning.DIVERGENCE_REMAINDER_SHARE,
    drift_thresholds_per_s=tuning.DIVERGENCE_DRIFT_THRESHOLDS_PER_S,
)


class DivergenceDetector(ArmDetector):
    """Finds onsets and releases in the tracking error of an arm's joints."""

    kinds = ("joints",)

    @classmethod
    def companions(cls, setup: Setup) -> tuple[str, ...]:
        """Return the first command that may give this arm's positions, if there is one.

        One whose ``of`` names this arm comes before one that names no arm.
        """
        channels = setup.rig.channels
        commands = [
            name
            for name in setup.beside("joint_command")
            if channels[name].interface in (None, "position") and not channels[name].timeout_ms
        ]
        of_this_arm = [name for name in commands if channels[name].of == setup.name]
        of_no_arm = [name for name in commands if channels[name].of is None]
        # A topic that is called after velocities or efforts is the last resort.
        ranked = sorted(
            of_this_arm + of_no_arm, key=lambda name: channels[name].joint_interface != "position"
        )
        return tuple(ranked[:1])

    def __init__(self, setup: Setup) -> None:
        delay_ns = tuning.COMMAND_LEAD_NS
        may_pause = False
        if commands := self.companions(setup):
            delay_ns += setup.later_ns(commands[0])
            may_pause = setup.rig.channels[commands[0]].may_pause
        pairing = _make_pairing(setup, may_pause, delay_ns)
        super().__init__(setup, "position", pairing, _TRAITS, delay_ns)
        self._command_intake = ColumnIntake("position", only_present=True)
        # None until the first valid command shows whether it has positions.
        self._command_has_positions: bool | None = None
        self._lag_samples = setup.count(*tuning.SERVO_LAG)
        self._commands = SignalHistory(self._lag_samples)
        self._goal_travel = _GoalTravel(self._lag_samples) if may_pause else None
        self._activity = 0.0
        self._activity_decay = math.exp(-1 / setup.count(*tuning.COMMAND_FADE))

    def push(self, samples: Samples) -> list[Cue]:
        """Take the joints' next samples, unless their command has turned out to be of no use."""
        if self._command_has_positions is False:
            return []
        return super().push(samples)

    def accompany(self, name: str, samples: Samples) -> list[Cue]:
        """Take commands. If the first valid one has no position, there is nothing to compare."""
        if self._command_has_positions is None:
            is_valid = np.isfinite(samples.values).any(axis=1)
            if is_valid.any():
                first_positions = samples.field("position")[is_valid.argmax()]
                self._command_has_positions = bool(np.isfinite(first_positions).any())
        if not self._command_has_positions:
            return []
        return super().accompany(name, samples)

    def waiting_since(self) -> int | None:
        """Return what `ArmDetector` does, but make nobody wait for a command of no use."""
        if self._command_has_positions is False:
            return None
        return super().waiting_since()

    def _companion_rows(self, samples: Samples) -> tuple[Times, Floats]:
        times_ns, positions = self._command_intake.push(samples)
        return times_ns - tuning.COMMAND_LEAD_NS, positions

    def _detect(self, paired: PairedRows) -> list[Cue]:
        """Compare the joints that both channels have, from the first command on."""
        achieved_columns = self._intake.columns
        command_columns = self._command_intake.columns
        shared = [name for name in achieved_columns if name in command_columns]
        if not shared:
            return []
        commands = paired.companion[:, [command_columns.index(name) for name in shared]]
        achieved = paired.rows[:, [achieved_columns.index(name) for name in shared]]
        achieved = achieved - turns_between(commands, achieved, shared)
        has_command = ~np.isnan(commands[:, 0])
        if not has_command.any():
            return []
        return self._compare(
            paired.times_ns[has_command], achieved[has_command], commands[has_command]
        )

    def _compare(self, times_ns: Times, achieved: Floats, commands: Floats) -> list[Cue]:
        """Return the cues in (N, joints) achieved positions, given the commands at their times."""
        low, high = self._command_range(times_ns, commands)
        if self._goal_travel:
            low, high = self._goal_travel.widen(achieved, low, high)
        activity = self._command_activity((high - low).max(axis=1))
        context = make_context(
            allowance=tuning.DIVERGENCE_MOVING_RAD * activity**tuning.ALLOWANCE_EXPONENT,
            follow_gain=activity**tuning.FOLLOW_GAIN_EXPONENT,
            raw_length=np.full(len(times_ns), np.inf),
        )
        return self._track(times_ns, achieved - np.clip(achieved, low, high), context)

    def _command_range(self, times_ns: Times, commands: Floats) -> tuple[Floats, Floats]:
        """Return the (N, joints) least and greatest command over the servo's lag up to each row."""
        # SciPy is slow to import, and few rigs use this detector.
        from scipy.ndimage import maximum_filter1d, minimum_filter1d

        lag = self._lag_samples
        history = self._commands
        if not history.end:
            # The first command is taken to have been in force before.
            history.add(np.full(lag, times_ns[0]), np.tile(commands[0], (lag, 1)))
        history.add(times_ns, commands)
        recent = history.rows(history.end - len(times_ns) - lag, history.end)
        # This origin makes each window end at its own row.
        low = minimum_filter1d(recent, lag + 1, axis=0, origin=lag // 2)
        high = maximum_filter1d(recent, lag + 1, axis=0, origin=lag // 2)
        return low[lag:], high[lag:]

    def _command_activity(self, widths_rad: Floats) -> Floats:
        """Return the (N,) activity, from 0 to 1, from the widest joint's range at each row.

        It rises at once, and fades after a move.
        """
        brisk_width_rad = tuning.SERVO_LAG.seconds * tuning.BRISK_RAD_S
        activities = []
        for target in np.minimum(widths_rad / brisk_width_rad, 1.0).tolist():
            self._activity = max(target, self._activity * self._activity_decay)
            is_active = self._activity > tuning.MIN_COMMAND_ACTIVITY
            activities.append(self._activity if is_active else 0.0)
        return np.array(activities)


def _make_pairing(setup: Setup, may_pause: bool, delay_ns: int) -> CompanionPairing:
    """Interpolate a steady stream of commands, and hold a command that is sent only on change."""
    if not may_pause:
        # The number of joints is not known until the first command.
        return InterpolatedPairing(width=0, patience_ns=setup.patience_ns)
    is_live = setup.patience_ns < FOREVER_NS
    return HeldPairing(delay_ns + tuning.COMMAND_SILENCE_NS if is_live else FOREVER_NS)


class _GoalTravel:
    """Widens the range in which an arm may be, from a new goal until the arm has stopped.

    Until it stops, it may be anywhere between the old goal and the new.

    Args:
        window_samples: The number of samples over which the arm is judged to be still.
    """

    def __init__(self, window_samples: int) -> None:
        self._window_samples = window_samples
        self._achieved = SignalHistory(window_samples)
        self._last_command_range: tuple[Floats, Floats] | None = None
        # The limits of the present travel, or None while the arm is not on its way.
        self._travel_range: tuple[Floats, Floats] | None = None

    def widen(self, achieved: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Return the (N, joints) lower and upper limits of where the arm may be.

        Args:
            achieved: (N, joints) where it is.
            low: (N, joints) the least command in the window up to each row.
            high: (N, joints) the greatest.
        """
        first_row = self._achieved.end
        self._achieved.add(np.zeros(len(achieved), np.int64), achieved)
        is_new_goal = self._find_new_goals(low, high)
        if self._travel_range is None and not is_new_goal.any():
            return low, high
        low = low.copy()
        high = high.copy()
        for index in range(len(achieved)):
            if self._travel_range is None:
                if is_new_goal[index]:
                    self._travel_range = (low[index], high[index])
            elif self._has_stopped(first_row + index, low[index], high[index]):
                self._travel_range = None
            else:
                travel_low, travel_high = self._travel_range
                low[index] = np.minimum(low[index], travel_low)
                high[index] = np.maximum(high[index], travel_high)
                self._travel_range = (low[index], high[index])
        return low, high

    def _find_new_goals(self, low: Floats, high: Floats) -> Mask:
        """Return (N,) true where the command steps, after a whole window without change."""
        last_low, last_high = self._last_command_range or (low[0], high[0])
        self._last_command_range = (low[-1], high[-1])
        widths_rad = np.vstack([last_high - last_low, high - low]).max(axis=1)
        return np.asarray((widths_rad[:-1] == 0) & (widths_rad[1:] > tuning.GOAL_STEP_RAD))

    def _has_stopped(self, row: int, low: Floats, high: Floats) -> bool:
        """Return whether the command is steady, and the arm neither moves nor creeps towards it."""
        if (high - low).max() > tuning.GOAL_STEP_RAD:
            return False
        recent = self._achieved.rows(row + 1 - self._window_samples, row + 1)
        earlier_error, present_error = np.abs(recent[[0, -1]] - low)
        is_still = np.ptp(recent, axis=0).max() < tuning.STOPPED_RANGE_RAD
        return bool(
            is_still and (earlier_error - present_error).max() < tuning.STOPPED_PROGRESS_RAD
        )
