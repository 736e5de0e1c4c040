"""Every field that training reads must be present, and not all default, in every episode."""

from collections.abc import Iterable, Sequence

import numpy as np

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

Blocks = Iterable[tuple[str, Samples]]
LABELS = ("subtasks", "phases", "task", "outcome")
_ABSENT, _DEFAULT, _FILLED = range(3)
_MOST_LISTED = 20
_NEVER_NS = np.iinfo(np.int64).max


class RequiredFieldError(ContactRigError):
    """``absent`` and ``default`` give, for each field at fault, the indices of the episodes."""

    exit_status = 1

    def __init__(
        self, absent: dict[str, list[int]], default: dict[str, list[int]], text: str = ""
    ) -> None:
        super().__init__(absent, default, text)
        self.absent, self.default, self._text = absent, default, text

    @property
    def episodes(self) -> set[int]:
        """The indices of all the episodes at fault."""
        return {i for found in (*self.absent.values(), *self.default.values()) for i in found}

    def __str__(self) -> str:
        faults = [(name, "absent", found) for name, found in self.absent.items()]
        faults += [(name, "all default", found) for name, found in self.default.items()]
        return self._text or " ".join(describe(*fault) for fault in faults)


def describe(field: str, fault: str, episodes: Sequence[int]) -> str:
    """A sentence on one field."""
    noun = "episodes" if len(episodes) > 1 else "episode"
    return f"The required field '{field}' is {fault} in {noun} {listed(episodes, _MOST_LISTED)}."


def required_fields(recording: Recording) -> list[str]:
    """Those that the rig lists, or else every channel; and subtasks if the taxonomy has some.

    A field is a channel, a part of one such as ``arm.effort``, or one of ``LABELS``.
    """
    rig, taxonomy = recording.rig, recording.session.taxonomy if recording.session else None
    fields = list(rig.channels if rig.preflight.required is None else rig.preflight.required)
    check_fields(fields, rig.channels)
    return list(dict.fromkeys(fields + ["subtasks"] * bool(taxonomy and taxonomy.subtasks)))


def check_fields(fields: Iterable[str], channels: Iterable[str]) -> None:
    """Raise ``ConfigError`` for a field that is neither a channel's nor a label."""
    valid = [*channels, *LABELS]
    for field in fields:
        if field not in LABELS and field.partition(".")[0] not in set(valid) - set(LABELS):
            raise ConfigError(f"preflight.required: there is no '{field}'. {choices(field, valid)}")


def assert_required(recording: Recording, episodes: Sequence[Episode] | None = None) -> None:
    """Raise ``RequiredFieldError`` for ``episodes``, by default those that are not discarded."""
    if episodes is None:
        episodes = [episode for episode in read_labels(recording).episodes if not episode.discarded]
    fields = required_fields(recording)
    names = dict.fromkeys([*channels_of(fields), *_gripper_channels(recording.rig)])
    assert_fields(fields, episodes, recording.blocks(names), recording.rig)


def channels_of(fields: Iterable[str]) -> list[str]:
    """The channels that the fields come from."""
    return list(dict.fromkeys(field.partition(".")[0] for field in fields if field not in LABELS))


def assert_fields(
    fields: Sequence[str], episodes: Sequence[Episode], blocks: Blocks, rig: Rig | None = None
) -> None:
    """The same for any blocks of samples, in one pass. ``rig`` tells which are commands."""
    watch = FieldWatch(fields, episodes, rig)
    for name, samples in blocks:
        watch.push(name, samples)
    if error := watch.error():
        raise error


