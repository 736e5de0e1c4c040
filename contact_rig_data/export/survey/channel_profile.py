"""Measures what one channel of a bag is like, in one pass and in bounded memory.

The profiles of all the bags decide the dataset's layout. A bag's own profiles are also needed to
make its frames, since they hold its gaps.
"""

from dataclasses import dataclass, field

import numpy as np

from contact_rig import angles
from contact_rig.errors import ChannelError
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Rig
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.export.pictures import pixels_of
from contact_rig_data.export.state_action.gripper_goals import GRIPPER_PLAY
from contact_rig_data.export.state_action.state import is_finger_column, tells_position
from contact_rig_data.export.survey.gap_rules import GapRules
from contact_rig_data.export.survey.samples import column_sets
from contact_rig_sync.validity.channel_gaps import ChannelGaps
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE

# A binary gripper has this many different positions. One more shows that it is continuous.
BINARY_LEVELS = 2
# The most intervals that are kept for their median. It bounds the memory; chosen by judgement.
_MOST_INTERVALS = 2048
# Beyond that, one in this many is kept. An odd stride cannot fall into step with pairs of samples.
_THINNING_STRIDE = 3
# A position that stays within this, in radians or metres, has only given way or shown noise.
_ARM_PLAY = 0.02
# Fewer joints than this may be a turntable or wheels, whose angles grow without limit.
_LEAST_ARM_JOINTS = 3


@dataclass
class ChannelProfile:
    """One channel of one bag.

    Attributes:
        columns: The columns that ever hold a value, in the bag's order.
        period_ns: The usual time between samples; 0 with fewer than two.
        gap_rules: Where the messages have a value, under ``WHOLE_MESSAGE``; and for a channel of
            joints, where each column has. Empty if the channel has no samples.
        saturation: The declared limit of each column that has one.
        delay_range_ns: The least and the most time from a sample to its receipt; empty if the
            channel has no samples.
        grid: The rows and the columns of a pad's taxels.
        levels: The different positions of a gripper or its command, up to three.
        moving: The columns of a robot's positions that changed by more than play or noise would.
        angle_unit: For an arm, ``radians``, or ``finer`` for degrees or counts. Empty if in doubt.
        image_shape: The shape of its first good image, decoded; empty if it has none.
        image_dtype: numpy's name for the type of that image's pixels.
        lost_colour: Whether that image was in colour until it was compressed to grey.
    """

    columns: tuple[str, ...] = ()
    period_ns: int = 0
    gap_rules: dict[str, GapRules] = field(default_factory=dict)
    saturation: dict[str, float] = field(default_factory=dict)
    delay_range_ns: tuple[int, ...] = ()
    grid: tuple[int, ...] = ()
    levels: tuple[float, ...] = ()
    moving: tuple[str, ...] = ()
    angle_unit: str = ""
    image_shape: tuple[int, ...] = ()
    image_dtype: str = ""
    lost_colour: bool = False

    @property
    def rate_hz(self) -> float | None:
        """The rate that ``period_ns`` gives; None with fewer than two samples."""
        return SECOND / self.period_ns if self.period_ns else None


