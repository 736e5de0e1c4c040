"""Write Markdown in which users' text stays text.

Names, labels and descriptions come from users, and the card is published. Every such text goes
through ``escaped``, which ``table`` and ``bullets`` do for their cells and items.
"""

import re
from collections.abc import Iterable, Sequence

from contact_rig.wording import listed

# The most rows of a table, and the most names in a list. It keeps the card of a large campaign
# readable, and was chosen by judgement.
_MAX_ROWS = 60

# Each character that Markdown could take for markup.
_MARKUP_CHARACTER = re.compile(
    r"""
      [\\`*\[\]<>|&~$\#]    # These, anywhere.
    | (?<![^\W_])_          # An underscore, unless a letter or a digit comes before it
    | _(?![^\W_])           # and after it, as in pick_place.
    | ^[-+=](?![\d.])       # The start of a list or a rule, but not the sign of a number.
    | :(?=//)               # The colon of an address, which would become a link.
    | (?<=www)\.            # The dot after www, which would make a link too.
    """,
    re.VERBOSE,
)
# The start of a numbered list: its number, and the dot or the bracket after that.
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def escaped(text: object) -> str:
    """Return ``text`` on one line, with a backslash before whatever could be markup or HTML.

    A viewer may still make a link of an email address, which no backslash prevents.
    """
    line = " ".join(str(text).split())
    line = _MARKUP_CHARACTER.sub(r"\\\g<0>", line)
    return _LIST_NUMBER.sub(r"\1\\\2", line)


def table(head: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return a table with escaped cells. A long one is cut, and says so."""
    rows = list(rows)
    lines = [_table_row(head), "|" + "---|" * len(head)]
    lines += [_table_row(row) for row in rows[:_MAX_ROWS]]
    if len(rows) > _MAX_ROWS:
        lines += ["", f"{len(rows) - _MAX_ROWS} more rows are not shown."]
    return "\n".join(lines)


def bullets(items: Iterable[str]) -> str:
    """Return a list with escaped items; empty if there are none."""
    return "\n".join(f"- {escaped(item)}" for item in items)


def listing(names: Iterable[str]) -> str:
    """Join names with commas, for a cell or an item. A long list is cut, and says so."""
    return listed(names, _MAX_ROWS)


def _table_row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(escaped, cells)) + " |"
