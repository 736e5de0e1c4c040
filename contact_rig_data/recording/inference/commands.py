"""Link each command to what it drives, and keep one command for each joint.

Linking fills in a command's ``of``, ``joints`` and ``interface`` from the best evidence there is:

- A Cartesian command goes to the channel whose topic is nearest in name.
- A command that names its joints goes to the part that has joints of those names.
- Any other goes to the part that is seen to follow it, which also gives the order of its joints.
- Failing that, the topic's name decides, and a hint asks the user to check.

A robot often shows one command on several topics: a leader's state, the controller's input, and the
controller's own reference. Only the one that is nearest to the operator is kept.
"""

from collections.abc import Mapping, Sequence

from contact_rig.rig import message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import (
    NAMELESS_TYPES,
    PLAIN_NUMBER_TYPES,
    ChannelGuess,
)
from contact_rig_data.recording.inference.motion import JointTrace, match_motions
from contact_rig_data.recording.inference.parts import (
    RobotPart,
    arms_with_grippers,
    best_fit,
    measured_parts,
)

# The default of MoveIt Servo's incoming_command_timeout.
_SERVO_TIMEOUT_MS = 100.0
_NAVIGATION_GOALS = ("/goal_pose", "/move_base_simple/goal")
_SCALAR_TYPES = (message_types.FLOAT32, message_types.FLOAT64)
_IDLE_MOTION_GENERATOR = (
    "it reports Franka's motion generator. Under torque control that does not run, and this is "
    "not the command."
)


def link_commands(guesses: Sequence[ChannelGuess]) -> None:
    """Complete the channel of every command, and set aside those that drive nothing."""
    parts = measured_parts(guesses)
    for guess in guesses:
        if not guess.spec.is_command:
            continue
        if not guess.commands_joints:
            _link_cartesian(guess, guesses)
        elif guess.msgtype in NAMELESS_TYPES:
            _link_nameless(guess, parts)
        else:
            _link_named(guess, parts)
        _recognise_well_known_topic(guess)


def set_rival_commands_aside(guesses: Sequence[ChannelGuess]) -> None:
    """Set aside each linked joint command if a better one drives all of its joints."""
    commands = [guess for guess in guesses if guess.driven_joints and not guess.why_set_aside]
    topic_by_name = {guess.name: guess.topic for guess in guesses}
    kept: list[ChannelGuess] = []
    for command in sorted(commands, key=_command_rank, reverse=True):
        better = [other for other in kept if _stands_for(other, command, topic_by_name)]
        if better:
            command.why_set_aside = f"it commands the same joints as {better[0].topic}."
        else:
            kept.append(command)


def _recognise_well_known_topic(command: ChannelGuess) -> None:
    """Apply what is known of the topics of MoveIt Servo, RViz and franka_ros2."""
    has_timeout = command.spec.takes_key("timeout_ms") and command.msgtype not in PLAIN_NUMBER_TYPES
    if has_timeout and names.is_servo_input(command.topic):
        command.set_key("timeout_ms", _SERVO_TIMEOUT_MS, "Servo's incoming_command_timeout")
    if command.topic in _NAVIGATION_GOALS and not command.message_count:
        command.why_set_aside = "RViz offers this topic for navigation, and nothing came on it."
    if names.is_motion_generator(command.topic):
        command.why_set_aside = "" if command.has_moved else _IDLE_MOTION_GENERATOR


def _link_cartesian(command: ChannelGuess, guesses: Sequence[ChannelGuess]) -> None:
    """Link a pose, twist or wrench command to the nearest channel of the likeliest kind."""
    for kind in command.spec.of:
        nearness_by_owner = {
            guess: names.nearness(command.topic, guess.topic)
            for guess in guesses
            if guess.channel.kind == kind
            and guess.message_count
            and not names.are_opposite(guess.topic, command.topic)
        }
        if not nearness_by_owner:
            continue
        best = max(nearness_by_owner.values())
        nearest = [owner for owner, nearness in nearness_by_owner.items() if nearness == best]
        if len(nearest) == 1:
            command.set_key("of", nearest[0].name)
        else:
            _ask_for_owner(command, nearest)
        return


def _link_named(command: ChannelGuess, parts: Sequence[RobotPart]) -> None:
    """Link a command whose messages name their joints."""
    trace = command.trace
    if trace is None or not trace.joints:
        if part := _find_part_by_topic(command, parts):
            _link(command, part, part.joints)
        return
    sharing_joints = [part for part in parts if set(part.joints) & set(trace.joints)]
    if sharing_joints:
        _link_by_shared_joints(command, trace, sharing_joints)
    else:
        _link_with_other_joint_names(command, trace, parts)


