"""The units that logs use, the ways in which they are spelt, and their sizes in SI units.

Every unit has one standard spelling: abbreviated, in lower case, and with no punctuation but the
slash. So ``N·mm`` is ``nmm`` and ``m/s²`` is ``m/s2``. Case is dropped because logs use it
carelessly, so the prefix ``m`` always means milli.
"""

import math
import re

from contact_rig.units import MILLISECOND, SECOND

# Standard gravity, which is exact by definition.
_GRAVITY_M_S2 = 9.80665
# The weight of one pound, which is exact by definition too.
_POUND_N = 0.45359237 * _GRAVITY_M_S2

# Forces in newtons. A mass stands for its weight.
_METRIC_FORCES = {
    "n": 1,
    "mn": 1e-3,
    "cn": 1e-2,
    "dan": 10,
    "kn": 1e3,
    "kgf": _GRAVITY_M_S2,
    "kg": _GRAVITY_M_S2,
    "gf": _GRAVITY_M_S2 / 1000,
}
# More forces in newtons. A pound has 16 ounces.
_IMPERIAL_FORCES = {"lbf": _POUND_N, "lb": _POUND_N, "ozf": _POUND_N / 16, "oz": _POUND_N / 16}
# The lengths that a torque's lever may have, in metres.
_METRIC_LEVERS = {"m": 1, "cm": 1e-2, "mm": 1e-3}
_IMPERIAL_LEVERS = {"in": 0.0254, "ft": 0.3048}  # Exact by definition.
# All lengths, in metres.
_LENGTHS = _METRIC_LEVERS | _IMPERIAL_LEVERS | {"um": 1e-6}
# Angles in radians.
_ANGLES = {"rad": 1, "mrad": 1e-3, "deg": math.pi / 180, "rev": math.tau}


def _products(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """Combine each unit of ``first`` with each of ``second``, as ``n`` and ``mm`` to ``nmm``."""
    return {
        first_unit + second_unit: first_scale * second_scale
        for first_unit, first_scale in first.items()
        for second_unit, second_scale in second.items()
    }


# For each quantity, its units in their standard spelling, and the size of each in SI units.
SCALES: dict[str, dict[str, float]] = {
    "time": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60, "h": 3600},
    "force": _METRIC_FORCES | _IMPERIAL_FORCES,
    "torque": (
        _products(_METRIC_FORCES, _METRIC_LEVERS)
        | _products(_IMPERIAL_FORCES, _IMPERIAL_LEVERS)
        | _products(_IMPERIAL_LEVERS, _IMPERIAL_FORCES)
    ),
    "length": _LENGTHS,
    "angle": _ANGLES,
    "speed": _products(_LENGTHS, {"/s": 1}),
    "turn rate": _products(_ANGLES, {"/s": 1}) | {"rpm": math.tau / 60},
    "acceleration": (
        _products(_LENGTHS, {"/s2": 1}) | {"g": _GRAVITY_M_S2, "mg": _GRAVITY_M_S2 / 1000}
    ),
    "pressure": {
        "pa": 1,
        "hpa": 100,
        "kpa": 1e3,
        "mbar": 100,
        "psi": _POUND_N / _IMPERIAL_LEVERS["in"] ** 2,
    },
    "raw": {"counts": 1},
}
KNOWN_UNITS = frozenset(unit for units in SCALES.values() for unit in units)

# The units that ``unit=`` accepts, and that are tried for times without one, in nanoseconds.
TIME_UNITS_NS = {"s": SECOND, "ms": MILLISECOND, "us": 1000, "ns": 1}

# For each abbreviation, a regular expression for the other words that mean the same.
_LONG_FORMS = {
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
_MICRO = re.compile("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]")
_PUNCTUATION = re.compile(r"[\s()\[\].*^_\N{MIDDLE DOT}\N{DOT OPERATOR}-]")


def standard_spelling(text: str) -> str:
    """Return a unit as ``SCALES`` spells it, such as ``inlb`` for ``Inch-Pounds``.

    Any other text is simplified in the same way, so look the result up in ``KNOWN_UNITS``.
    """
    unit = text.lower()
    unit = unit.replace("\N{DEGREE SIGN}", "deg").replace("\N{SUPERSCRIPT TWO}", "2")
    unit = _MICRO.sub("u", unit)
    unit = re.sub("[a-z]+", lambda word: _abbreviate(word[0]), unit)
    unit = _PUNCTUATION.sub("", unit)
    return unit.replace("/s/s", "/s2")


def _abbreviate(word: str) -> str:
    for abbreviation, long_forms in _LONG_FORMS.items():
        if re.fullmatch(long_forms, word):
            return abbreviation
    return word
