"""Column names, and the units that stand in them or beneath them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from contact_rig_data.importing.units import KNOWN_UNITS, unit_of

_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]\d]+(?:(?<=/s)2|(?<=/s\^)2)?)[)\]]")
# At the end of a name such as joint_m or wrist_ft, these are more likely a part of the name.
_NEVER_SUFFIXES = {"m", "h", "min", "counts"}
_SUFFIXES_OF_AXES = {"g", "mg", "in", "ft", "rev", "lb", "cn", "dan"}
_MOST_LISTED = 12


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


# The columns of each group: "columns", and for joints also "velocity" and "effort".
Groups = dict[str, list[Heading]]


def listed(columns: Sequence[Heading]) -> str:
    """The first of the columns, for a message."""
    names = [str(column) for column in columns[:_MOST_LISTED]]
    if len(columns) > _MOST_LISTED:
        names.append("...")
    return ", ".join(names) or "no columns"


def is_units_row(cells: list[str]) -> bool:
    """Whether most of the filled cells are units."""
    filled = [cell for cell in cells if cell]
    known = {*KNOWN_UNITS, ""}
    units = [c for c in filled if unit_of(c) in known or re.fullmatch(r"[(\[].*[)\]]", c)]
    return 2 * len(units) > len(filled)


def heading(number: int, text: str, unit_below: str) -> Heading:
    """Read a name such as ``Fx (N)`` or ``time_ms``."""
    if match := _BRACKETED.fullmatch(unicodedata.normalize("NFKC", text)):
        return Heading(number, text, match[1] or text, unit_of(match[2]))
    for name, unit in _endings(text):
        is_axis = name.lower().endswith(("x", "y", "z"))
        if unit in KNOWN_UNITS - _NEVER_SUFFIXES and (is_axis or unit not in _SUFFIXES_OF_AXES):
            return Heading(number, text, name, unit)
    return Heading(number, text, text, unit_of(unit_below))


def _endings(text: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a name from a unit, the longest unit first: ``Tx_lbf_in``, ``vx_mm_s``."""
    for gap in list(re.finditer(r"(?<=[^_ /])[_ /]+", text))[-3:]:
        name = text[: gap.start()]
        ending = text[gap.end() :]
        yield name, unit_of(ending)
        yield name, unit_of(re.sub("_(per_)?", "/", ending))
