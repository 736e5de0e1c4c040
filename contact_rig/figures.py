"""Numbers that a message sets beside a limit, rounded so that the message stays true."""

import math

_MOST_DECIMALS = 9


def beside(value: float, limit: float, decimals: int = 1) -> str:
    """``value`` with ``decimals``, or with as many more as keep it on its own side of ``limit``.

    So 5.04 against a limit of 5 is ``5.04``, where ``5.0`` would seem to be within it.
    """
    for shown in range(decimals, _MOST_DECIMALS):
        rounded = round(value, shown)
        if (rounded > limit, rounded < limit) == (value > limit, value < limit):
            return f"{value:.{shown}f}"
    return f"{value:.{decimals}f}" if math.isclose(value, limit) else repr(value)


def at_most(limit: float) -> str:
    """A positive upper limit with two digits, rounded down, so that the figure itself meets it."""
    step = 10.0 ** (math.floor(math.log10(limit)) - 1)
    return f"{math.floor(limit / step) * step:g}"