class ChannelProfiler:
    """Makes the profile of the channel ``name``. Push all of its blocks, and then finish."""

    def __init__(self, name: str, rig: Rig) -> None:
        self._name = name
        self._channel = rig.channels[name]
        measured = rig.owner_of(name) if self._channel.spec.is_command else name
        self._is_gripper = measured is not None and rig.channels[measured].spec.subject == "gripper"
        self._profile = ChannelProfile()
        self._all_columns: tuple[str, ...] = ()
        self._filled_columns: set[str] = set()
        # The lowest and the highest value of each column that is a position or an orientation.
        self._ranges: dict[str, tuple[float, float]] = {}
        self._intervals = _IntervalSampler()
        self._gaps = ChannelGaps(self._channel, rig)

    def push(self, rows: Samples, good: Samples, messages: Samples) -> None:
        """Add a block that is not empty.

        Args:
            rows: The block as a ``RowMaker`` gives it.
            good: The same with its bad samples masked, which leaves a gap in a joint's timeline.
            messages: What the rows were made from. The gaps of audio lie between its messages.

        Raises:
            ChannelError: Its images do not suit the channel's kind.
        """
        profile = self._profile
        delays_ns = rows.receive_ns - rows.time_ns
        extremes_ns = (*profile.delay_range_ns, int(delays_ns.min()), int(delays_ns.max()))
        profile.delay_range_ns = (min(extremes_ns), max(extremes_ns))
        profile.grid = rows.grid or profile.grid

        self._intervals.add(rows.time_ns)
        self._gaps.push(messages if self._channel.spec.is_sound else good)

        self._all_columns = rows.columns
        for has_value, columns in column_sets(rows.values):
            if has_value.any():
                self._filled_columns.update(rows.columns[index] for index in columns.tolist())
        if tells_position(self._channel.spec):
            self._widen_ranges(good)
        if self._is_gripper and len(profile.levels) <= BINARY_LEVELS:
            levels = np.unique(np.append(good.field("position"), profile.levels))
            profile.levels = tuple(levels[~np.isnan(levels)][: BINARY_LEVELS + 1].tolist())
        if not profile.image_shape:
            self._describe_first_image(good)

    def finish(self) -> ChannelProfile:
        """Return the profile, after the last block.

        Raises:
            ChannelError: The rig file's ``saturation`` does not fit the channel's columns.
        """
        profile = self._profile
        profile.columns = tuple(name for name in self._all_columns if name in self._filled_columns)
        profile.moving = tuple(name for name in profile.columns if self._has_moved(name))
        profile.angle_unit = self._angle_unit()

        coverages = self._gaps.finish()
        # Most columns share one coverage, and so can share its rules.
        rules = {coverage: GapRules(coverage) for coverage in set(coverages.values())}
        profile.gap_rules = {name: rules[coverage] for name, coverage in coverages.items()}

        profile.period_ns = self._intervals.median_ns()
        whole = coverages.get(WHOLE_MESSAGE)
        if whole and whole.rhythm.in_bursts and not self._channel.spec.is_sound:
            # The median is then the tiny interval within a burst.
            profile.period_ns = round(whole.rhythm.period_ns)
        profile.saturation = self._saturation()
        return profile

    def _widen_ranges(self, rows: Samples) -> None:
        lows = np.fmin.reduce(rows.values).tolist()
        highs = np.fmax.reduce(rows.values).tolist()
        for name, low, high in zip(rows.columns, lows, highs, strict=True):
            has_value = low <= high  # Both are NaN otherwise.
            if has_value and name.startswith(("position.", "orientation.")):
                earlier_low, earlier_high = self._ranges.get(name, (low, high))
                self._ranges[name] = (min(low, earlier_low), max(high, earlier_high))

    def _describe_first_image(self, rows: Samples) -> None:
        """Note the shape and the type of the block's first image that can be decoded, if any."""
        for picture in filter(None, rows.payloads):
            try:
                pixels = pixels_of(picture, is_depth=self._channel.spec.quantity == "depth")
            except MalformedError:
                continue
            except ChannelError as error:
                subject = f"Channel '{self._name}' ({self._channel.topic})"
                raise ChannelError(f"{subject}: {error}") from None
            self._profile.image_shape = pixels.shape
            self._profile.image_dtype = pixels.dtype.name
            self._profile.lost_colour = picture.lost_colour()
            return

    def _has_moved(self, column: str) -> bool:
        low, high = self._ranges.get(column, (0.0, 0.0))
        is_finger = self._is_gripper or is_finger_column(column)
        return high - low > (GRIPPER_PLAY if is_finger else _ARM_PLAY)

    def _angle_unit(self) -> str:
        """Tell the unit of an arm's angles from their size.

        In radians, a joint without stops may go on for several turns, but not most of an arm's.
        """
        columns = list(self._ranges)
        angle_indices = angles.angle_columns(columns, self._channel.spec)
        largest = np.array([max(map(abs, self._ranges[columns[index]])) for index in angle_indices])
        if len(largest) < _LEAST_ARM_JOINTS or not largest.any():
            return ""
        full_turn = angles.RADIANS
        if largest.max() <= full_turn:
            return "radians"
        return "finer" if np.median(largest) > 2 * full_turn else ""

    def _saturation(self) -> dict[str, float]:
        """Return the limit of each column. The rig file gives one for all, or one for each."""
        declared = self._channel.saturation or ()
        columns = self._all_columns
        if columns and len(declared) not in (0, 1, len(columns)):
            raise ChannelError(
                f"Channel '{self._name}': 'saturation' has {len(declared)} values, for "
                f"{len(columns)} columns."
            )
        limits = np.resize(np.abs(declared), len(columns)).tolist()
        return {name: limit for name, limit in zip(columns, limits, strict=True) if limit}


class _IntervalSampler:
    """Keeps an even selection of the intervals between a channel's samples."""

    def __init__(self) -> None:
        self._kept_ns: Times = np.empty(0, np.int64)
        self._last_sample_ns: Times = np.empty(
            0, np.int64
        )  # It has one time after the first block.
        self._stride = 1
        self._interval_count = 0

    def add(self, time_ns: Times) -> None:
        """Add the (N,) times of the next block, which is not empty."""
        intervals_ns = np.diff(np.sort(np.concatenate([self._last_sample_ns, time_ns])))
        self._last_sample_ns = time_ns[[time_ns.argmax()]]
        first_kept = -self._interval_count % self._stride
        self._kept_ns = np.concatenate([self._kept_ns, intervals_ns[first_kept :: self._stride]])
        self._interval_count += len(intervals_ns)
        while len(self._kept_ns) > _MOST_INTERVALS:
            self._kept_ns = self._kept_ns[::_THINNING_STRIDE]
            self._stride *= _THINNING_STRIDE

    def median_ns(self) -> int:
        """Return the lower median of the intervals, or 0 if there are none."""
        if not len(self._kept_ns):
            return 0
        return int(np.sort(self._kept_ns)[(len(self._kept_ns) - 1) // 2])
