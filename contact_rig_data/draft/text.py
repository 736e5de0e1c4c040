"""A draft, and its text."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from contact_rig.rig import KINDS, Kind, KindSpec

_PLAIN = re.compile(r"[A-Za-z_/][\w/-]*", re.ASCII)
_RESERVED = ("true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf")
_NEXT = (
    "Kinds are guessed from types and names: check them, rename the channels, and delete those "
    "that you do not need. Latencies are unknown until 'contact-rig calibrate latency' has "
    "measured them. Every key is described in docs/rig-file.md."
)


@dataclass
class Entry:
    """One channel.

    Attributes:
        keys: Its further keys, each with a value and a remark.
        hints: Sentences on what the user should check.
        set_aside: Why it is only a comment; empty if there is no reason against it.
        guess: The name of the guess that it comes from, if it does.
    """

    name: str
    kind: Kind
    topic: str
    keys: dict[str, tuple[Any, str]] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    set_aside: str = ""
    guess: str = ""

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]

    @property
    def notes(self) -> list[str]:
        """All that its comment says."""
        reason = [f"Not used: {self.set_aside}"] if self.set_aside else []
        return reason + self.hints

    def lines(self, start: str) -> Iterator[str]:
        """Its comment, and then its YAML with ``start`` before each line."""
        for note in self.notes:
            yield from _comment(note, "  ")
        yield f"{start}{_yaml(self.name)}:"
        yield f"{start}  kind: {self.kind}"
        yield f"{start}  topic: {self.topic}"
        for key, (value, remark) in self.keys.items():
            yield f"{start}  {key}: {_yaml(value)}" + (f"  # {remark}" if remark else "")


@dataclass
class Draft:
    """A rig file that is still to be read by its user.

    Attributes:
        left_out: For each topic that is no channel, why, and how to make it one.
        suggested: Channels that are written as comments, for the user to choose from.
    """

    name: str
    source: str
    entries: list[Entry]
    left_out: dict[str, str]
    use_sim_time: bool = False
    hints: list[str] = field(default_factory=list)
    suggested: list[Entry] = field(default_factory=list)

    def text(self) -> str:
        """The rig file."""
        return "\n".join(self._lines()) + "\n"

    def _lines(self) -> Iterator[str]:
        yield from _comment(f"Drafted from {self.source}. {_NEXT}")
        yield f"name: {_yaml(self.name)}"
        yield "tolerance_ms: 5  # how much misalignment the task can bear"
        if self.use_sim_time:
            yield "use_sim_time: true  # the stamps follow /clock"
        for hint in self.hints:
            yield from _comment(hint)
        yield "\nchannels:"
        for entry in self.entries:
            yield from entry.lines("  ")
        if self.suggested:
            yield "\n  # To use one of these channels, remove the '#' before its keys and its name."
        for entry in self.suggested:
            yield from entry.lines("  #")
        if self.left_out:
            yield "\n# These topics are no channels. To record one as it is, list it under"
            yield "# record: {topics: [...]}"
        for topic, hint in self.left_out.items():
            yield from _comment(f"{topic}: {hint}", hanging="  ")


def _comment(text: str, indent: str = "", hanging: str = "") -> list[str]:
    """Names from a bag may hold line breaks, which must not end the comment."""
    safe, start = "".join(c if c.isprintable() else "?" for c in text), f"{indent}# "
    wrapper = textwrap.TextWrapper(100, start, start + hanging, break_on_hyphens=False)
    wrapper.break_long_words = False
    return wrapper.wrap(safe)


def _yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if not isinstance(value, str):
        return f"{value:g}"
    if _PLAIN.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    return json.dumps(value, ensure_ascii=not value.isprintable())
