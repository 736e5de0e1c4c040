"""The units that logs use, the ways in which they are spelt, and what each is in SI units."""

import math
import re

_GRAVITY = 9.80665
_POUND_N = 0.45359237 * _GRAVITY
_METRIC_FORCE = {
    "n": 1, "mn": 1e-3, "cn": 1e-2, "dan": 10, "kn": 1e3,
    "kgf": _GRAVITY, "kg": _GRAVITY, "gf": _GRAVITY / 1000,
}  # fmt: skip
_IMPERIAL_FORCE = {"lbf": _POUND_N, "lb": _POUND_N, "ozf": _POUND_N / 16, "oz": _POUND_N / 16}
_METRIC_LENGTH = {"m": 1, "cm": 1e-2, "mm": 1e-3}
_IMPERIAL_LENGTH = {"in": 0.0254, "ft": 0.3048}
_LENGTH = _METRIC_LENGTH | _IMPERIAL_LENGTH | {"um": 1e-6}
_ANGLE = {"rad": 1, "mrad": 1e-3, "deg": math.pi / 180, "rev": math.tau}


def _products(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    return {a + b: first[a] * second[b] for a in first for b in second}


# What one of each unit is in SI units, by quantity. Units are in lower case, with no punctuation.
SCALES: dict[str, dict[str, float]] = {
    "time": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600},
    "force": _METRIC_FORCE | _IMPERIAL_FORCE,
    "torque": (
        _products(_METRIC_FORCE, _METRIC_LENGTH)
        | _products(_IMPERIAL_FORCE, _IMPERIAL_LENGTH)
        | _products(_IMPERIAL_LENGTH, _IMPERIAL_FORCE)
    ),
    "length": _LENGTH,
    "angle": _ANGLE,
    "speed": _products(_LENGTH, {"/s": 1}),
    "turn rate": _products(_ANGLE, {"/s": 1}) | {"rpm": math.tau / 60},
    "acceleration": _products(_LENGTH, {"/s2": 1}) | {"g": _GRAVITY, "mg": _GRAVITY / 1000},
    "pressure": {"pa": 1, "hpa": 100, "kpa": 1e3, "mbar": 100, "psi": _POUND_N / 0.0254**2},
    "raw": {"counts": 1},
}
KNOWN_UNITS = frozenset(unit for units in SCALES.values() for unit in units)

# A regular expression for each word of a unit that is spelt out.
_WORDS = {
    "s": "secs?|seconds?",
    "ms": "msec|millis|milliseconds?",
    "us": "usec|micros|microseconds?",
    "ns": "nsec|nanos|nanoseconds?",
    "min": "minutes?",
    "n": "newtons?",
    "lb": "lbs|pounds?",
    "oz": "ounces?",
    "m": "met(er|re)s?",
    "cm": "centimet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "in": "inch(es)?",
    "ft": "foot|feet",
    "deg": "degs|degrees?",
    "rad": "rads|radians?",
    "rev": "revs|revolutions?|turns?",
    "deg/s": "dps",
    "counts": "count",
}


def unit_of(text: str) -> str:
    """A unit in the spelling of ``SCALES``, if it is one of those."""
    unit = text.lower().replace("\u00b0", "deg").replace("\u00b2", "2")
    unit = re.sub("[\u00b5\u03bc]", "u", unit)
    unit = re.sub("[a-z]+", _abbreviated, unit)
    return re.sub(r"[\s()\[\].*^_\u00b7\u22c5-]", "", unit).replace("/s/s", "/s2")


def _abbreviated(word: re.Match[str]) -> str:
    return next((short for short, long in _WORDS.items() if re.fullmatch(long, word[0])), word[0])
