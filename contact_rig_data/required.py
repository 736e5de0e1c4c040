"""Every field that training reads must be present, and not all default, in every episode.

A *field* is a channel, a part of one such as ``arm.effort``, or one of ``LABEL_FIELDS``. It is
*absent* from an episode that has no finite value of it. It is *all default* if it holds only what a
message has before a driver fills it in: zeros, identity orientations, black images or silence.

``assert_required`` checks a recording. The export and ``check`` read the samples anyway, and so
feed a ``FieldWatch`` themselves.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError, ConfigError, ContactRigError, choices
from contact_rig.messages.picture import Picture
from contact_rig.messages.sound import Sound
from contact_rig.rig import Rig
from contact_rig.rig.pairing import is_gripper
from contact_rig.samples import Samples
from contact_rig.wording import listed
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording
from contact_rig_sync.commands.held import held_command
from contact_rig_sync.commands.movement import Movement
from contact_rig_sync.commands.pairing import command_links
from contact_rig_sync.commands.thinning import ThinnedTrace

LABEL_FIELDS = ("subtasks", "phases", "task", "outcome")
"""The fields that are labels of an episode, and come from no channel."""

# A message lists this many episodes and counts the rest, so that it stays readable.
_MAX_LISTED_EPISODES = 20


class _FieldState(IntEnum):
    """What an episode has of a field. More samples can only raise it."""

    ABSENT = 0
    DEFAULT = 1
    FILLED = 2


_FieldStates = NDArray[np.int64]
"""(E,) the ``_FieldState`` of one field in each episode."""


class RequiredFieldError(ContactRigError):
    """A required field is absent, or all default, in some episodes.

    Args:
        absent: For each field that is absent from some episodes, their indices.
        default: The same for each field that is all default.
        text: The message, in place of a sentence on each field.

    Attributes:
        absent: As given.
        default: As given.
    """

    exit_status = 1

    def __init__(
        self, absent: dict[str, list[int]], default: dict[str, list[int]], text: str = ""
    ) -> None:
        super().__init__(absent, default, text)  # With these, it can be pickled by a worker.
        self.absent = absent
        self.default = default
        self._text = text

    @property
    def episodes(self) -> set[int]:
        """The indices of all the episodes at fault."""
        indices: set[int] = set()
        for of_one_field in (*self.absent.values(), *self.default.values()):
            indices.update(of_one_field)
        return indices

    def __str__(self) -> str:
        if self._text:
            return self._text
        sentences = []
        for field, episodes in self.absent.items():
            sentences.append(describe_field_fault(field, "absent", episodes))
        for field, episodes in self.default.items():
            sentences.append(describe_field_fault(field, "all default", episodes))
        return " ".join(sentences)


def describe_field_fault(field: str, fault: str, episodes: Sequence[int]) -> str:
    """Return a sentence that says in which episodes a field is ``absent`` or ``all default``."""
    noun = "episodes" if len(episodes) > 1 else "episode"
    indices = listed(episodes, _MAX_LISTED_EPISODES)
    return f"The required field '{field}' is {fault} in {noun} {indices}."


def required_fields(recording: Recording) -> list[str]:
    """Return the fields that a recording must have.

    They are those in the rig's ``preflight.required``, or else every channel. ``subtasks`` is added
    if the session's taxonomy has any.

    Raises:
        ConfigError: The rig lists a field that does not exist.
    """
    rig = recording.rig
    fields = list(rig.channels if rig.preflight.required is None else rig.preflight.required)
    check_fields(fields, rig.channels)
    taxonomy = recording.session.taxonomy if recording.session else None
    if taxonomy and taxonomy.subtasks:
        fields.append("subtasks")
    return list(dict.fromkeys(fields))


def check_fields(fields: Iterable[str], channels: Iterable[str]) -> None:
    """Raise ``ConfigError`` for a field that is neither a label nor of one of the channels."""
    valid = [*channels, *LABEL_FIELDS]
    channel_names = set(valid) - set(LABEL_FIELDS)
    for field in fields:
        if field not in LABEL_FIELDS and _channel_of(field) not in channel_names:
            raise ConfigError(f"preflight.required: there is no '{field}'. {choices(field, valid)}")


def channels_of(fields: Iterable[str]) -> list[str]:
    """Return the names of the channels that the fields come from, each once."""
    return list(dict.fromkeys(_channel_of(field) for field in fields if field not in LABEL_FIELDS))


def columns_of(field: str, samples: Samples) -> list[int]:
    """Return the indices of the columns of its channel's samples that a field stands for."""
    part = field.partition(".")[2]
    return [
        index
        for index, column in enumerate(samples.columns)
        if not part or column == part or column.startswith(f"{part}.")
    ]


