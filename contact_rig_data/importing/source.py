"""One file that is to become one channel, and its form on the command line."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError, choices
from contact_rig.rig import kinds
from contact_rig.rig.kind_spec import KindSpec
from contact_rig.rig.kinds import kinds_where
from contact_rig_data.importing.units import KNOWN_UNITS, SCALES, unit_of

LOG_KINDS = kinds_where(lambda spec: spec.imported_from == "log")
VIDEO_KINDS = kinds_where(lambda spec: spec.imported_from == "video")
KINDS = (*LOG_KINDS, *VIDEO_KINDS)
TIME_UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " "}


@dataclass(frozen=True)
class Source:
    """The options are described in docs/import.md. ``header`` is a line number, or 0 for none."""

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


def _number(low: float, high: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        value = float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e\d+)?", text) else math.nan
        if not low <= value <= high:
            raise ValueError(f"Give a number from {low:g} to {high:g}, with a decimal point.")
        return value

    return read


def _one_of(valid: Collection[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in valid:
            raise ValueError(choices(text, valid))
        return text

    return read


def _time_unit(text: str) -> str:
    if unit_of(text) in KNOWN_UNITS - SCALES["time"].keys():
        raise ValueError(f"That is the unit of the times. For the values, give units={text}.")
    return _one_of(TIME_UNITS)(text)


def _value_units(text: str) -> tuple[str, ...]:
    units = tuple(dict.fromkeys(map(unit_of, text.split(","))))
    for unit in units:
        if unit in SCALES["time"]:
            raise ValueError(f"Those are the units of the values. For the times, give unit={unit}.")
        if unit not in KNOWN_UNITS:
            raise ValueError("Give units such as deg, mm, g or lbf,lbf-in. See docs/import.md.")
    return units


def _grid(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d*)[xX]([1-9]\d*)", text)
    if not match:
        raise ValueError("Give rows and columns, such as grid=4x4.")
    return int(match[1]), int(match[2])


def _separator(text: str) -> str:
    return text if len(text) == 1 else _SEPARATORS[_one_of(_SEPARATORS)(text)]


def _header(text: str) -> int:
    if not re.fullmatch(r"none|[1-9]\d*", text):
        raise ValueError("Give the number of the line with the column names, or none.")
    return 0 if text == "none" else int(text)


# Each option's reader, and the kinds that it applies to.
_OPTIONS: dict[str, tuple[Callable[[str], Any], tuple[str, ...]]] = {
    "rate": (_number(0.001, 1e6), KINDS),
    "start": (_number(-2e9, 2e9), KINDS),
    "hand": (str, KINDS),
    "time": (str, LOG_KINDS),
    "unit": (_time_unit, LOG_KINDS),
    "units": (_value_units, kinds_where(lambda spec: spec.imported_from == "log" and spec.groups)),
    "columns": (str, LOG_KINDS),
    "velocity": (str, kinds_where(lambda spec: spec.quantity == "joints")),
    "effort": (str, kinds_where(lambda spec: spec.quantity == "joints")),
    "of": (str, kinds_where(lambda spec: spec.takes_key("of"))),
    "grid": (_grid, kinds_where(lambda spec: spec.takes_key("grid"))),
    "shear": (
        _one_of(("interleaved", "planar")),
        kinds_where(lambda spec: "shear_x" in spec.groups),
    ),
    "separator": (_separator, LOG_KINDS),
    "decimal": (_one_of(("point", "comma")), LOG_KINDS),
    "header": (_header, LOG_KINDS),
}


def parse_source(words: Sequence[str]) -> Source:
    """The source in ``NAME KIND FILE [OPTION=VALUE...]``."""
    if len(words) < 3:
        raise ConfigError(f"'{' '.join(words)}' is no channel. Give NAME KIND FILE, then options.")
    name, kind, file, *rest = words
    if kind not in KINDS:
        raise ConfigError(f"Channel '{name}': '{kind}' cannot be imported. {choices(kind, KINDS)}")
    options: dict[str, Any] = {}
    for word in rest:
        try:
            _add_option(options, kind, word)
        except ValueError as error:
            raise ConfigError(f"Channel '{name}': '{word}' is not valid. {error}") from error
    return Source(name, kind, Path(file), **options)


def _add_option(options: dict[str, Any], kind: str, word: str) -> None:
    key, _, text = word.partition("=")
    valid = [option for option, (_, takers) in _OPTIONS.items() if kind in takers]
    if key not in valid:
        raise ValueError(f"A {kind} channel has no such option. {choices(key, valid)}")
    if key in options or not text:
        raise ValueError(f"Give it once, as {key}=VALUE.")
    options[key] = _OPTIONS[key][0](text)
