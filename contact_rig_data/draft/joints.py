"""Make one drafted channel for each arm and each gripper, and link the commands to them.

The inference makes one guess for a topic, but ``/joint_states`` often carries several parts of a
robot, and the same joints often come on several topics. So there are three steps:

1. ``split_by_joints`` gives each publisher on a topic, and each gripper, a channel of its own.
2. ``set_copies_aside`` keeps one of the channels that measure the very same joints.
3. ``link_owners`` points each ``of`` at a channel that is still there after those two.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from contact_rig.rig import KINDS, message_types
from contact_rig_data.draft.observation import (
    ObservedChannel,
    StampsAndReceipts,
    in_order_of_receipt,
)
from contact_rig_data.draft.rig_text import DraftChannel
from contact_rig_data.recording.inference import ChannelGuess, names
from contact_rig_data.recording.inference.motion import JointTrace, has_moved, is_copy

_TimesByJoints = dict[tuple[str, ...], StampsAndReceipts]


class _OwnerRank(NamedTuple):
    """How well a channel suits as another's ``of``. The greatest is the best."""

    shared_joint_count: int
    is_inferred_owner: bool
    nearness: names.TopicNearness


def split_by_joints(
    channel: DraftChannel, observed: ObservedChannel, guess: ChannelGuess
) -> Iterator[tuple[DraftChannel, StampsAndReceipts]]:
    """Yield the channels that one guess gives, each with its ``joints`` and its messages' times.

    Publishers that share a topic become a channel each, and so does a gripper among an arm's
    joints. A channel with no joints, or with nothing to split, is yielded itself.

    Args:
        channel: The channel for the whole topic.
        observed: What the bag shows of it.
        guess: The guess that it comes from.
    """
    joint_sets = observed.times_by_joints
    joints = tuple(dict.fromkeys(joint for joint_set in joint_sets for joint in joint_set))
    # A decoder numbers the joints that have no names, and calls a lone number "gripper".
    are_numbered = bool(joints) and all(joint.isdigit() for joint in joints)
    are_valid_names = all(joint and joint == joint.strip() for joint in joints)
    if are_numbered and not channel.spec.is_command:
        channel.hints.append(f"Its {len(joints)} joints have no names. Give them as 'joints'.")
    if are_numbered or not are_valid_names or joints in ((), ("gripper",)):
        yield channel, observed.times()
        return

    # The topic has several publishers if its messages differ, and no joint comes in two sets.
    is_shared_topic = len(joint_sets) > 1 and sum(map(len, joint_sets)) == len(joints)
    groups: _TimesByJoints = {joints: observed.times()}
    # One publisher of jogs sends different sets too, because it names only the joints that move.
    if is_shared_topic and guess.msgtype != message_types.JOINT_JOG:
        groups = {group: in_order_of_receipt(times) for group, times in joint_sets.items() if group}
    is_of_arm = channel.spec.subject == "arm" and not channel.spec.is_touch
    if is_of_arm and _gripper_reads(guess) and not guess.channel.joints:
        groups = _with_grippers_apart(groups)

    if len(groups) == 1:
        if "joints" not in channel.keys:
            channel.set_key("joints", joints)
        yield channel, observed.times()
        return
    for group in sorted(groups, key=len, reverse=True):
        part = _channel_for_joints(channel, group, guess)
        if is_shared_topic:
            part.hints.append(f"These joints come in messages of their own on {channel.topic}.")
        yield part, groups[group]


def set_copies_aside(channels: Sequence[DraftChannel], guesses: Mapping[str, ChannelGuess]) -> None:
    """Of the channels that measure the very same joints, set all but the best aside.

    Otherwise an export's state would hold those joints twice. ``guesses`` are by name.
    """
    measured = [
        channel
        for channel in channels
        if guesses[channel.guess_name].measures_joints and channel.joints
    ]
    for channel, better in permutations(measured, 2):
        if channel.why_set_aside or better.why_set_aside:
            continue
        have_same_joints = set(channel.joints) == set(better.joints)
        if not have_same_joints or names.are_opposite(channel.topic, better.topic):
            continue
        guess = guesses[channel.guess_name]
        better_guess = guesses[better.guess_name]
        if _copy_rank(channel, guess) > _copy_rank(better, better_guess):
            continue  # The pair also comes the other way round.
        trace = _trace_of(channel, guess)
        better_trace = _trace_of(better, better_guess)
        if trace is None or better_trace is None:
            continue

        # A gripper that has a topic of its own is often repeated among the arm's joints.
        is_repeated = _was_split_off(channel, guess) and not _was_split_off(better, better_guess)
        if is_repeated or is_copy(trace, better_trace) or is_copy(better_trace, trace):
            channel.why_set_aside = f"it has the same joints as {better.topic}."
        elif guess.msgtype == better_guess.msgtype and not has_moved(trace.values):
            channel.hints.append(
                f"It has the same joints as {better.name}, and neither moved. If it is a leader "
                "that the robot follows, make it a joint_command."
            )


