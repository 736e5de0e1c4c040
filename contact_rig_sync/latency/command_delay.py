"""Measures each command's delay: the time from the command to the motion or load that it causes.

The delay is part of what an action means, so it is reported and never removed.

The first way to measure it pairs each column of the command with a measured column that mirrors it,
such as a joint's target with its position. Where there is none, as between a pose command and the
joints, the measurement is taken to be only some smooth function of the whole command. Either way, a
command that jumps between goals is timed by its jumps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.pairing import CommandLink, is_gripper
from contact_rig.samples import Floats, Samples
from contact_rig.units import SECOND
from contact_rig_sync.commands.held import CommandSignal, held_command, without_sign_flips
from contact_rig_sync.commands.pairing import command_links
from contact_rig_sync.latency.command_fits import (
    GRID_STEP_S,
    best_shift,
    delay_after_jumps,
    smooth_derivative,
)
from contact_rig_sync.latency.excerpt import Excerpt
from contact_rig_sync.latency.lag_search import MAX_LAG_S
from contact_rig_sync.latency.lag_uncertainty import Lag
from contact_rig_sync.latency.laws import same_motion_law
from contact_rig_sync.latency.pair_estimates import lag_of_law
from contact_rig_sync.latency.series import Series
from contact_rig_sync.latency.signals import principal_components, usable_samples

# Judgement: messages that are usually more than this many seconds apart are separate goals, and
# not a stream.
_MAX_STREAM_PERIOD_S = 0.2
# Judgement: messages of a stream may have been lost where it is silent for over this many periods,
# and then leaps by over this many times its usual change.
_SILENCE_PERIODS = 5
_LEAP_RATIO = 3.0
# Judgement: a measurement needs this many samples, and must last this many steps of the grid.
_MIN_SAMPLES = 20
# Judgement: both sides are smoothed by the first of these, in seconds, that gives a clear fit. The
# second hides the tremor of a hand, which a robot does not follow.
_BLURS_S = (0.03, 0.12)
# Judgement: the least smoothing, in sample periods. It evens out the stairs of a held command.
_MIN_BLUR_PERIODS = 0.6
# Judgement: a smoothed command that is smaller than this, in its own unit, is what rounding leaves
# of a constant.
_ROUNDING_RESIDUE = 1e-6
# Judgement: the share of the motion that a command must account for. Axes must fit better than
# joints, since in different frames they can fit fairly well at a wrong shift.
_MIN_EXPLAINED_OF_JOINTS = 0.5
_MIN_EXPLAINED_OF_AXES = 0.9
# Judgement: a delay whose standard deviation exceeds this many seconds says nothing.
_MAX_SIGMA_S = 0.05


@dataclass(frozen=True)
class Delay:
    """The time from a command to its effect.

    Attributes:
        value: The delay in milliseconds, or None if it could not be measured.
        sigma: The standard deviation of ``value``, in milliseconds.
        reason: Why there is no ``value``.
        channel: The channel in which the effect was looked for, if one is known.
        period_ms: The usual time between the command's messages if it is a stream, or else 0.
    """

    value: float | None
    sigma: float | None = None
    reason: str | None = None
    channel: str | None = None
    period_ms: float = 0.0


def measure_delay(rig: Rig, name: str, excerpt: Excerpt) -> Delay:
    """Measure the delay of the command channel ``name``, at the times that the excerpt gives."""
    if name not in excerpt.samples:
        return Delay(None, reason="it has no messages in the part that is measured")
    command = held_command(excerpt.samples_on_axis(name), rig.channels[name])
    if command is None:
        return Delay(None, reason="it has no values, or is stamped far from the other channels")
    links = command_links(rig, name, command, excerpt.samples)
    if not links:
        return Delay(None, reason="no channel with samples is known to follow it; give it 'of'")
    # The arm's delay is the one to report for a command that also drives a gripper.
    links.sort(key=lambda link: is_gripper(rig, link.channel))
    delays = []
    for link in links:
        delay = delay_along_link(rig, command, link, excerpt)
        if delay.value is not None:
            return delay
        delays.append(delay)
    return delays[0]


def delay_along_link(
    rig: Rig, command: CommandSignal, link: CommandLink, excerpt: Excerpt
) -> Delay:
    """Measure the delay from a command to one channel that it drives.

    Args:
        rig: The rig of the excerpt.
        command: The command, with its times on the excerpt's axis.
        link: The channel that it drives, and which of its joints, if it has any.
        excerpt: It must hold samples of that channel.
    """
    spec = rig.channels[link.channel].spec
    if link.joints:
        command = command.of_joints(list(link.joints))
    sent = _CommandOnAxis(command, excerpt.run_starts_s)
    lag = _fit_delay(sent, link, excerpt.samples_on_axis(link.channel), spec)
    # A gripper that an object stops ends its move before its command does, and so seems to lead.
    # Holding a stream's values explains a lead of half a period, and no more.
    if lag and spec.subject == "gripper" and lag.value_s < -sent.period_s / 2 - lag.sigma_s:
        lag = None
    if lag:
        return Delay(1e3 * lag.value_s, 1e3 * lag.sigma_s, None, link.channel, 1e3 * sent.period_s)
    if not np.ptp(command.values, axis=0).any():
        return Delay(None, reason="its values are constant", channel=link.channel)
    reason = f"'{link.channel}' does not clearly follow it within {MAX_LAG_S:g} s"
    return Delay(None, reason=reason, channel=link.channel)


@dataclass(frozen=True, eq=False)
class _CommandOnAxis:
    """A held command on an excerpt's time axis, which can be read on an even grid.

    Attributes:
        command: Its times are those of the axis.
        run_starts_s: Where the excerpt begins, and where it resumes after a part is left out.
    """

    command: CommandSignal
    run_starts_s: Floats

    @cached_property
    def times_s(self) -> Floats:
        """(N,) when each value came into force."""
        return self.command.time_ns / SECOND

    @cached_property
    def period_s(self) -> float:
        """The usual time between its messages if it is a stream, or else 0."""
        usual_s = float(np.median(np.diff(self.times_s))) if len(self.times_s) > 1 else 0.0
        return usual_s if usual_s <= _MAX_STREAM_PERIOD_S else 0.0

    def integral(self, until_s: Floats) -> Floats:
        """Return (M, K) the area under the held values, from the first message to (M,) times."""
        beyond_all_s = max(until_s[-1], self.times_s[-1]) + 1
        knots_s = np.r_[self.times_s, beyond_all_s]
        areas = np.cumsum(self.command.values * np.diff(knots_s)[:, None], axis=0)
        return np.column_stack([np.interp(until_s, knots_s, np.r_[0, area]) for area in areas.T])

    def on_grid(self, grid_s: Floats) -> Floats:
        """Return (M, K) the mean of the held values around each time; NaN where it is unknown."""
        edges_s = np.r_[grid_s - GRID_STEP_S / 2, grid_s[-1] + GRID_STEP_S / 2]
        values = np.diff(self.integral(edges_s), axis=0) / GRID_STEP_S
        for start_s, end_s in self._spans_left_out() + self._spans_maybe_lost():
            first, end = np.searchsorted(grid_s, [start_s, end_s + GRID_STEP_S])
            values[first:end] = np.nan
        return values

    def _spans_left_out(self) -> list[tuple[float, float]]:
        """Return the span before the first message, and those across the excerpt's cuts."""
        bounds_s = np.r_[-np.inf, self.times_s, np.inf]
        before_cuts = np.searchsorted(bounds_s, self.run_starts_s[1:]) - 1
        return [(bounds_s[row], bounds_s[row + 1]) for row in (0, *before_cuts)]

    def _spans_maybe_lost(self) -> list[tuple[float, float]]:
        """Return the silences in a stream of positions that end with a leap."""
        if self.command.meaning != "place" or not self.period_s:
            return []
        changes = np.linalg.norm(np.diff(self.command.values, axis=0), axis=1)
        if not changes.any():
            return []
        is_silent = np.diff(self.times_s) > _SILENCE_PERIODS * self.period_s
        leaps = changes > _LEAP_RATIO * np.median(changes[changes > 0])
        rows = np.flatnonzero(is_silent & leaps)
        return [(self.times_s[row], self.times_s[row + 1]) for row in rows]


