"""A drafted rig file and its channels, and their text.

The YAML is written here and not by a library, because much of a draft is comments.
"""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from contact_rig.rig import KINDS, Kind, KindSpec

# Comments are wrapped at this many characters.
_LINE_WIDTH = 100
# A string needs no quotes if it looks like this, and is no word that YAML reads as something else.
_PLAIN_STRING = re.compile(r"[A-Za-z_/][\w/-]*", re.ASCII)
_RESERVED_WORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf")
_WHAT_TO_DO_NEXT = (
    "Kinds are guessed from types and names: check them, rename the channels, and delete those "
    "that you do not need. Latencies are unknown until 'contact-rig calibrate latency' has "
    "measured them. Every key is described in docs/reference/rig-file.md."
)


@dataclass
class DraftChannel:
    """One channel of a draft.

    Attributes:
        name: Its name in the rig file.
        kind: Its kind.
        topic: Its topic.
        keys: Its further keys in the order of writing, each with its value and a remark.
        hints: Sentences on what the user should check.
        why_set_aside: Why it is written only as a comment. Empty if nothing speaks against it.
        guess_name: The name of the ``ChannelGuess`` that it comes from, or else empty.
    """

    name: str
    kind: Kind
    topic: str
    keys: dict[str, tuple[Any, str]] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    why_set_aside: str = ""
    guess_name: str = ""

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]

    @property
    def key_values(self) -> dict[str, Any]:
        """Its further keys with their values, and without their remarks."""
        return {key: value for key, (value, _) in self.keys.items()}

    @property
    def joints(self) -> tuple[str, ...]:
        """The value of its key ``joints``. Empty if it has no such key."""
        return tuple(self.key_values.get("joints", ()))

    @property
    def notes(self) -> list[str]:
        """All that the comment above it says."""
        reason = [f"Not used: {self.why_set_aside}"] if self.why_set_aside else []
        return reason + self.hints

    def set_key(self, key: str, value: Any, remark: str = "") -> None:
        """Set one of its further keys. The remark is written beside it as a comment."""
        self.keys[key] = (value, remark)


@dataclass
class Draft:
    """A rig file that its user has yet to read and correct.

    Attributes:
        name: The rig's name.
        source: What it was drafted from, in words, such as ``the bag trial_1``.
        entries: Its channels.
        left_out: For each topic that is no channel, why, and how to make it one.
        use_sim_time: Whether the stamps follow ``/clock``.
        hints: Sentences on what the user should check in the rig as a whole.
        suggested: Channels that are written as comments, for the user to choose from.
    """

    name: str
    source: str
    entries: list[DraftChannel]
    left_out: dict[str, str]
    use_sim_time: bool = False
    hints: list[str] = field(default_factory=list)
    suggested: list[DraftChannel] = field(default_factory=list)

    def text(self) -> str:
        """Return the rig file as commented YAML."""
        return "\n".join(self._lines()) + "\n"

    def _lines(self) -> Iterator[str]:
        yield from _comment_lines(f"Drafted from {self.source}. {_WHAT_TO_DO_NEXT}")
        yield f"name: {_yaml_value(self.name)}"
        yield "tolerance_ms: 5  # how much misalignment the task can bear"
        if self.use_sim_time:
            yield "use_sim_time: true  # the stamps follow /clock"
        for hint in self.hints:
            yield from _comment_lines(hint)

        yield "\nchannels:"
        for channel in self.entries:
            yield from _channel_lines(channel, prefix="  ")
        if self.suggested:
            yield "\n  # To use one of these channels, remove the '#' before its keys and its name."
        for channel in self.suggested:
            yield from _channel_lines(channel, prefix="  #")

        if self.left_out:
            yield "\n# These topics are no channels. To record one as it is, list it under"
            yield "# record: {topics: [...]}"
        for topic, hint in self.left_out.items():
            yield from _comment_lines(f"{topic}: {hint}", hanging_indent="  ")


def _channel_lines(channel: DraftChannel, prefix: str) -> Iterator[str]:
    """Yield a channel's comment, and then its YAML with ``prefix`` before each line."""
    for note in channel.notes:
        yield from _comment_lines(note, indent="  ")
    yield f"{prefix}{_yaml_value(channel.name)}:"
    yield f"{prefix}  kind: {channel.kind}"
    yield f"{prefix}  topic: {channel.topic}"
    for key, (value, remark) in channel.keys.items():
        comment = f"  # {remark}" if remark else ""
        yield f"{prefix}  {key}: {_yaml_value(value)}{comment}"


def _comment_lines(text: str, indent: str = "", hanging_indent: str = "") -> list[str]:
    """Wrap a text as a YAML comment. A topic's name is never broken, so that it can be copied."""
    # A name from a bag may hold a line break, which would end the comment.
    printable = "".join(character if character.isprintable() else "?" for character in text)
    return textwrap.wrap(
        printable,
        _LINE_WIDTH,
        initial_indent=f"{indent}# ",
        subsequent_indent=f"{indent}# {hanging_indent}",
        break_on_hyphens=False,
        break_long_words=False,
    )


def _yaml_value(value: Any) -> str:
    """Write a string, a number or a list of them as YAML on one line."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml_value, value))}]"
    if not isinstance(value, str):
        return f"{value:g}"
    if _PLAIN_STRING.fullmatch(value) and value.lower() not in _RESERVED_WORDS:
        return value
    return json.dumps(value, ensure_ascii=not value.isprintable())  # YAML reads JSON's strings.
