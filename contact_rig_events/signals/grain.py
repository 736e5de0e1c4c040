"""The noise that rounding adds to an array, which it may not show while it is still."""

import numpy as np

from contact_rig.samples import Floats

_ROUNDING = 0.3  # of a step: about 1 / sqrt(12)
_FLICKER = 0.6  # counts: at five times this, two counts on one taxel are no contact
_DISTINCT = 6
_MOST_PARTS = 16
_ARRAY = 9


def grain(row: Floats) -> float:
    """The length of the rounding error of a (D,) reading at rest; 0 if it shows no step."""
    return float(_ROUNDING * len(row) ** 0.5 * _step(row))


def flicker(row: Floats) -> float:
    """The same for an array that rests at exactly zero, from its first other (D,) reading."""
    return _FLICKER * (len(row) >= _ARRAY and _is_whole(row))


def _step(row: Floats) -> float:
    """One count, or else the largest step of which all gaps between the values are multiples."""
    if _is_whole(row):
        return 1.0
    gaps = np.diff(np.unique(row))
    if len(gaps) < _DISTINCT - 1:
        return 0.0
    for parts in range(1, _MOST_PARTS + 1):
        multiples = gaps / gaps.min() * parts
        if np.abs(multiples - multiples.round()).max() < 0.01:
            return float(gaps.min() / parts)
    return 0.0


def _is_whole(row: Floats) -> bool:
    return bool(row.any() and (row == row.round()).all())