class _ColumnMirror(NamedTuple):
    """One way in which measured columns may mirror those of a command.

    Attributes:
        columns: For the index of a column of the command, the name of the measured column.
        command_order: How often the command is differentiated to make the two proportional.
        measured_order: The same for the measurement.
    """

    columns: dict[int, str]
    command_order: int
    measured_order: int


def _fit_delay(
    sent: _CommandOnAxis, link: CommandLink, measured: Samples, spec: KindSpec
) -> Lag | None:
    """Try each way to relate a command to a measurement, and return the first delay found."""
    # A gripper's goal may count closure and not width, and a sensor feels a push's reaction.
    may_invert = spec.subject == "gripper" or spec.is_touch
    min_explained = _MIN_EXPLAINED_OF_JOINTS if link.joints else _MIN_EXPLAINED_OF_AXES
    for mirror in _column_mirrors(sent.command, link, measured):
        if lag := _delay_by_column(sent, measured, mirror, may_invert, min_explained):
            return lag
    if link.joints or not spec.latency:
        return None
    groups = spec.latency.load if sent.command.meaning == "load" else spec.latency.motion
    return _delay_as_a_whole(sent, measured, groups)


def _column_mirrors(
    command: CommandSignal, link: CommandLink, measured: Samples
) -> list[_ColumnMirror]:
    """List the ways in which the measured columns may mirror the command's, most direct first."""
    same_quantity = {}
    positions = {}
    for index, column in enumerate(command.columns):
        group, _, item = column.partition(".")
        item = link.joints.get(item, item)
        if f"{group}.{item}" in measured.columns:
            same_quantity[index] = f"{group}.{item}"
        # A twist's angular part has no measured column whose derivative it is.
        if (link.joints or group == "linear") and f"position.{item}" in measured.columns:
            positions[index] = f"position.{item}"

    # Whatever need not be zero at rest is differentiated once more, which removes its offset.
    if command.meaning == "place":
        mirrors = [_ColumnMirror(same_quantity, 1, 1)]
    elif command.meaning == "speed":
        mirrors = [_ColumnMirror(positions, 0, 1)]
    else:
        # An effort is measured as such, or else it shows as its joint's acceleration.
        mirrors = [_ColumnMirror(same_quantity, 1, 1), _ColumnMirror(positions, 1, 3)]
    return [mirror for mirror in mirrors if mirror.columns]


