"""Tell a leader device from the robot that follows it.

A leader, such as a GELLO, publishes a JointState just as the robot does, and the topics' names may
mislead. But the two show the same motion, and the leader shows it first. So of two such topics the
earlier is the command, whatever their names suggested.
"""

from collections.abc import Sequence
from itertools import permutations

from contact_rig.rig import KINDS, message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import ChannelGuess, kinds_for_type
from contact_rig_data.recording.inference.motion import is_copy, match_motions


def find_leaders(guesses: Sequence[ChannelGuess]) -> None:
    """Correct the kinds that were guessed from names, where the order in time says otherwise."""
    # Both topics were taken for measurements, and one of them leads.
    for leader, robot in permutations(_measured(guesses), 2):
        if _may_be_leader_or_robot(leader):
            lead_ms = _lead_ms(leader, robot)
            if lead_ms:
                _make_command(leader, robot, lead_ms)

    # A topic was taken for a command by its name, but it leads nothing and follows another.
    named_commands = [
        guess
        for guess in guesses
        if guess.commands_joints and _may_be_leader_or_robot(guess) and not guess.is_leader
    ]
    for robot in named_commands:
        measured = _measured(guesses)
        if any(_lead_ms(robot, other) for other in measured):
            continue
        for leader in filter(_may_be_leader_or_robot, measured):
            lead_ms = _lead_ms(leader, robot)
            if lead_ms:
                _make_command(leader, robot, lead_ms)
                _make_measured(robot, leader)


def _measured(guesses: Sequence[ChannelGuess]) -> list[ChannelGuess]:
    return [guess for guess in guesses if guess.measures_joints]


def _may_be_leader_or_robot(guess: ChannelGuess) -> bool:
    """Return whether its type serves both, and nothing else settles which it is."""
    is_joint_state = guess.msgtype == message_types.JOINT_STATE
    return is_joint_state and not names.is_motion_generator(guess.topic)


def _lead_ms(leader: ChannelGuess, robot: ChannelGuess) -> int:
    """Return how much earlier ``leader`` moves than ``robot``, or 0 if it is not its command."""
    if leader.trace is None or robot.trace is None or not robot.has_moved:
        return 0
    leader_joints = names.main_joints(leader.trace.joints)
    robot_joints = names.main_joints(robot.trace.joints)
    if not leader_joints or len(leader_joints) != len(robot_joints):
        return 0
    # A left and a right arm that carry one thing move alike, and neither leads.
    if names.are_opposite(leader.topic, robot.topic):
        return 0
    if names.are_opposite(leader_joints[0], robot_joints[0]):
        return 0

    have_same_names = set(leader_joints) == set(robot_joints)
    leader_trace = leader.trace.of_joints(leader_joints)
    robot_trace = robot.trace.of_joints(leader_joints if have_same_names else robot_joints)
    match = match_motions(leader_trace.values, robot_trace.values, find_order=not have_same_names)
    if not match.leads or is_copy(robot_trace, leader_trace, match.lead_ms):
        return 0
    return match.lead_ms


def _make_command(leader: ChannelGuess, robot: ChannelGuess, lead_ms: int) -> None:
    """Turn a guess into a command, unless that has been done for another robot."""
    if leader.is_leader:
        return
    kind = next(kind for kind in kinds_for_type(leader.msgtype) if KINDS[kind].is_command)
    leader.set_key("kind", kind)
    leader.is_leader = True
    leader.hints.append(f"It moves {lead_ms} ms before {robot.topic}, so it is the command.")


def _make_measured(robot: ChannelGuess, leader: ChannelGuess) -> None:
    """Turn a command into an arm's or a gripper's state, unless that has been done."""
    if not robot.commands_joints:
        return
    kinds = [kind for kind in kinds_for_type(robot.msgtype) if KINDS[kind].senses == "motion"]
    suggested = [kind for kind in kinds if names.suggests_kind(robot.topic, KINDS[kind])]
    robot.set_key("kind", (suggested or kinds)[0])
    robot.hints.append(f"It follows {leader.topic}, so it is the robot, despite its name.")