def _link_by_shared_joints(
    command: ChannelGuess, trace: JointTrace, parts: Sequence[RobotPart]
) -> None:
    """Link a command to the best of the ``parts``, each of which has some of its joints' names."""

    def rank(part: RobotPart) -> tuple[object, ...]:
        """Two arms may use the same names, so the topics and the motion count too."""
        shared = tuple(joint for joint in part.joints if joint in trace.joints)
        commanded = trace.of_joints(shared).values
        measured = part.trace.of_joints(shared).values
        nearness = part.nearness(command.topic)
        return (
            len(shared),
            part.owner.topic == command.topic,
            nearness.is_same_side,
            match_motions(commanded, measured, find_order=False).follows,
            nearness.shared_depth,
            part.reliability,
        )

    part = max(parts, key=rank)
    if command.msgtype == message_types.JOINT_JOG:
        # A jog names only the joints that are to move, and it can move any of them.
        joints = tuple(dict.fromkeys([*part.joints, *trace.joints]))
        _link(command, part, joints)
        command.set_key("joints", joints)
    else:
        owner_joints = part.owner.traced_joints
        _link(command, part, tuple(joint for joint in trace.joints if joint in owner_joints))


def _link_with_other_joint_names(
    command: ChannelGuess, trace: JointTrace, parts: Sequence[RobotPart]
) -> None:
    """Link a command whose joints have names of their own, as those of a small leader arm may."""
    own_joints = names.main_joints(trace.joints)
    fit = best_fit(command.topic, trace.of_joints(own_joints), parts, ("position",))
    if fit and fit.match.follows:
        own_by_measured = dict(zip(fit.joints, own_joints, strict=True))
        ordered = [own_by_measured[joint] for joint in fit.part.joints]
        fingers = [joint for joint in trace.joints if joint not in own_joints]
        _link(command, fit.part, fit.part.joints)
        command.set_key("joints", (*ordered, *fingers), f"in the order of {fit.part.owner.name}")
    elif part := _find_part_by_topic(command, parts):
        _link(command, part, part.joints)
        command.hints.append(f"It shares no joint's name with {part.owner.name}. Check 'of'.")


def _link_nameless(command: ChannelGuess, parts: Sequence[RobotPart]) -> None:
    """Link a command that is only numbers. The motion may show what they are."""
    named_interface: names.Interface | None = "position"  # As a trajectory point is traced.
    if command.msgtype in PLAIN_NUMBER_TYPES:
        named_interface = names.suggested_interface(command.topic)
    interfaces: tuple[names.Interface, ...] = ("position", "velocity")
    if named_interface:
        interfaces = (named_interface,)
    all_parts = [*parts, *arms_with_grippers(parts)]
    fit = best_fit(command.topic, command.trace, all_parts, interfaces) if command.trace else None

    if command.is_bare_numbers:
        if fit is None or not fit.match.leads:
            return
        command.is_bare_numbers = False
        command.hints.append(
            f"It moves {fit.match.lead_ms} ms before {fit.part.owner.topic}, so it is a command."
        )

    if fit and fit.match.follows:
        _set_interface(command, fit.interface, "the joints follow it")
        _link(command, fit.part, fit.joints)
        command.set_key("joints", fit.joints, "in the order that the motion shows")
        if not fit.match.is_order_clear:
            _ask_to_check_order(command, "some of them moved alike, or not at all")
        return

    if named_interface:
        _set_interface(command, named_interface, "by its name")
    else:
        _set_interface(command, "position", "a guess")
    if command.msgtype in _SCALAR_TYPES or len(command.traced_joints) == 1:
        _link_scalar(command, parts)
    elif fit and fit.interface == "position" and fit.match.is_near and fit.match.is_order_clear:
        _link(command, fit.part, fit.joints)
        command.set_key("joints", fit.joints, "by where the joints rest")
        _ask_to_check_order(command, "the arm was not seen to follow it")
    else:
        _link_array_by_topic(command, all_parts if command.message_count else parts)


def _link_scalar(command: ChannelGuess, parts: Sequence[RobotPart]) -> None:
    """Link one number that no joint followed. A gripper's goal may be in a unit of its own."""
    if not names.suggests_gripper(command.topic):
        command.why_set_aside = "its name suggests a command, but no joint was seen to follow it."
    elif part := _find_part_by_topic(command, parts):
        _link(command, part, part.joints)
        command.set_key("joints", part.joints[:1])
    else:
        command.set_key("joints", ("gripper",))


