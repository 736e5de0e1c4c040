"""What one channel of a bag is like, measured in one pass and in bounded memory."""

from dataclasses import dataclass, field

import numpy as np

from contact_rig import angles
from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Rig
from contact_rig.samples import Samples, Times
from contact_rig_data.export.intake import timelines
from contact_rig_data.export.pictures import pixels_of
from contact_rig_data.export.resample import Rules
from contact_rig_data.export.state import sounds_like_gripper, tells_position
from contact_rig_sync.validity.channel_gaps import ChannelGaps
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE

_KEPT = 2048
# A position that stays within this, in radians or metres, has only given way or shown noise.
_ARM_PLAY = 0.02
_GRIPPER_PLAY = 0.001
# Fewer joints than this may be a turntable or wheels, whose angles grow without limit.
_LEAST_JOINTS = 3


class _Intervals:
    """An even selection of a timeline's intervals."""

    def __init__(self) -> None:
        self._kept: Times = np.empty(0, np.int64)
        self._last: Times = np.empty(0, np.int64)
        self._stride, self._seen = 1, 0

    def add(self, times: Times) -> None:
        steps = np.diff(np.sort(np.concatenate([self._last, times])))
        self._last = times[[times.argmax()]]
        self._kept = np.concatenate([self._kept, steps[-self._seen % self._stride :: self._stride]])
        self._seen += len(steps)
        while len(self._kept) > _KEPT:  # An odd stride cannot fall into step with pairs of samples.
            self._kept, self._stride = self._kept[::3], 3 * self._stride

    def median_ns(self) -> int:
        return int(np.sort(self._kept)[(len(self._kept) - 1) // 2]) if len(self._kept) else 0


@dataclass
class Profile:
    """One channel of one bag.

    Attributes:
        columns: Those that ever hold a value, in the bag's order.
        period_ns: The usual time between samples; 0 with fewer than two.
        rules: Where the messages have a value, under ``WHOLE``, and where each joint has.
        limits: The declared saturation of each column that has one.
        delays_ns: The least and the most time from a sample to its receipt.
        levels: The distinct positions of a gripper or its command, up to three.
        moving: The columns of a robot's positions that changed by more than play or noise would.
        angle_unit: Of an arm: ``radians``, or ``finer`` for degrees or counts. Empty if in doubt.
        shape: Of an image as it is exported, with ``dtype``; empty if none could be decoded.
    """

    columns: tuple[str, ...] = ()
    period_ns: int = 0
    rules: dict[str, Rules] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    delays_ns: tuple[int, ...] = ()
    grid: tuple[int, ...] = ()
    levels: tuple[float, ...] = ()
    moving: tuple[str, ...] = ()
    angle_unit: str = ""
    shape: tuple[int, ...] = ()
    dtype: str = ""
    lost_colour: bool = False


class Profiler:
    """Takes the rows that an ``Intake`` gives."""

    def __init__(self, name: str, rig: Rig) -> None:
        self._name, self._channel = name, rig.channels[name]
        driven = rig.owner_of(name) if self._channel.spec.is_command else name
        self._is_gripper = driven is not None and rig.channels[driven].spec.subject == "gripper"
        self._ranges: dict[str, tuple[float, float]] = {}
        self._profile = Profile()
        self._columns: tuple[str, ...] = ()
        self._known: set[str] = set()
        self._intervals = _Intervals()
        self._gaps = ChannelGaps(self._channel, rig)

    def push(self, rows: Samples, good: Samples, messages: Samples) -> None:
        """Add a block that is not empty.

        ``good`` is the same with its bad samples masked, which leaves a gap in a joint's timeline.
        ``messages`` is what its rows were made from.
        """
        profile, delays = self._profile, rows.receive_ns - rows.time_ns
        ends = (*profile.delays_ns, int(delays.min()), int(delays.max()))
        profile.delays_ns, profile.grid = (min(ends), max(ends)), rows.grid or profile.grid
        self._columns = rows.columns
        self._intervals.add(rows.time_ns)
        self._gaps.push(messages if self._channel.spec.is_sound else good)
        for known, columns in timelines(rows.values):
            names = [rows.columns[i] for i in columns.tolist()] if known.any() else []
            self._known.update(names)
        if tells_position(self._channel.spec):
            self._widen_ranges(good)
        if self._is_gripper and len(profile.levels) < 3:
            found = np.unique(np.append(good.field("position"), profile.levels))
            profile.levels = tuple(found[~np.isnan(found)][:3].tolist())
        for picture in filter(None, good.payloads):
            if profile.shape:
                break
            self._look(picture)

    def finish(self) -> Profile:
        profile, limits = self._profile, self._channel.saturation or ()
        profile.columns = tuple(name for name in self._columns if name in self._known)
        profile.moving = tuple(name for name in profile.columns if self._has_moved(name))
        profile.angle_unit = self._angle_unit()
        coverages = self._gaps.finish()
        rules = {coverage: Rules(coverage) for coverage in set(coverages.values())}
        profile.rules = {name: rules[coverage] for name, coverage in coverages.items()}
        profile.period_ns = self._intervals.median_ns()
        whole = coverages.get(WHOLE_MESSAGE)
        if whole and whole.rhythm.in_bursts and not self._channel.spec.is_sound:
            profile.period_ns = round(whole.rhythm.period_ns)
        if self._columns and len(limits) not in (0, 1, len(self._columns)):
            raise ChannelError(
                f"Channel '{self._name}': 'saturation' has {len(limits)} values, for "
                f"{len(self._columns)} columns."
            )
        each = np.resize(np.abs(limits), len(self._columns)).tolist()
        profile.limits = {name: x for name, x in zip(self._columns, each, strict=True) if x}
        return profile

    def _widen_ranges(self, rows: Samples) -> None:
        lows = np.fmin.reduce(rows.values).tolist()
        highs = np.fmax.reduce(rows.values).tolist()
        for name, low, high in zip(rows.columns, lows, highs, strict=True):
            if name.startswith(("position.", "orientation.")) and low <= high:
                known = self._ranges.get(name, (low, high))
                self._ranges[name] = (min(low, known[0]), max(high, known[1]))

    def _angle_unit(self) -> str:
        """In radians a joint that never stops may go on for turns, but not most of an arm's."""
        columns = list(self._ranges)
        chosen = angles.angle_columns(columns, self._channel.spec)
        largest = np.array([max(map(abs, self._ranges[columns[i]])) for i in chosen])
        if len(largest) < _LEAST_JOINTS or not largest.any():
            return ""
        if largest.max() <= angles.RADIANS:
            return "radians"
        return "finer" if np.median(largest) > 2 * angles.RADIANS else ""

    def _has_moved(self, column: str) -> bool:
        low, high = self._ranges.get(column, (0.0, 0.0))
        is_finger = self._is_gripper or sounds_like_gripper(column)
        return high - low > (_GRIPPER_PLAY if is_finger else _ARM_PLAY)

    def _look(self, picture: Picture) -> None:
        try:
            pixels = pixels_of(picture, self._channel.spec.quantity == "depth")
        except MalformedError:
            return
        except ChannelError as error:
            raise ChannelError(f"Channel '{self._name}' ({self._channel.topic}): {error}") from None
        self._profile.shape, self._profile.dtype = pixels.shape, pixels.dtype.name
        self._profile.lost_colour = picture.lost_colour()
