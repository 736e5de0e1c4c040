"""What is declared about a kind of channel, key by key. The table itself is in ``kinds.py``.

A channel's columns are named ``group.item``, such as ``force.x`` or ``position.elbow``. Several of
the keys here name such groups.
"""

from dataclasses import dataclass
from typing import Literal

# The name of an entry in ``KINDS``, as a rig file gives it.
Kind = str


@dataclass(frozen=True)
class Plot:
    """How the Monitor and Review panels draw one group of a channel's columns.

    Attributes:
        group: The group to draw. It may also name a summary, such as a pad's sums, that stands in
            for columns too many to draw.
        title: The words that follow the channel's name above the plot.
        unit: The unit of the axis; empty where it depends on the device.
        least_range: The least span of the axis, in that unit. Choose it well above the sensor's
            noise, so that noise at rest does not fill the plot and look like a signal.
        rank: The plot's place among those of all channels. Lower ranks come first.
        relative: Whether Review draws each trace as its change within the view. That suits
            positions, whose offsets are large beside their motion.
        shown: Whether Review shows the plot before the user chooses: always, only while there is
            room, or only on request.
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

    Two channels that see the same motion or feel the same load should agree. Calibration shifts
    one in time until it best predicts the other, and that shift is their difference in latency.

    Attributes:
        rank: Orders the two channels of a pair: the one of lower rank is taken as the cause.
            Commands have 0, then come the kinds that move, and then those that feel the result.
        motion: The groups of columns that tell where something is. An image kind gives
            ``picture``, here or under ``load``.
        load: The groups of columns that tell how hard something is pressed or shaken.
        reference: Its priority as the default reference, which the other latencies are measured
            against. Among the channels that saw the taps, the lowest number wins. None for a kind
            that makes a poor reference.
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

    Only the first four keys are required.

    Attributes:
        types: The message types that it reads as they are. A kind of numbers also reads any other
            type, through the channel's ``field`` key.
        quantity: The name of its decoder, which is a key of ``DECODERS`` in
            ``contact_rig.messages``. Kinds whose messages hold the same thing share one.
        subject: What it tells about. ``hand`` means a person's hand. Use ``unknown`` if no other
            fits; no value then counts as implausible.
        senses: What changes its values: ``load`` for force and touch, ``motion``, ``sound``, or
            ``nothing``. That is for a command, for what is computed or of unknown meaning, and for
            a quantity that neither contact nor motion changes.
        form: Whether a sample is a row of numbers, a picture or a block of sound.
        groups: The groups of its columns, the most important first. Empty if the messages decide.
        optional_groups: Those of ``groups`` that a valid sample may lack, if it has another.
        per_joint: Whether its items are joints. A message may hold only some of them, so each
            joint has a timeline of its own.
        is_command: Whether it tells the robot what to do. A command is held until the next one,
            and its lead over the motion is never taken for latency.
        keys: The fields of ``Channel`` that only some kinds take, and that this one does. A rig
            file that gives such a key to another kind is refused.
        of: The kinds that the channel's ``of`` key may name, the likeliest first. Empty if the
            channel neither drives nor belongs to another.
        windows: Whether an export keeps every sample, in a window for each frame. That suits
            sensors that are much faster than the frames.
        state: Whether it is in an export's default ``observation.state``. A ``fallback`` kind is
            there only if the rig has no ``always`` kind for the same purpose: a pose stands in for
            joints, and external torques for a wrench.
        tracked: Whether a tracker estimates it, and so may lose sight of it at any time.
        may_hold: Whether it may give the same values for any length of time. If so, ``check``
            never calls it frozen.
        always_noisy: Whether two samples of a working sensor practically never agree. If so,
            ``check`` takes repeated values for a fault and not for rest.
        shares_topic: Whether several publishers may each send a part of it on one topic, as on
            ``/joint_states``.
        latency: Its part in measuring latency. None if it has none.
        plots: How its columns are drawn. A group that has no entry gets a plain plot.
        level: The groups that make up the one line that the report of ``check`` draws for it. The
            line is their distance from the first sample. If no column is in these groups, all
            columns count. Images and sound have lines of their own.
        level_label: What that line is called, with its unit.
        hint: A regular expression for the topic names that suggest this kind. ``init`` uses it to
            choose among kinds that read the same message type.
        imported_from: The sort of file that ``contact-rig import`` makes it from, if any.
    """

    # What it is.
    types: tuple[str, ...]
    quantity: str
    subject: Literal["arm", "gripper", "tool", "fingertip", "object", "hand", "scene", "unknown"]
    senses: Literal["load", "motion", "sound", "nothing"]
    form: Literal["numbers", "image", "sound"] = "numbers"
    groups: tuple[str, ...] = ()
    optional_groups: tuple[str, ...] = ()
    per_joint: bool = False
    is_command: bool = False

    # What a rig file may say about it.
    keys: tuple[str, ...] = ()
    of: tuple[Kind, ...] = ()

    # How it is exported.
    windows: bool = False
    state: Literal["always", "fallback", "never"] = "never"

    # What is normal for it, and so no fault.
    tracked: bool = False
    may_hold: bool = False
    always_noisy: bool = False
    shares_topic: bool = False

    # How it is timed and drawn.
    latency: LatencyPart | None = None
    plots: tuple[Plot, ...] = ()
    level: tuple[str, ...] = ("position",)
    level_label: str = "displacement"

    # How it is found in other people's data.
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
        if self.is_image:
            return "nearest"
        return "interpolated"

    def takes_key(self, key: str) -> bool:
        """Tell whether this kind takes one of the channel keys that are not for every kind."""
        if key == "field":
            return self.form == "numbers"
        if key == "of":
            return bool(self.of)
        return key in self.keys

    def needed_columns(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """Return those of a channel's ``columns`` without which a sample is not valid.

        These are the columns outside ``optional_groups``. A channel that has only optional
        columns, such as a command of velocities, needs them all.
        """
        needed = tuple(
            name for name in columns if name.partition(".")[0] not in self.optional_groups
        )
        return needed or columns