def _channel_of(field: str) -> str:
    return field.partition(".")[0]


def assert_required(recording: Recording, episodes: Sequence[Episode] | None = None) -> None:
    """Check that a recording has its required fields. This reads each of their channels.

    Args:
        recording: The recording.
        episodes: The episodes to check. By default, those that are not discarded.

    Raises:
        RequiredFieldError: A field is absent from an episode, or is all default in it.
    """
    if episodes is None:
        episodes = [episode for episode in read_labels(recording).episodes if not episode.discarded]
    fields = required_fields(recording)
    names = dict.fromkeys([*channels_of(fields), *_gripper_channels(recording.rig)])
    assert_fields(fields, episodes, recording.blocks(names), recording.rig)


def assert_fields(
    fields: Sequence[str],
    episodes: Sequence[Episode],
    blocks: Iterable[tuple[str, Samples]],
    rig: Rig | None = None,
) -> None:
    """Check fields in any blocks of samples, each with its channel's name, in one pass.

    The other arguments are those of ``FieldWatch``.

    Raises:
        RequiredFieldError: A field is absent from an episode, or is all default in it.
    """
    watch = FieldWatch(fields, episodes, rig)
    for name, samples in blocks:
        watch.push(name, samples)
    if error := watch.error():
        raise error


class FieldWatch:
    """Notes which fields each episode has, from blocks of samples that something else is reading.

    The rig tells where silence or zero is no fault:

    - A command that may pause is present from its first message on. A gripper's is also present
      before that, in an episode in which the gripper stands still.
    - Zero is a real command, unless it is the only target position that an arm ever gets.
    - Zero is a real reading of a kind that may hold its value, such as a gripper, and of a pad that
      is touched in another episode.

    Args:
        fields: The fields to watch.
        episodes: The episodes that must have them.
        rig: The rig. Without one, every channel is judged as a plain sensor.
    """

    def __init__(
        self, fields: Sequence[str], episodes: Sequence[Episode], rig: Rig | None = None
    ) -> None:
        self._rig = rig or Rig("no commands", {})
        self._indices = [episode.index for episode in episodes]
        self._starts_ns = np.array([episode.start_ns for episode in episodes], np.int64)
        self._ends_ns = np.array([episode.end_ns for episode in episodes], np.int64)
        self._states = {field: _initial_states(field, episodes) for field in fields}
        self._commands = {
            field: _CommandHistory(field)
            for field in fields
            if field not in LABEL_FIELDS and _channel_of(field) in self._rig.commands
        }
        self._gripper_traces = {
            name: ThinnedTrace(self._rig.channels[name]) for name in _gripper_channels(self._rig)
        }

    def push(self, name: str, samples: Samples) -> None:
        """Take in the next block of the channel ``name``."""
        if name in self._gripper_traces:
            self._gripper_traces[name].push(samples)
        if not len(samples):
            return
        for field in self._states:
            if field in LABEL_FIELDS or _channel_of(field) != name:
                continue
            if field in self._commands:
                self._commands[field].push(samples)
            self._update_states(field, samples)

    def error(self) -> RequiredFieldError | None:
        """Return what is wrong with the blocks so far, or None if nothing is."""
        absent = {}
        default = {}
        for field in self._states:
            states = self._final_states(field)
            if indices := self._episodes_in_state(states, _FieldState.ABSENT):
                absent[field] = indices
            if indices := self._episodes_in_state(states, _FieldState.DEFAULT):
                default[field] = indices
        return RequiredFieldError(absent, default) if absent or default else None

    def _update_states(self, field: str, samples: Samples) -> None:
        """Update a field in the episodes that a block reaches, unless it is filled already."""
        states = self._states[field]
        times_ns = samples.time_ns
        is_reached = (self._starts_ns <= times_ns.max()) & (self._ends_ns >= times_ns.min())
        for row in np.flatnonzero(is_reached & (states < _FieldState.FILLED.value)):
            inside = (times_ns >= self._starts_ns[row]) & (times_ns <= self._ends_ns[row])
            states[row] = max(states[row], _state_of(field, samples[inside]))

    def _episodes_in_state(self, states: _FieldStates, state: _FieldState) -> list[int]:
        return [self._indices[row] for row in np.flatnonzero(states == state).tolist()]

    def _final_states(self, field: str) -> _FieldStates:
        """Return a field's states, with the zeros that are real readings counted as filled."""
        if field in self._commands:
            return self._command_states(field)
        states = self._states[field]
        if field not in self._rig.channels:
            return states
        spec = self._rig.channels[field].spec
        is_ever_filled = (states == _FieldState.FILLED).any()
        may_be_untouched = spec.is_touch and not spec.always_noisy and is_ever_filled
        if spec.may_hold or may_be_untouched:
            return np.where(states == _FieldState.DEFAULT, _FieldState.FILLED, states)
        return states

    def _command_states(self, field: str) -> _FieldStates:
        """Return a command's states. What was sent outside an episode counts for it too."""
        history = self._commands[field]
        name = _channel_of(field)
        gripper = self._gripper_driven_by(name)

        is_present = self._states[field] != _FieldState.ABSENT
        if self._rig.channels[name].may_pause and history.first_ns is not None:
            is_present |= history.first_ns <= self._ends_ns
            if gripper is not None:
                for row in np.flatnonzero(~is_present):
                    move = gripper.largest_move(self._starts_ns[row], self._ends_ns[row])
                    is_present[row] = not move

        is_whole_channel = field == name
        zero_is_real = is_whole_channel and (gripper is not None or not history.has_position)
        state = _FieldState.FILLED if history.is_filled or zero_is_real else _FieldState.DEFAULT
        return np.where(is_present, state, _FieldState.ABSENT)

    def _gripper_driven_by(self, name: str) -> Movement | None:
        """Return the movement of the gripper that a command drives, if it drives nothing else."""
        if name not in self._gripper_traces:
            return None
        traces = {channel: trace.samples() for channel, trace in self._gripper_traces.items()}
        command = held_command(traces[name], self._rig.channels[name])
        if not command:
            return None
        links = command_links(self._rig, name, command, traces)
        if len(links) != 1:
            return None
        (link,) = links
        drives_other_joints = 0 < len(link.joints) < len(command.items)
        if drives_other_joints:
            return None
        return Movement.of(self._rig.channels[link.channel].spec, traces[link.channel])


