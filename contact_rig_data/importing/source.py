"""A source: one file that is to become one channel, with the options that say how to read it.

On the command line a source is ``NAME KIND FILE [OPTION=VALUE...]``. To add an option, give
``Source`` a field and ``_OPTIONS`` an entry of the same name.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from contact_rig.errors import ConfigError, choices
from contact_rig.rig import kinds
from contact_rig.rig.kind_spec import KindSpec
from contact_rig.rig.kinds import kinds_where
from contact_rig_data.importing.units import KNOWN_UNITS, SCALES, TIME_UNITS_NS, standard_spelling

# The kinds of channel that can be imported: from a CSV log, from a video, and from either.
LOG_KINDS = kinds_where(lambda spec: spec.imported_from == "log")
VIDEO_KINDS = kinds_where(lambda spec: spec.imported_from == "video")
KINDS = (*LOG_KINDS, *VIDEO_KINDS)

# A rate outside this range is taken for a typing error. Chosen by judgement.
_RATE_RANGE_HZ = (0.001, 1e6)
# ``start=`` may move a channel about as far as a ROS stamp reaches, in either direction.
_START_RANGE_S = (-2e9, 2e9)

_NAMED_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " "}


@dataclass(frozen=True)
class Source:
    """One file that is to become one channel. An option that is None is found from the file.

    Attributes:
        name: The channel's name.
        kind: One of ``KINDS``.
        file: The CSV log or the video.
        rate: The declared rate in Hz. It gives the times of a log without a time column, and
            replaces the times of a video.
        start: Seconds that are added to the channel's times.
        hand: The hand that the sensor is on, or empty.
        time: The name or number of the time column, or ``"none"`` if ``rate`` gives the times.
        unit: The unit of the times: ``s``, ``ms``, ``us`` or ``ns``.
        columns: The value columns, as names, numbers from 1 and ranges, such as ``Fx,Fy,5:7``.
        velocity: The columns of the joints' velocities, in the same form.
        effort: The columns of the joints' efforts, in the same form.
        of: The channel that a command drives, or that an external torque belongs to.
        grid: The numbers of rows and columns of taxels.
        shear: ``interleaved`` or ``planar`` if each taxel has three values.
        separator: The character between cells. A space stands for any run of white space.
        decimal: The decimal mark: ``point`` or ``comma``.
        header: The line, from 1, that holds the columns' names, or 0 if there is none.
        units: The units of the value columns that state none, in their standard spelling.
    """

    name: str
    kind: str
    file: Path
    rate: float | None = None
    start: float = 0.0
    hand: str = ""
    time: str | None = None
    unit: str | None = None
    columns: str | None = None
    velocity: str | None = None
    effort: str | None = None
    of: str | None = None
    grid: tuple[int, int] | None = None
    shear: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    units: tuple[str, ...] = ()

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return kinds.KINDS[self.kind]


@dataclass(frozen=True)
class SourceMessages:
    """What a source holds, before it has a place on the session's timeline.

    The messages are made only later, because their stamps depend on the other sources' times.

    Attributes:
        msgtype: The ROS type of its messages.
        first_ns: Its earliest time, as the file gives it.
        last_ns: Its latest time, as the file gives it.
        serialise: Takes the nanoseconds to add to every time, and yields each message's stamp
            and bytes in the order in which they are to be recorded.
    """

    msgtype: str
    first_ns: int
    last_ns: int
    serialise: Callable[[int], Iterator[tuple[int, bytes]]]


def parse_source(words: Sequence[str]) -> Source:
    """Read a source from the words ``NAME KIND FILE [OPTION=VALUE...]``. The file is not opened.

    Raises:
        ConfigError: A word is missing, the kind cannot be imported, or an option is not valid.
    """
    if len(words) < 3:
        raise ConfigError(f"'{' '.join(words)}' is no channel. Give NAME KIND FILE, then options.")
    name, kind, file, *option_words = words
    if kind not in KINDS:
        raise ConfigError(f"Channel '{name}': '{kind}' cannot be imported. {choices(kind, KINDS)}")

    options: dict[str, Any] = {}
    for word in option_words:
        try:
            _add_option(options, kind, word)
        except ValueError as error:
            raise ConfigError(f"Channel '{name}': '{word}' is not valid. {error}") from error
    return Source(name, kind, Path(file), **options)


def _add_option(options: dict[str, Any], kind: str, word: str) -> None:
    """Parse one ``OPTION=VALUE`` into ``options``, or raise ``ValueError`` with the cure."""
    key, _, text = word.partition("=")
    valid_keys = [name for name, option in _OPTIONS.items() if kind in option.kinds]
    if key not in valid_keys:
        raise ValueError(f"A {kind} channel has no such option. {choices(key, valid_keys)}")
    if key in options or not text:
        raise ValueError(f"Give it once, as {key}=VALUE.")
    options[key] = _OPTIONS[key].parse(text)


def _parse_number(limits: tuple[float, float], text: str) -> float:
    """Read a plain decimal number. ``float`` alone would also take ``1_0``, ``inf`` and such."""
    low, high = limits
    is_plain = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e\d+)?", text)
    value = float(text) if is_plain else math.nan
    if not low <= value <= high:
        raise ValueError(f"Give a number from {low:g} to {high:g}, with a decimal point.")
    return value


def _parse_choice(valid: Collection[str], text: str) -> str:
    if text not in valid:
        raise ValueError(choices(text, valid))
    return text


def _parse_time_unit(text: str) -> str:
    """Read ``unit=``, which is easily confused with ``units=``."""
    if standard_spelling(text) in KNOWN_UNITS - SCALES["time"].keys():
        raise ValueError(f"That is the unit of the times. For the values, give units={text}.")
    return _parse_choice(TIME_UNITS_NS, text)


def _parse_value_units(text: str) -> tuple[str, ...]:
    """Read ``units=``, which is easily confused with ``unit=``. Repeats are dropped."""
    units = [standard_spelling(unit) for unit in text.split(",")]
    for unit in units:
        if unit in SCALES["time"]:
            raise ValueError(f"Those are the units of the values. For the times, give unit={unit}.")
        if unit not in KNOWN_UNITS:
            raise ValueError(
                "Give units such as deg, mm, g or lbf,lbf-in. See docs/guides/import.md."
            )
    return tuple(dict.fromkeys(units))


def _parse_grid(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d*)[xX]([1-9]\d*)", text)
    if not match:
        raise ValueError("Give rows and columns, such as grid=4x4.")
    return int(match[1]), int(match[2])


def _parse_separator(text: str) -> str:
    if len(text) == 1:
        return text
    return _NAMED_SEPARATORS[_parse_choice(_NAMED_SEPARATORS, text)]


def _parse_header_line(text: str) -> int:
    if text == "none":
        return 0
    if not re.fullmatch(r"[1-9]\d*", text):
        raise ValueError("Give the number of the line with the column names, or none.")
    return int(text)


class _SourceOption(NamedTuple):
    """One ``OPTION=VALUE``.

    Attributes:
        parse: Reads the value's text, or raises ``ValueError`` with the cure.
        kinds: The kinds of channel that have the option.
    """

    parse: Callable[[str], Any]
    kinds: tuple[str, ...]


_KINDS_WITH_UNITS = kinds_where(lambda spec: spec.imported_from == "log" and spec.groups)
_JOINT_KINDS = kinds_where(lambda spec: spec.quantity == "joints")
_SHEAR_KINDS = kinds_where(lambda spec: "shear_x" in spec.groups)

_OPTIONS = {
    "rate": _SourceOption(partial(_parse_number, _RATE_RANGE_HZ), KINDS),
    "start": _SourceOption(partial(_parse_number, _START_RANGE_S), KINDS),
    "hand": _SourceOption(str, KINDS),
    "time": _SourceOption(str, LOG_KINDS),
    "unit": _SourceOption(_parse_time_unit, LOG_KINDS),
    "units": _SourceOption(_parse_value_units, _KINDS_WITH_UNITS),
    "columns": _SourceOption(str, LOG_KINDS),
    "velocity": _SourceOption(str, _JOINT_KINDS),
    "effort": _SourceOption(str, _JOINT_KINDS),
    "of": _SourceOption(str, kinds_where(lambda spec: spec.takes_key("of"))),
    "grid": _SourceOption(_parse_grid, kinds_where(lambda spec: spec.takes_key("grid"))),
    "shear": _SourceOption(partial(_parse_choice, ("interleaved", "planar")), _SHEAR_KINDS),
    "separator": _SourceOption(_parse_separator, LOG_KINDS),
    "decimal": _SourceOption(partial(_parse_choice, ("point", "comma")), LOG_KINDS),
    "header": _SourceOption(_parse_header_line, LOG_KINDS),
}
