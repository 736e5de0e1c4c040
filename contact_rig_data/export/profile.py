"""What one channel of a bag is like, measured in one pass and in bounded memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Rig
from contact_rig.samples import Samples, Times
from contact_rig_data.export.intake import timelines
from contact_rig_data.export.pictures import pixels_of

WHOLE = ""
"""In place of a column's name: the channel's messages, whatever they hold."""

_KEPT = 2048


class Pace(NamedTuple):
    """The median time between samples, and the one that seven in eight do not exceed."""

    usual_ns: int = 0
    long_ns: int = 0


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

    def pace(self) -> Pace:
        ordered, last = np.sort(self._kept), len(self._kept) - 1
        return Pace(int(ordered[last // 2]), int(ordered[last * 7 // 8])) if last >= 0 else Pace()


@dataclass
class Profile:
    """One channel of one bag.

    Attributes:
        columns: Those that ever hold a value, in the bag's order.
        limits: The declared saturation of each column that has one.
        delays_ns: The least and the most time from a sample to its receipt.
        levels: The distinct positions of a gripper or its command, up to three.
        shape: Of an image as it is exported, with ``dtype``; empty if none could be decoded.
    """

    columns: tuple[str, ...] = ()
    paces: dict[str, Pace] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    delays_ns: tuple[int, ...] = ()
    grid: tuple[int, ...] = ()
    levels: tuple[float, ...] = ()
    shape: tuple[int, ...] = ()
    dtype: str = ""
    lost_colour: bool = False


class Profiler:
    """Takes the rows that an ``Intake`` gives."""

    def __init__(self, name: str, rig: Rig) -> None:
        self._name, self._channel = name, rig.channels[name]
        self._is_gripper = name in rig.of_kind("gripper") or (
            self._channel.kind == "joint_command" and self._channel.of in rig.of_kind("gripper")
        )
        self._profile = Profile()
        self._columns: tuple[str, ...] = ()
        self._known: set[str] = set()
        self._intervals: dict[str, _Intervals] = {}

    def push(self, rows: Samples) -> None:
        """Add a block that is not empty."""
        profile, delays = self._profile, rows.receive_ns - rows.time_ns
        ends = (*profile.delays_ns, int(delays.min()), int(delays.max()))
        profile.delays_ns, profile.grid = (min(ends), max(ends)), rows.grid or profile.grid
        self._columns = rows.columns
        self._intervals.setdefault(WHOLE, _Intervals()).add(rows.time_ns)
        for known, columns in timelines(rows.values):
            names = [rows.columns[i] for i in columns.tolist()] if known.any() else []
            self._known.update(names)
            for name in names if self._channel.spec.per_joint else ():
                self._intervals.setdefault(name, _Intervals()).add(rows.time_ns[known])
        if self._is_gripper and len(profile.levels) < 3:
            found = np.unique(np.append(rows.field("position"), profile.levels))
            profile.levels = tuple(found[~np.isnan(found)][:3].tolist())
        for picture in rows.payloads:
            if profile.shape:
                break
            self._look(picture)

    def finish(self) -> Profile:
        profile, limits = self._profile, self._channel.saturation or ()
        profile.columns = tuple(name for name in self._columns if name in self._known)
        profile.paces = {name: each.pace() for name, each in self._intervals.items()}
        if self._columns and len(limits) not in (0, 1, len(self._columns)):
            raise ChannelError(
                f"Channel '{self._name}': 'saturation' has {len(limits)} values, for "
                f"{len(self._columns)} columns."
            )
        each = np.resize(np.abs(limits), len(self._columns)).tolist()
        profile.limits = {name: x for name, x in zip(self._columns, each, strict=True) if x}
        return profile

    def _look(self, picture: Picture) -> None:
        try:
            pixels = pixels_of(picture, self._channel.kind == "depth")
        except MalformedError:
            return
        except ChannelError as error:
            raise ChannelError(f"Channel '{self._name}' ({self._channel.topic}): {error}") from None
        self._profile.shape, self._profile.dtype = pixels.shape, pixels.dtype.name
        self._profile.lost_colour = picture.lost_colour()
