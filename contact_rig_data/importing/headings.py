"""Column names, and the units that stand in them or beneath them."""

import math
import re
from dataclasses import dataclass

# What one of each unit is in SI units, by quantity.
SCALES = {
    "time": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600},
    "force": {"n": 1, "mn": 1e-3, "kn": 1e3, "lbf": 4.4482216152605, "kgf": 9.80665},
    "torque": {
        "nm": 1, "nmm": 1e-3, "mnm": 1e-3, "ncm": 1e-2, "lbfin": 0.1129848290276167,
        "lbfft": 1.3558179483314004,
    },
    "length": {"m": 1, "cm": 1e-2, "mm": 1e-3},
    "angle": {"rad": 1, "deg": math.pi / 180},
    "speed": {"m/s": 1, "mm/s": 1e-3, "rad/s": 1, "deg/s": math.pi / 180},
    "acceleration": {"m/s2": 1, "mm/s2": 1e-3, "g": 9.80665, "mg": 9.80665e-3},
    "raw": {"counts": 1, "pa": 1, "kpa": 1e3},
}  # fmt: skip
_KNOWN = {unit for units in SCALES.values() for unit in units}
_SPELLINGS = {
    "sec": "s", "secs": "s", "second": "s", "seconds": "s", "msec": "ms", "millis": "ms",
    "milliseconds": "ms", "usec": "us", "micros": "us", "microseconds": "us", "nsec": "ns",
    "nanos": "ns", "nanoseconds": "ns", "newton": "n", "newtons": "n", "degrees": "deg",
    "radians": "rad", "count": "counts", "minutes": "min",
    "dps": "deg/s", "m/s^2": "m/s2", "m/s\u00b2": "m/s2", "m/s/s": "m/s2", "mm/s^2": "mm/s2",
    "mm/s\u00b2": "mm/s2",
}  # fmt: skip
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]\d]+(?:(?<=/s)2|(?<=/s\^)2)?)[)\]]")
_SUFFIXED = re.compile(r"(.+?)\s*[_ /]\s*([^_ /]+)")


@dataclass(frozen=True)
class Heading:
    """One column. ``number`` counts from 1; the texts are empty where the file gives none."""

    number: int
    text: str = ""
    name: str = ""
    unit: str = ""

    @property
    def key(self) -> str:
        """The name without case or punctuation."""
        return re.sub(r"[\W_]", "", self.name.lower())

    def __str__(self) -> str:
        return f"'{self.text}'" if self.text else str(self.number)


def unit_of(text: str) -> str:
    """A unit in the spelling of ``SCALES``, if it is one of those."""
    unit = re.sub(r"[\s()\[\].*\u00b7\u22c5-]", "", text.lower()).replace("\u00b0", "deg")
    unit = re.sub("[\u00b5\u03bc]", "u", unit)
    return _SPELLINGS.get(unit, unit)


def is_units_row(cells: list[str]) -> bool:
    """Whether most of the filled cells are units."""
    filled = [cell for cell in cells if cell]
    units = [c for c in filled if unit_of(c) in {*_KNOWN, ""} or re.fullmatch(r"[(\[].*[)\]]", c)]
    return 2 * len(units) > len(filled)


def heading(number: int, text: str, unit_below: str) -> Heading:
    """Read a name such as ``Fx (N)`` or ``time_ms``."""
    if match := _BRACKETED.fullmatch(text):
        return Heading(number, text, match[1] or text, unit_of(match[2]))
    match = _SUFFIXED.fullmatch(text)
    # joint_m or tip_n is more likely a name than a unit, and would be scaled by one anyway.
    suffixes = _KNOWN - {"m", "h", "min", "counts"}
    if match and not match[1].lower().endswith(("x", "y", "z")):
        suffixes -= {"g", "mg"}  # Only after an axis, as in accel_x_g, is it an acceleration.
    if match and unit_of(match[2]) in suffixes:
        return Heading(number, text, match[1], unit_of(match[2]))
    return Heading(number, text, text, unit_of(unit_below))