class FieldWatch:
    """Notes which fields each episode has, from blocks that something else is reading.

    With a ``rig``, commands are judged as commands. One that may pause is present from its first
    message on, and a gripper's also before that while the gripper stands still. Zero is a real
    command, unless it is the only target that an arm ever gets. It is also a real reading of a
    kind that may hold its values, such as a gripper, and of a pad that is touched at another time.
    """

    def __init__(
        self, fields: Sequence[str], episodes: Sequence[Episode], rig: Rig | None = None
    ) -> None:
        self._rig = rig or Rig("no commands", {})
        self._indices = [episode.index for episode in episodes]
        self._bounds = np.array([(e.start_ns, e.end_ns) for e in episodes], np.int64).reshape(-1, 2)
        self._states = {
            name: np.array(
                [_FILLED * (name in LABELS and bool(getattr(e, name))) for e in episodes]
            )
            for name in fields
        }
        self._commands = {
            field: _SentCommand(field)
            for field in fields
            if field not in LABELS and field.partition(".")[0] in self._rig.commands
        }
        self._traces = {
            name: ThinnedTrace(self._rig.channels[name]) for name in _gripper_channels(self._rig)
        }

    def push(self, name: str, samples: Samples) -> None:
        """Add a channel's next block."""
        times, bounds = samples.time_ns, self._bounds
        if name in self._traces:
            self._traces[name].push(samples)
        for field, states in self._states.items():
            if len(times) and channels_of([field]) == [name]:
                if field in self._commands:
                    self._commands[field].push(samples)
                near = (bounds[:, 0] <= times.max()) & (bounds[:, 1] >= times.min())
                for i in np.flatnonzero(near & (states < _FILLED)):
                    part = samples[(times >= bounds[i, 0]) & (times <= bounds[i, 1])]
                    states[i] = max(states[i], _state(field, part))

    def error(self) -> RequiredFieldError | None:
        """What is wrong so far, if anything is."""
        states = {field: self._final_states(field) for field in self._states}
        absent, default = (
            {
                field: [self._indices[i] for i in np.flatnonzero(found == state).tolist()]
                for field, found in states.items()
                if state in found
            }
            for state in (_ABSENT, _DEFAULT)
        )
        return RequiredFieldError(absent, default) if absent or default else None

    def _final_states(self, field: str) -> np.ndarray:
        """A field's state in each episode."""
        if field in self._commands:
            return self._command_states(field)
        states = self._states[field]
        if field not in self._rig.channels:
            return states
        spec = self._rig.channels[field].spec
        may_be_untouched = spec.is_touch and not spec.always_noisy and _FILLED in states
        if spec.may_hold or may_be_untouched:
            return np.where(states == _DEFAULT, _FILLED, states)
        return states

    def _command_states(self, field: str) -> np.ndarray:
        """A command's state in each episode, with what was sent outside the episode counted."""
        sent = self._commands[field]
        name = field.partition(".")[0]
        gripper = self._gripper_of(name)
        present = self._states[field] != _ABSENT
        if self._rig.channels[name].may_pause and sent.first_ns != _NEVER_NS:
            present |= sent.first_ns <= self._bounds[:, 1]
            for i in np.flatnonzero(~present):
                present[i] = gripper is not None and not gripper.largest_move(*self._bounds[i])
        zero_is_real = field == name and (gripper is not None or not sent.has_position)
        state = _FILLED if sent.is_filled or zero_is_real else _DEFAULT
        return np.where(present, state, _ABSENT)

    def _gripper_of(self, name: str) -> Movement | None:
        """The movement of the gripper that a command drives, if it drives nothing else."""
        if name not in self._traces:
            return None
        traces = {each: trace.samples() for each, trace in self._traces.items()}
        command = held_command(traces[name], self._rig.channels[name])
        links = command_links(self._rig, name, command, traces) if command else []
        if not command or len(links) != 1 or 0 < len(links[0].joints) < len(command.items):
            return None
        return Movement.of(self._rig.channels[links[0].channel].spec, traces[links[0].channel])


class _SentCommand:
    """What a command's field held in the whole recording, inside episodes or not.

    Attributes:
        first_ns: The time of its first value.
        is_filled: Whether it was ever anything but zero.
        has_position: Whether it says where to be, rather than how fast to move or how hard to push.
    """

    def __init__(self, field: str) -> None:
        self._field = field
        self.first_ns = _NEVER_NS
        self.is_filled = False
        self.has_position = False

    def push(self, samples: Samples) -> None:
        known = np.isfinite(samples.values[:, columns_of(self._field, samples)]).any(axis=1)
        self.first_ns = int(samples.time_ns[known].min(initial=self.first_ns))
        if not self.is_filled:
            self.is_filled = _state(self._field, samples) == _FILLED
            self.has_position |= bool(np.isfinite(samples.field("position")).any())


def _gripper_channels(rig: Rig) -> list[str]:
    """The grippers and the commands that may drive them; none unless the rig has both."""
    grippers = [name for name in rig.channels if is_gripper(rig, name)]
    commands = [
        name
        for name, channel in rig.commands.items()
        if channel.spec.per_joint and channel.of in (None, *grippers)
    ]
    return [*grippers, *commands] if grippers and commands else []


def columns_of(field: str, samples: Samples) -> list[int]:
    """The columns of its channel that a field stands for."""
    part = field.partition(".")[2]
    named = enumerate(samples.columns)
    return [i for i, name in named if not part or f"{name}.".startswith(f"{part}.")]


def _state(field: str, samples: Samples) -> int:
    """A message's defaults are zero, except that a quaternion's ``w`` is 1."""
    if samples.payloads:
        states = map(_payload_state, samples.payloads if "." not in field else ())
        best = _ABSENT
        while best < _FILLED and (state := next(states, None)) is not None:
            best = max(best, state)
        return best
    columns = columns_of(field, samples)
    values, names = samples.values[:, columns], [samples.columns[i] for i in columns]
    known = np.isfinite(values)
    unset = (values == 0) | (values == [float(name == "orientation.w") for name in names])
    return _FILLED if (known & ~unset).any() else _DEFAULT if known.any() else _ABSENT


def _payload_state(payload: Picture | Sound) -> int:
    try:
        values = payload.pixels() if isinstance(payload, Picture) else payload.values
    except ChannelError:
        return _ABSENT
    return _FILLED if np.nan_to_num(values).any() else _DEFAULT if values.size else _ABSENT
