"""Find what each command drives, and fill in its ``of``, ``joints`` and ``interface``."""

from collections.abc import Sequence
from typing import NamedTuple

from contact_rig.rig import message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.candidates import PLAIN_NUMBERS
from contact_rig_data.recording.inference.guess import Guess, Trace
from contact_rig_data.recording.inference.leaders import main_joints
from contact_rig_data.recording.inference.matching import Match, match, velocities
from contact_rig_data.recording.inference.parts import Part, arms_with_grippers, measured_parts
from contact_rig_data.recording.inference.traces import NAMELESS_TYPES, has_moved

# The default of MoveIt Servo's incoming_command_timeout.
_SERVO_TIMEOUT_MS = 100.0
_NAVIGATION_GOALS = ("/goal_pose", "/move_base_simple/goal")
_SCALARS = (message_types.FLOAT32, message_types.FLOAT64)
_CHECK_ORDER = (
    "Its messages name no joints, and {}. Check the order of 'joints' against the controller's "
    "own list."
)
_MOTION_GENERATOR = (
    "it reports Franka's motion generator. Under torque control that does not run, and this is "
    "not the command."
)


class _Fit(NamedTuple):
    """How a command's numbers fit one part, when they are read as ``interface``."""

    part: Part
    interface: names.Interface
    found: Match

    @property
    def joints(self) -> tuple[str, ...]:
        """The part's joints, in the order of the command's numbers."""
        return tuple(self.part.joints[column] for column in self.found.order)


def link_commands(guesses: Sequence[Guess]) -> None:
    """Complete every command's channel, and set aside those that drive nothing."""
    parts = measured_parts(guesses)
    for guess in guesses:
        if not guess.channel.spec.is_command:
            continue
        if not guess.commands_joints:
            _link_cartesian(guess, guesses)
        elif guess.msgtype in NAMELESS_TYPES:
            _link_nameless(guess, parts)
        else:
            _link_named(guess, parts)
        can_stop = guess.channel.spec.takes_key("timeout_ms") and guess.msgtype not in PLAIN_NUMBERS
        if can_stop and names.is_servo_input(guess.topic):
            guess.set_key("timeout_ms", _SERVO_TIMEOUT_MS, "Servo's incoming_command_timeout")
        if guess.topic in _NAVIGATION_GOALS and not guess.count:
            guess.set_aside = "RViz offers this topic for navigation, and nothing came on it."
        if names.is_motion_generator(guess.topic):
            in_use = guess.trace is not None and has_moved(guess.trace.values)
            guess.set_aside = "" if in_use else _MOTION_GENERATOR


def _link_cartesian(command: Guess, guesses: Sequence[Guess]) -> None:
    """It belongs to the nearest channel of the likeliest kind, if one is nearer than the rest."""
    for kind in command.channel.spec.of:
        owners = [guess for guess in guesses if guess.channel.kind == kind and guess.count]
        owners = [guess for guess in owners if not names.are_opposite(guess.topic, command.topic)]
        if not owners:
            continue
        best = max(names.nearness(command.topic, guess.topic) for guess in owners)
        nearest = [g for g in owners if names.nearness(command.topic, g.topic) == best]
        if len(nearest) == 1:
            command.set_key("of", nearest[0].name)
        else:
            _ask_for_owner(command, nearest)
        return


def _link_named(command: Guess, parts: Sequence[Part]) -> None:
    """Link a command whose messages name their joints."""
    trace = command.trace
    if trace is None or not trace.joints:
        if part := _part_by_name(command, parts):
            _drive(command, part, part.joints)
        return
    namesakes = [part for part in parts if set(part.joints) & set(trace.joints)]
    if namesakes:
        part = max(namesakes, key=lambda each: _namesake_rank(command, trace, each))
        measured = part.owner.trace.joints if part.owner.trace else ()
        _drive(command, part, tuple(joint for joint in trace.joints if joint in measured))
        if command.msgtype == message_types.JOINT_JOG:  # It names only the joints that are to move.
            joints = tuple(dict.fromkeys([*part.joints, *trace.joints]))
            _drive(command, part, joints)
            command.set_key("joints", joints)
        return
    own = main_joints(trace)
    fit = _best_fit(command, trace.of_joints(own), parts, ("position",))
    if fit and fit.found.follows:
        by_joint = dict(zip(fit.joints, own, strict=True))
        ordered = [by_joint[joint] for joint in fit.part.joints]
        ordered += [joint for joint in trace.joints if joint not in own]
        _drive(command, fit.part, fit.part.joints)
        command.set_key("joints", tuple(ordered), f"in the order of {fit.part.owner.name}")
    elif part := _part_by_name(command, parts):
        _drive(command, part, part.joints)
        command.hints.append(f"It shares no joint's name with {part.owner.name}. Check 'of'.")


def _namesake_rank(command: Guess, trace: Trace, part: Part) -> tuple[object, ...]:
    """Sorts the parts that have some of a command's joints. Two arms may use the same names."""
    shared = tuple(joint for joint in part.joints if joint in trace.joints)
    ours = trace.of_joints(shared).values
    theirs = part.trace.of_joints(shared).values
    same_side, shared_namespace = part.nearness(command.topic)
    follows = match(ours, theirs, find_order=False).follows
    same_topic = part.owner.topic == command.topic
    return len(shared), same_topic, same_side, follows, shared_namespace, part.quality


