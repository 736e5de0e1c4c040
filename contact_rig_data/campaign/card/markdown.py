"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from contact_rig.wording import listed

NOT_MEASURED = "not measured"
MOST_ROWS = 60


def plain(text: object) -> str:
    """``text`` on one line, with no markup, HTML or link left active."""
    line = " ".join(str(text).split())
    special = r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?![\d.])|:(?=//)"
    return re.sub(special, r"\\\g<0>", line)


def table(head: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """A table of plain cells. A long one is cut, and says so."""
    lines = ["| " + " | ".join(map(plain, row)) + " |" for row in (head, *rows)]
    rest = len(lines) - 1 - MOST_ROWS
    shown = [lines[0], "|" + "---|" * len(head), *lines[1 : MOST_ROWS + 1]]
    return "\n".join(shown) + f"\n\n{rest} more rows are not shown." * (rest > 0)


def bullets(items: Iterable[str]) -> str:
    """A list of plain items."""
    return "\n".join(f"- {plain(item)}" for item in items)


def listing(names: Iterable[str]) -> str:
    """Names with commas. A long list is cut, and says so."""
    return listed(names, MOST_ROWS)


def spread(values: Sequence[float | None], spec: str) -> str:
    """The range of a figure over recordings, and in how many it is unknown."""
    known = [value for value in values if value is not None]
    if not known:
        return NOT_MEASURED
    ends = " to ".join(dict.fromkeys(format(value, spec) for value in (min(known), max(known))))
    unknown = len(values) - len(known)
    return ends + f" ({NOT_MEASURED} in {unknown} of {len(values)})" * bool(unknown)
