"""Each command's delay: the time from the command to the motion or the load that it causes.

The delay is what an action means, so it is reported and never removed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contact_rig.rig import Rig
from contact_rig.rig.pairing import CommandLink, is_gripper
from contact_rig.samples import Floats, Samples
from contact_rig.units import SECOND
from contact_rig_sync.commands.held import HeldCommand, held_command, without_sign_flips
from contact_rig_sync.commands.links import links_of
from contact_rig_sync.latency.estimate import REACH_S
from contact_rig_sync.latency.excerpt import Excerpt
from contact_rig_sync.latency.laws import same_motion
from contact_rig_sync.latency.pairs import solve_law
from contact_rig_sync.latency.refine import Lag
from contact_rig_sync.latency.series import Series
from contact_rig_sync.latency.shift import GRID_S, best_shift, derivative
from contact_rig_sync.latency.steps import step_delay
from contact_rig_sync.latency.views import components, usable

# Both sides are smoothed by the first of these that gives a clear fit, and by no less than their
# sample period. The second hides the tremor of a hand, which a robot does not follow.
_BLURS_S = (0.03, 0.12)
_SLOWEST_STREAM_S = 0.2  # Messages that are further apart are separate goals.
_SILENT_PERIODS = 5  # A longer interval is a silence.
_LEAP = 3.0  # Times the usual change. A silence that ends with more may hide lost messages.
_FEWEST_SAMPLES = 20
# The share of the motion that a command must account for. Axes must fit better than joints, since
# in different frames they can fit fairly well at a wrong shift.
_JOINTS_EXPLAINED = 0.5
_AXES_EXPLAINED = 0.9
_MOST_SIGMA_S = 0.05  # A delay that is less certain than this says nothing.


@dataclass(frozen=True)
class Delay:
    """Milliseconds from a command to its effect on ``channel``, or None and the ``reason``.

    Attributes:
        sigma: The standard deviation of ``value``.
        period_ms: The usual time between its messages, if it is a stream; else 0.
    """

    value: float | None
    sigma: float | None = None
    reason: str | None = None
    channel: str | None = None
    period_ms: float = 0.0


def measure_delay(rig: Rig, name: str, excerpt: Excerpt) -> Delay:
    """The delay of the command ``name``, at the times that the excerpt gives."""
    if name not in excerpt.samples:
        return Delay(None, reason="it has no messages in the part that is measured")
    command = held_command(on_axis(excerpt, name), rig.channels[name])
    if command is None:
        return Delay(None, reason="it has no values, or is stamped far from the other channels")
    links = links_of(rig, name, command, excerpt.samples)
    if not links:
        return Delay(None, reason="no channel with samples is known to follow it; give it 'of'")
    # The arm's delay is the one to report for a command that also drives a gripper.
    links.sort(key=lambda link: is_gripper(rig, link.channel))
    delays = [delay_to(rig, command, link, excerpt) for link in links]
    return next((delay for delay in delays if delay.value is not None), delays[0])


def delay_to(rig: Rig, command: HeldCommand, link: CommandLink, excerpt: Excerpt) -> Delay:
    """The delay from a command, on the excerpt's time axis, to one channel that it drives."""
    spec = rig.channels[link.channel].spec
    if link.joints:
        command = command.of_joints(list(link.joints))
    sent = _Sent(command, excerpt.starts_s)
    measured = on_axis(excerpt, link.channel)
    may_invert = spec.subject == "gripper" or spec.is_touch
    lag = None
    for columns, orders in _counterparts(command, link, measured):
        lag = lag or _by_column(sent, measured, columns, orders, may_invert, bool(link.joints))
    if lag is None and spec.latency and not link.joints:
        groups = spec.latency.load if command.meaning == "load" else spec.latency.motion
        lag = _as_a_whole(sent, measured, groups)
    # A gripper that an object stops ends its move before its command does, and so seems to lead.
    if lag and spec.subject == "gripper" and lag.value < -sent.period / 2 - lag.sigma:
        lag = None
    if lag is not None:
        return Delay(1e3 * lag.value, 1e3 * lag.sigma, None, link.channel, 1e3 * sent.period)
    reason = f"'{link.channel}' does not clearly follow it within {REACH_S:g} s"
    if not np.ptp(command.values, axis=0).any():
        reason = "its values are constant"
    return Delay(None, reason=reason, channel=link.channel)


def on_axis(excerpt: Excerpt, name: str) -> Samples:
    """A channel's samples, with ``time_ns`` counted along the excerpt's own time axis."""
    placed = np.isfinite(excerpt.seconds[name])
    time_ns = np.rint(excerpt.seconds[name][placed] * SECOND).astype(np.int64)
    return excerpt.samples[name][placed].with_times(time_ns)


