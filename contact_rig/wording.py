"""Counts, lists and numbers as they are written in messages."""

import math
from collections.abc import Iterable

# Beyond this many decimals, ``beside`` gives up rounding. Chosen by judgement.
_MAX_DECIMALS = 9


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as ``1 gap`` or ``3 gaps``."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(items: Iterable[object], most: int) -> str:
    """Return the first ``most`` items and the number of the rest, such as ``a, b and 3 more``."""
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:most])
    if len(texts) > most:
        return f"{shown} and {len(texts) - most} more"
    return shown


def beside(value: float, limit: float, decimals: int = 1) -> str:
    """Format a value that a message compares with a limit, so that the comparison stays true.

    It gets ``decimals`` decimals, or as many more as keep it on its own side of ``limit``. So 5.04
    against a limit of 5 is ``5.04``, where ``5.0`` would seem to be within the limit.
    """
    for shown_decimals in range(decimals, _MAX_DECIMALS):
        rounded = round(value, shown_decimals)
        if (rounded > limit, rounded < limit) == (value > limit, value < limit):
            return f"{value:.{shown_decimals}f}"
    if math.isclose(value, limit):
        return f"{value:.{decimals}f}"
    return repr(value)


def at_most(limit: float) -> str:
    """Format a positive upper limit with two digits, rounded down so that the figure meets it."""
    step = 10.0 ** (math.floor(math.log10(limit)) - 1)
    return f"{math.floor(limit / step) * step:g}"
