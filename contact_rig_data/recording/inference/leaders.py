"""Tell a leader from its robot: of two topics with one motion, the earlier is the command."""

from collections.abc import Sequence
from itertools import permutations

from contact_rig.rig import KINDS, message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.candidates import accepting_kinds
from contact_rig_data.recording.inference.guess import Guess, Trace
from contact_rig_data.recording.inference.matching import is_copy, match
from contact_rig_data.recording.inference.traces import has_moved


def find_leaders(guesses: Sequence[Guess]) -> None:
    """Correct the kinds that names gave, where the order in time says otherwise."""
    measured = [guess for guess in guesses if guess.measures_joints]
    for leader, robot in permutations(measured, 2):
        if _may_be_either(leader) and (lead_ms := _lead_ms(leader, robot)):
            _make_command(leader, robot, lead_ms)
    named = [g for g in guesses if g.commands_joints and _may_be_either(g) and not g.is_leader]
    for robot in named:
        measured = [guess for guess in guesses if guess.measures_joints]
        if any(_lead_ms(robot, other) for other in measured):
            continue
        for leader in filter(_may_be_either, measured):
            if lead_ms := _lead_ms(leader, robot):
                _make_command(leader, robot, lead_ms)
                _make_measured(robot, leader)


def main_joints(trace: Trace) -> tuple[str, ...]:
    """An arm's joints without its gripper's. All joints, if they are a gripper's alone."""
    arm = tuple(joint for joint in trace.joints if not names.names_a_gripper(joint))
    return arm or trace.joints


def _may_be_either(guess: Guess) -> bool:
    """Whether its type serves both leaders and robots, and nothing else settles which it is."""
    is_joint_state = guess.msgtype == message_types.JOINT_STATE
    return is_joint_state and not names.is_motion_generator(guess.topic)


def _lead_ms(leader: Guess, robot: Guess) -> int:
    """How far one leads the other with the same motion; 0 if not as a command would."""
    if leader.trace is None or robot.trace is None or not has_moved(robot.trace.values):
        return 0
    ours = main_joints(leader.trace)
    theirs = main_joints(robot.trace)
    if not ours or len(ours) != len(theirs):
        return 0
    if names.are_opposite(leader.topic, robot.topic) or names.are_opposite(ours[0], theirs[0]):
        return 0  # Two arms that carry one thing may move alike.
    same_names = set(ours) == set(theirs)
    first = leader.trace.of_joints(ours)
    second = robot.trace.of_joints(ours if same_names else theirs)
    found = match(first.values, second.values, find_order=not same_names)
    if not found.leads or is_copy(second, first, found.lead_ms):
        return 0
    return found.lead_ms


def _make_command(leader: Guess, robot: Guess, lead_ms: int) -> None:
    if not leader.is_leader:
        kind = next(kind for kind in accepting_kinds(leader.msgtype) if KINDS[kind].is_command)
        leader.set_key("kind", kind)
        leader.is_leader = True
        leader.hints.append(f"It moves {lead_ms} ms before {robot.topic}, so it is the command.")


def _make_measured(robot: Guess, leader: Guess) -> None:
    if robot.commands_joints:
        kinds = [kind for kind in accepting_kinds(robot.msgtype) if KINDS[kind].senses == "motion"]
        hinted = [kind for kind in kinds if names.hints_at(KINDS[kind], robot.topic)]
        robot.set_key("kind", (hinted or kinds)[0])
        robot.hints.append(f"It follows {leader.topic}, so it is the robot, despite its name.")