@dataclass(frozen=True, eq=False)
class _Sent:
    """A command in seconds. ``starts_s`` are where the excerpt resumes after a part is left out."""

    command: HeldCommand
    starts_s: Floats

    @cached_property
    def times(self) -> Floats:
        return self.command.time_ns / SECOND

    @cached_property
    def period(self) -> float:
        usual = float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0
        return usual if usual <= _SLOWEST_STREAM_S else 0.0

    def integral(self, at: Floats) -> Floats:
        """(M, K) the area under the held values, from the first message to each time."""
        knots = np.r_[self.times, max(at[-1], self.times[-1]) + 1]
        areas = np.cumsum(self.command.values * np.diff(knots)[:, None], axis=0)
        return np.column_stack([np.interp(at, knots, np.r_[0, area]) for area in areas.T])

    def on_grid(self, grid: Floats) -> Floats:
        """(M, K) the mean of the held values around each time; NaN where they are unknown."""
        edges = np.r_[grid - GRID_S / 2, grid[-1] + GRID_S / 2]
        values = np.diff(self.integral(edges), axis=0) / GRID_S
        for start_s, end_s in self._unknown():
            values[slice(*np.searchsorted(grid, [start_s, end_s + GRID_S]))] = np.nan
        return values

    def _unknown(self) -> list[tuple[float, float]]:
        """Before its first message, where the excerpt is cut, and where messages may be lost."""
        times = np.r_[-np.inf, self.times, np.inf]
        rows = np.searchsorted(times, self.starts_s[1:]) - 1
        spans = [(times[row], times[row + 1]) for row in (0, *rows)]
        changes = np.linalg.norm(np.diff(self.command.values, axis=0), axis=1)
        if self.command.meaning == "place" and self.period and changes.any():
            silent = np.diff(self.times) > _SILENT_PERIODS * self.period
            leaps = changes > _LEAP * np.median(changes[changes > 0])
            spans += [(times[row + 1], times[row + 2]) for row in np.flatnonzero(silent & leaps)]
        return spans


def _counterparts(
    command: HeldCommand, link: CommandLink, measured: Samples
) -> list[tuple[dict[int, str], tuple[int, int]]]:
    """The ways in which measured columns may mirror the command's, the most direct first.

    Each gives the measured column for each column of the command, and how often the command and
    the measurement are differentiated to make them proportional.
    """
    own = dict(enumerate(command.columns))
    items = [link.joints.get(item, item) for item in command.items]
    same = {i: f"{name.partition('.')[0]}.{items[i]}" for i, name in own.items()}
    positions = {
        i: f"position.{items[i]}"
        for i, name in own.items()
        if link.joints or name.startswith("linear.")
    }
    ways = {
        "place": [(same, (1, 1))],
        "speed": [(positions, (0, 1))],
        "load": [(same, (1, 1)), (positions, (1, 3))],  # An effort accelerates its joint.
    }
    present = [
        ({i: name for i, name in columns.items() if name in measured.columns}, orders)
        for columns, orders in ways[command.meaning]
    ]
    return [(columns, orders) for columns, orders in present if columns]


def _by_column(
    sent: _Sent,
    measured: Samples,
    columns: dict[int, str],
    orders: tuple[int, int],
    may_invert: bool,
    are_joints: bool,
) -> Lag | None:
    """The delay where each column of the command has a measured column that mirrors it."""
    response = _series(measured, list(columns.values()))
    if response is None or response.values.shape[1] < len(columns):
        return None
    if lag := _after_jumps(sent, response):
        return lag
    grid = np.arange(response.times[0], response.times[-1], GRID_S)
    goals = sent.on_grid(grid)[:, list(columns)]
    values = response.curve(GRID_S).at(grid)
    least = _JOINTS_EXPLAINED if are_joints else _AXES_EXPLAINED
    for least_blur_s in _BLURS_S:
        blur_s = max(least_blur_s, 0.6 * sent.period, 0.6 * response.period)
        source = derivative(goals, orders[0], blur_s)
        source[np.abs(source) < 1e-6] = 0  # What rounding leaves of a constant.
        shift = best_shift(source, derivative(values, orders[1], blur_s), may_invert)
        if shift and shift.explained >= least and shift.sigma <= _MOST_SIGMA_S:
            return Lag(shift.seconds, shift.sigma)
    return None


def _as_a_whole(sent: _Sent, measured: Samples, groups: tuple[str, ...]) -> Lag | None:
    """The delay where the measurement is only some smooth function of the command.

    That is so of the joints under a pose command, and of a pose or a wrench in another frame.
    """
    response = _series(measured, [c for c in measured.columns if c.partition(".")[0] in groups])
    if response is None:
        return None
    if lag := _after_jumps(sent, response):
        return lag
    grid = np.arange(response.times[0], response.times[-1], GRID_S)
    goals = sent.on_grid(grid)
    if sent.command.meaning == "speed":
        goals = np.where(np.isnan(goals), np.nan, sent.integral(grid))
    blur_s = max(GRID_S, 0.6 * sent.period)
    source = components(grid, derivative(goals, 0, blur_s))
    effect = components(response.times, response.values)
    if source is None or effect is None:
        return None
    law = same_motion(source, effect, blur_s)
    return solve_law(law, GRID_S, most_scatter=_MOST_SIGMA_S)


def _after_jumps(sent: _Sent, response: Series) -> Lag | None:
    if sent.command.meaning == "speed":
        return None
    return step_delay(sent.times, sent.command.values, response)


def _series(measured: Samples, columns: list[str]) -> Series | None:
    """Some measured columns in their own units, or None if they have too few samples."""
    chosen = [measured.columns.index(name) for name in columns]
    times, values = usable(measured.time_ns / SECOND, measured.values[:, chosen])
    if len(times) < _FEWEST_SAMPLES or times[-1] - times[0] < _FEWEST_SAMPLES * GRID_S:
        return None
    if values.shape[1] == len(columns):
        values = without_sign_flips(values, tuple(columns))
    return Series(times, values)