def _link_nameless(command: Guess, parts: Sequence[Part]) -> None:
    """Link a command that is only numbers. The motion may show what they are."""
    named = names.named_interface(command.topic) if command.msgtype in PLAIN_NUMBERS else "position"
    interfaces: tuple[names.Interface, ...] = (named,) if named else ("position", "velocity")
    every_part = [*parts, *arms_with_grippers(parts)]
    fit = _best_fit(command, command.trace, every_part, interfaces) if command.trace else None
    if command.is_bare_numbers:
        if not (fit and fit.found.leads):
            return
        command.is_bare_numbers = False
        lead = f"{fit.found.lead_ms} ms before {fit.part.owner.topic}"
        command.hints.append(f"It moves {lead}, so it is a command.")
    if fit and fit.found.follows:
        _set_interface(command, fit.interface, "the joints follow it")
        _drive(command, fit.part, fit.joints)
        command.set_key("joints", fit.joints, "in the order that the motion shows")
        if not fit.found.is_clear:
            command.hints.append(_CHECK_ORDER.format("some of them moved alike, or not at all"))
        return
    _set_interface(command, named or "position", "by its name" if named else "a guess")
    is_scalar = command.msgtype in _SCALARS or (command.trace and len(command.trace.joints) == 1)
    if is_scalar:
        _link_scalar(command, parts)
    elif fit and fit.interface == "position" and fit.found.is_near and fit.found.is_clear:
        _drive(command, fit.part, fit.joints)
        command.set_key("joints", fit.joints, "by where the joints rest")
        command.hints.append(_CHECK_ORDER.format("the arm was not seen to follow it"))
    else:
        _link_array_by_name(command, every_part if command.count else parts)


def _link_scalar(command: Guess, parts: Sequence[Part]) -> None:
    """One number is a gripper's goal if its name says so. Its unit may be another than theirs."""
    if not names.names_a_gripper(command.topic):
        command.set_aside = "its name suggests a command, but no joint was seen to follow it."
    elif part := _part_by_name(command, parts):
        _drive(command, part, part.joints)
        command.set_key("joints", part.joints[:1])
    else:
        command.set_key("joints", ("gripper",))


def _link_array_by_name(command: Guess, parts: Sequence[Part]) -> None:
    """Link an array that the motion says nothing about, to a part with as many joints."""
    if not parts:
        command.hints.append("No channel measures its joints. Give their names as 'joints'.")
        return
    width = len(command.trace.joints) if command.trace else 0
    fitting = [part for part in parts if len(part.joints) == width] if command.count else parts
    part = _part_by_name(command, fitting)
    if part is None:
        command.set_aside = "its name suggests a command, but its numbers fit no single arm."
        return
    joints = names.in_chain_order(part.joints)
    _drive(command, part, joints)
    command.set_key("joints", joints, "check the order")
    cause = "the arm was not seen to follow it" if command.count else "none was sent"
    command.hints.append(_CHECK_ORDER.format(cause))


def _best_fit(
    command: Guess, trace: Trace, parts: Sequence[Part], interfaces: Sequence[names.Interface]
) -> _Fit | None:
    """The part that fits a trace best, among those with as many joints. Efforts fit none."""
    fits = []
    for part in parts:
        if len(part.joints) != len(trace.joints) or names.are_opposite(command.topic, part.side):
            continue
        motions = {"position": part.trace.values, "velocity": velocities(part.trace.values)}
        for interface in interfaces:
            if interface == "position" or (interface in motions and has_moved(part.trace.values)):
                found = match(trace.values, motions[interface], find_order=True)
                fits.append(_Fit(part, interface, found))

    def rank(fit: _Fit) -> tuple[object, ...]:
        return (
            fit.found.follows,
            fit.found.is_near,
            fit.part.nearness(command.topic),
            fit.part.quality,
        )

    return max(fits, key=rank, default=None)


def _part_by_name(command: Guess, parts: Sequence[Part]) -> Part | None:
    """The arm or gripper that the topic's name points to. None if it suits several alike."""
    joints = command.trace.joints if command.trace else ()
    has_only_fingers = bool(joints) and all(map(names.names_a_gripper, joints))
    for_gripper = names.names_a_gripper(command.topic) or has_only_fingers
    suitable = [
        part
        for part in parts
        if part.is_gripper == for_gripper and not names.are_opposite(command.topic, part.side)
    ]
    if not suitable:
        return None
    best = max(suitable, key=lambda part: (part.nearness(command.topic), part.quality))
    nearest = [p for p in suitable if p.nearness(command.topic) == best.nearness(command.topic)]
    if any(set(part.joints) != set(best.joints) for part in nearest):
        _ask_for_owner(command, [part.owner for part in nearest])
        return None
    return best


def _drive(command: Guess, part: Part, joints: tuple[str, ...]) -> None:
    command.set_key("of", part.owner.name)
    command.drives = joints


def _set_interface(command: Guess, interface: names.Interface, remark: str) -> None:
    if command.msgtype in PLAIN_NUMBERS:
        command.set_key("interface", interface, remark)


def _ask_for_owner(command: Guess, owners: Sequence[Guess]) -> None:
    choices = " or ".join(dict.fromkeys(owner.name for owner in owners))
    command.hints.append(f"It may drive {choices}. Say which with 'of'.")