class _CommandHistory:
    """What a command's field has held in the whole recording, inside episodes or not.

    Attributes:
        first_ns: The time of its first value, or None if it has had none.
        is_filled: Whether it was ever anything but zero.
        has_position: Whether it says where to be, rather than how fast to move or how hard to push.
            This is kept up only until it is filled, after which it makes no difference.
    """

    def __init__(self, field: str) -> None:
        self._field = field
        self.first_ns: int | None = None
        self.is_filled = False
        self.has_position = False

    def push(self, samples: Samples) -> None:
        """Take in the command's next block."""
        has_value = np.isfinite(samples.values[:, columns_of(self._field, samples)]).any(axis=1)
        if has_value.any():
            first_ns = int(samples.time_ns[has_value].min())
            if self.first_ns is None or first_ns < self.first_ns:
                self.first_ns = first_ns
        if not self.is_filled:
            self.is_filled = _state_of(self._field, samples) == _FieldState.FILLED
            self.has_position |= bool(np.isfinite(samples.field("position")).any())


def _initial_states(field: str, episodes: Sequence[Episode]) -> _FieldStates:
    """Return a field's states before any sample. Those of a label are then already final."""
    states = np.full(len(episodes), _FieldState.ABSENT, np.int64)
    if field in LABEL_FIELDS:
        for row, episode in enumerate(episodes):
            if getattr(episode, field):
                states[row] = _FieldState.FILLED
    return states


def _gripper_channels(rig: Rig) -> list[str]:
    """Return the grippers and the commands that may drive them; none unless the rig has both."""
    grippers = [name for name in rig.channels if is_gripper(rig, name)]
    commands = [
        name
        for name, channel in rig.commands.items()
        if channel.spec.per_joint and channel.of in (None, *grippers)
    ]
    return [*grippers, *commands] if grippers and commands else []


def _state_of(field: str, samples: Samples) -> _FieldState:
    """Return what some samples have of a field."""
    if samples.payloads:
        # Pictures and sounds have no parts that a field could name.
        return _FieldState.ABSENT if "." in field else _state_of_payloads(samples.payloads)
    columns = columns_of(field, samples)
    values = samples.values[:, columns]
    # A message's defaults are zero, except that a quaternion's w is 1. That may be left at 0 too.
    defaults = [1.0 if samples.columns[index] == "orientation.w" else 0.0 for index in columns]
    is_known = np.isfinite(values)
    is_default = (values == 0) | (values == defaults)
    if (is_known & ~is_default).any():
        return _FieldState.FILLED
    return _FieldState.DEFAULT if is_known.any() else _FieldState.ABSENT


def _state_of_payloads(payloads: Iterable[Picture | Sound]) -> _FieldState:
    """Return the best state of any picture or sound. No more are decoded than it takes to know."""
    state = _FieldState.ABSENT
    for payload in payloads:
        try:
            values = payload.pixels() if isinstance(payload, Picture) else payload.values
        except ChannelError:
            continue
        if np.nan_to_num(values).any():
            return _FieldState.FILLED
        if values.size:
            state = _FieldState.DEFAULT
    return state