def link_owners(channels: Sequence[DraftChannel], guesses: Mapping[str, ChannelGuess]) -> None:
    """Point each ``of`` at a channel of the draft, now that some are split or set aside.

    The owner is the channel that has most of the joints concerned, or else the one that the
    inference chose. ``guesses`` are by name.
    """
    kept = [channel for channel in channels if not channel.why_set_aside]
    for channel in channels:
        guess = guesses[channel.guess_name]
        inferred_owner = guesses.get(guess.channel.of or "")
        # The inference links only commands. An external torque is first linked here.
        links_by_own_joints = channel.spec.per_joint and not channel.spec.is_command
        if inferred_owner is None and not links_by_own_joints:
            continue

        joints = _joints_concerned(channel, guess, inferred_owner)
        ranks = {
            owner.name: _OwnerRank(
                shared_joint_count=len(joints & set(owner.joints)),
                is_inferred_owner=owner.guess_name == guess.channel.of,
                nearness=names.nearness(channel.topic, owner.topic),
            )
            for owner in kept
            if owner.kind in channel.spec.of
        }
        suitable = [
            name
            for name, rank in ranks.items()
            if rank.shared_joint_count or rank.is_inferred_owner
        ]
        if suitable:
            channel.set_key("of", max(suitable, key=lambda name: ranks[name]))
            continue
        channel.keys.pop("of", None)
        if ranks:
            channel.hints.append(f"If it belongs to {' or '.join(ranks)}, add 'of'.")


def _gripper_reads(guess: ChannelGuess) -> bool:
    """Return whether a channel of the kind ``gripper`` can read this topic's type."""
    return guess.msgtype in KINDS["gripper"].types


def _with_grippers_apart(groups: _TimesByJoints) -> _TimesByJoints:
    """Split each group that has both an arm's joints and a gripper's into two."""
    split = {}
    for group, times in groups.items():
        arm = names.arm_joints(group)
        fingers = tuple(joint for joint in group if joint not in arm)
        if arm:
            split[arm] = times
        if fingers:
            split[fingers] = times
    return split


def _channel_for_joints(
    whole: DraftChannel, joints: tuple[str, ...], guess: ChannelGuess
) -> DraftChannel:
    """Return a copy of a channel for some of its joints. Fingers alone make it a gripper's."""
    part = replace(whole, keys=dict(whole.keys), hints=list(whole.hints))
    part.set_key("joints", joints)
    if names.arm_joints(joints):
        return part
    if whole.spec.is_command:
        part.name = "gripper_command"
    elif guess.measures_joints and _gripper_reads(guess):
        part.name = "gripper"
        part.kind = "gripper"
    return part


def _was_split_off(channel: DraftChannel, guess: ChannelGuess) -> bool:
    """Return whether a channel is a gripper that was taken out of an arm's topic."""
    return channel.kind != guess.channel.kind


def _copy_rank(channel: DraftChannel, guess: ChannelGuess) -> tuple[bool, bool, int]:
    """Return a key that is greatest for the copy to keep. A controller's state can fall silent."""
    return (
        guess.msgtype != message_types.CONTROLLER_STATE,
        not _was_split_off(channel, guess),
        guess.message_count,
    )


def _trace_of(channel: DraftChannel, guess: ChannelGuess) -> JointTrace | None:
    """Return the trace of a channel's own joints, or None if not all of them were traced."""
    if guess.trace is None or not set(channel.joints) <= set(guess.trace.joints):
        return None
    return guess.trace.of_joints(channel.joints)


def _joints_concerned(
    channel: DraftChannel, guess: ChannelGuess, inferred_owner: ChannelGuess | None
) -> set[str]:
    """Return the measured joints that a channel belongs to. For a Cartesian command, its arm's."""
    if inferred_owner is None:
        return set(channel.joints)
    if not channel.spec.per_joint:
        return set(names.arm_joints(inferred_owner.traced_joints))
    # A command that was split keeps its own share. A leader may have other names than the robot.
    driven = set(guess.driven_joints)
    return (set(channel.joints) & driven) or driven