def _delay_by_column(
    sent: _CommandOnAxis,
    measured: Samples,
    mirror: _ColumnMirror,
    may_invert: bool,
    min_explained: float,
) -> Lag | None:
    """Measure the delay where each column of the command has a measured column that mirrors it."""
    response = _measured_series(measured, list(mirror.columns.values()))
    if response is None or response.values.shape[1] < len(mirror.columns):
        return None
    if lag := _delay_by_jumps(sent, response):
        return lag

    grid_s = np.arange(response.times_s[0], response.times_s[-1], GRID_STEP_S)
    goals = sent.on_grid(grid_s)[:, list(mirror.columns)]
    values = response.smoothed(GRID_STEP_S).at(grid_s)
    min_blur_s = _MIN_BLUR_PERIODS * max(sent.period_s, response.period_s)
    for wanted_blur_s in _BLURS_S:
        blur_s = max(wanted_blur_s, min_blur_s)
        source = smooth_derivative(goals, mirror.command_order, blur_s)
        source[np.abs(source) < _ROUNDING_RESIDUE] = 0
        effect = smooth_derivative(values, mirror.measured_order, blur_s)
        shift = best_shift(source, effect, may_invert)
        if shift and shift.explained_share >= min_explained and shift.lag.sigma_s <= _MAX_SIGMA_S:
            return shift.lag
    return None


def _delay_as_a_whole(
    sent: _CommandOnAxis, measured: Samples, groups: tuple[str, ...]
) -> Lag | None:
    """Measure the delay where some groups of columns are only a smooth function of the command.

    That is so of the joints under a pose command, and of a pose or a wrench in another frame.
    """
    columns = [column for column in measured.columns if column.partition(".")[0] in groups]
    response = _measured_series(measured, columns)
    if response is None:
        return None
    if lag := _delay_by_jumps(sent, response):
        return lag

    grid_s = np.arange(response.times_s[0], response.times_s[-1], GRID_STEP_S)
    goals = sent.on_grid(grid_s)
    if sent.command.meaning == "speed":
        # It is the distance that a speed adds up to which the positions follow.
        goals = np.where(np.isnan(goals), np.nan, sent.integral(grid_s))
    blur_s = max(GRID_STEP_S, _MIN_BLUR_PERIODS * sent.period_s)
    source = principal_components(grid_s, smooth_derivative(goals, 0, blur_s))
    effect = principal_components(response.times_s, response.values)
    if source is None or effect is None:
        return None
    law = same_motion_law(source, effect, blur_s)
    return lag_of_law(law, GRID_STEP_S, max_scatter_s=_MAX_SIGMA_S)


def _delay_by_jumps(sent: _CommandOnAxis, response: Series) -> Lag | None:
    """Measure the delay after the command's jumps. A jump of a speed is no new goal."""
    if sent.command.meaning == "speed":
        return None
    return delay_after_jumps(sent.times_s, sent.command.values, response)


def _measured_series(measured: Samples, columns: list[str]) -> Series | None:
    """Return some measured columns in their own units, or None if they have too few samples.

    A column that is often missing is left out.
    """
    indices = [measured.columns.index(column) for column in columns]
    times_s, values = usable_samples(measured.time_ns / SECOND, measured.values[:, indices])
    if len(times_s) < _MIN_SAMPLES or times_s[-1] - times_s[0] < _MIN_SAMPLES * GRID_STEP_S:
        return None
    if values.shape[1] == len(columns):
        values = without_sign_flips(values, tuple(columns))
    return Series(times_s, values)