def _link_array_by_topic(command: ChannelGuess, parts: Sequence[RobotPart]) -> None:
    """Link an array that the motion says nothing about, to a part with as many joints."""
    if not parts:
        command.hints.append("No channel measures its joints. Give their names as 'joints'.")
        return
    if command.message_count:
        parts = [part for part in parts if len(part.joints) == len(command.traced_joints)]
    part = _find_part_by_topic(command, parts)
    if part is None:
        command.why_set_aside = "its name suggests a command, but its numbers fit no single arm."
        return
    joints = names.in_chain_order(part.joints)
    _link(command, part, joints)
    command.set_key("joints", joints, "check the order")
    cause = "the arm was not seen to follow it" if command.message_count else "none was sent"
    _ask_to_check_order(command, cause)


def _find_part_by_topic(command: ChannelGuess, parts: Sequence[RobotPart]) -> RobotPart | None:
    """Return the arm or gripper that a command's topic points to, or None.

    If parts with different joints suit it equally, the command gains a hint that names them.
    """
    joints = command.traced_joints
    has_only_fingers = bool(joints) and not names.arm_joints(joints)
    is_for_gripper = names.suggests_gripper(command.topic) or has_only_fingers
    suitable = [
        part
        for part in parts
        if part.is_gripper == is_for_gripper and not names.are_opposite(command.topic, part.side)
    ]
    if not suitable:
        return None

    best_nearness = max(part.nearness(command.topic) for part in suitable)
    nearest = [part for part in suitable if part.nearness(command.topic) == best_nearness]
    best = max(nearest, key=lambda part: part.reliability)
    if any(set(part.joints) != set(best.joints) for part in nearest):
        _ask_for_owner(command, [part.owner for part in nearest])
        return None
    return best


def _link(command: ChannelGuess, part: RobotPart, driven_joints: tuple[str, ...]) -> None:
    """Record that a command drives these joints of the channel that measures ``part``."""
    command.set_key("of", part.owner.name)
    command.driven_joints = driven_joints


def _set_interface(command: ChannelGuess, interface: names.Interface, remark: str) -> None:
    """Set ``interface``, which only plain numbers need. Other types say what they hold."""
    if command.msgtype in PLAIN_NUMBER_TYPES:
        command.set_key("interface", interface, remark)


def _ask_for_owner(command: ChannelGuess, owners: Sequence[ChannelGuess]) -> None:
    choices = " or ".join(dict.fromkeys(owner.name for owner in owners))
    command.hints.append(f"It may drive {choices}. Say which with 'of'.")


def _ask_to_check_order(command: ChannelGuess, cause: str) -> None:
    command.hints.append(
        f"Its messages name no joints, and {cause}. Check the order of 'joints' against the "
        "controller's own list."
    )


def _command_rank(command: ChannelGuess) -> tuple[bool, ...]:
    """Return a key that is greatest for commands in use, and then for those near the operator."""
    was_sent = command.message_count > 0
    is_jog = command.msgtype == message_types.JOINT_JOG
    # A jog has only velocities, so its trace never moves.
    is_in_use = command.has_moved or (is_jog and was_sent)
    is_from_operator = command.is_leader or names.suggests_leader(command.topic) or is_jog
    return (
        was_sent,
        is_in_use,
        is_from_operator,
        not names.is_motion_generator(command.topic),
        command.msgtype != message_types.CONTROLLER_STATE,
        command.channel.interface in (None, "position"),
    )


def _stands_for(
    better: ChannelGuess, command: ChannelGuess, topic_by_name: Mapping[str, str]
) -> bool:
    """Return whether ``better`` drives all the joints that ``command`` does, on the same robot."""
    if not set(command.driven_joints) <= set(better.driven_joints):
        return False
    if better.channel.of == command.channel.of:
        return True
    # Two owners usually mean two arms that use the same joint names. But a controller's state
    # measures the joints again, so its reference has an owner of its own on the same arm.
    better_owner_topic = topic_by_name[str(better.channel.of)]
    owner_topic = topic_by_name[str(command.channel.of)]
    one_is_controller_state = better_owner_topic == better.topic or owner_topic == command.topic
    is_same_robot = names.robot_namespace(better_owner_topic) == names.robot_namespace(owner_topic)
    return one_is_controller_state and is_same_robot
