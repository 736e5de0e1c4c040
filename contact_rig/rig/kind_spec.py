"""What an entry in the table of kinds says. The table itself is in ``kinds.py``."""

from dataclasses import dataclass
from typing import Literal

Kind = str
"""The name of an entry in ``KINDS``, as a rig file gives it."""


@dataclass(frozen=True)
class Plot:
    """How one group of a channel's columns is drawn, in Monitor and in Review.

    Attributes:
        group: The part of the columns' names before the dot. It may name a summary, such as a
            pad's sums, that stands in for columns too many to draw.
        title: Follows the channel's name.
        unit: Of the axis; empty where it depends on the device.
        least_range: The axis spans at least this, so that noise at rest looks like noise.
        rank: Plots of a lower rank come first.
        relative: Whether Review draws each trace as its change within the view.
        shown: Whether Review shows it before the user chooses: always, only while there is room,
            or only on request.
    """

    group: str
    title: str
    unit: str
    least_range: float
    rank: int
    relative: bool = False
    shown: Literal["always", "with room", "on request"] = "always"


@dataclass(frozen=True)
class LatencyPart:
    """A kind's part in measuring latency.

    Attributes:
        rank: Of two channels, the one of the lower rank is the first in every law.
        motion: The groups of columns that tell where something is.
        load: The groups of columns that tell how hard something is pressed.
        reference: Among the channels that saw the taps, the lowest number is the default
            reference. None for a kind that makes a poor one.
        moves_sensors: Whether its acceleration shakes the load sensors that it carries.
        rigid_with: The kinds of a higher rank that may show the very same motion.
    """

    rank: int
    motion: tuple[str, ...] = ()
    load: tuple[str, ...] = ()
    reference: int | None = None
    moves_sensors: bool = False
    rigid_with: tuple[Kind, ...] = ()


@dataclass(frozen=True)
class KindSpec:
    """Everything that the rest of the code may know about a kind of channel.

    Attributes:
        types: The message types that it reads as they are. A kind of numbers reads any other
            type through the channel's ``field``.
        quantity: What its samples are. This names its decoder, in ``contact_rig.messages``.
        subject: What it tells about. ``hand`` is a person's.
        senses: What changes its values: ``load`` for force and touch, ``motion``, ``sound``, or
            ``nothing`` for a command and for what is computed or of unknown meaning.
        form: Whether a sample is a row of numbers, a picture or a block of sound.
        groups: The groups of its columns, which are named ``group.item``. They are in order of
            importance. Empty if the messages decide.
        optional_groups: Those of ``groups`` that a valid sample may lack, if it has another.
        per_joint: Whether its items are joints, each of which has a timeline of its own.
        is_command: Whether it tells the robot what to do. A command is held until the next one,
            and its lead over the motion is never taken for latency.
        keys: The keys of a channel that mean something for this kind alone.
        of: The kinds that the channel's ``of`` may name, the likeliest first.
        windows: Whether an export keeps every sample, in a window for each frame.
        state: Its part in the default ``observation.state``: always there; there only if no
            channel tells the same in the usual way (positions, or force); or never.
        tracked: Whether a tracker estimates it, and so may lose sight of it at any time.
        may_hold: Whether it may give the same values for any length of time.
        always_noisy: Whether two samples of a working sensor practically never agree.
        shares_topic: Whether several publishers may each send a part of it on one topic.
        latency: Its part in measuring latency. None if it has none.
        plots: How its columns are drawn. A group that has none gets a plain plot.
        level: The groups whose change is the one line that ``check`` draws for it.
        level_label: What that line is, with its unit.
        hint: A regular expression for the topic names that suggest it.
        imported_from: The sort of file that ``contact-rig import`` makes it from.
    """

    types: tuple[str, ...]
    quantity: str
    subject: Literal["arm", "gripper", "tool", "fingertip", "object", "hand", "scene", "unknown"]
    senses: Literal["load", "motion", "sound", "nothing"]
    form: Literal["numbers", "image", "sound"] = "numbers"
    groups: tuple[str, ...] = ()
    optional_groups: tuple[str, ...] = ()
    per_joint: bool = False
    is_command: bool = False
    keys: tuple[str, ...] = ()
    of: tuple[Kind, ...] = ()
    windows: bool = False
    state: Literal["always", "fallback", "never"] = "never"
    tracked: bool = False
    may_hold: bool = False
    always_noisy: bool = False
    shares_topic: bool = False
    latency: LatencyPart | None = None
    plots: tuple[Plot, ...] = ()
    level: tuple[str, ...] = ("position",)
    level_label: str = "displacement"
    hint: str = ""
    imported_from: Literal["log", "video"] | None = None

    @property
    def is_image(self) -> bool:
        """Whether each sample is a picture."""
        return self.form == "image"

    @property
    def is_sound(self) -> bool:
        """Whether each sample is a block of sound."""
        return self.form == "sound"

    @property
    def is_touch(self) -> bool:
        """Whether it senses force or touch."""
        return self.senses == "load"

    @property
    def between_samples(self) -> Literal["interpolated", "held", "nearest"]:
        """How it gets a value at a time between two of its samples."""
        if self.is_command:
            return "held"
        return "nearest" if self.is_image else "interpolated"

    def takes_key(self, key: str) -> bool:
        """Whether a key that is not for every kind means something for this one."""
        if key == "field":
            return self.form == "numbers"
        if key == "of":
            return bool(self.of)
        return key in self.keys

    def needed_columns(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """Those of a channel's ``columns`` without which a sample is not valid."""
        needed = tuple(c for c in columns if c.partition(".")[0] not in self.optional_groups)
        return needed or columns
