"""Channels of joints: one for each arm and gripper, each once, and linked with ``of``."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

from contact_rig.rig import KINDS, message_types
from contact_rig.samples import Times
from contact_rig_data.draft.observation import Observation, joined
from contact_rig_data.draft.text import Entry
from contact_rig_data.recording.inference import Guess, names
from contact_rig_data.recording.inference.guess import Trace
from contact_rig_data.recording.inference.matching import is_copy
from contact_rig_data.recording.inference.traces import has_moved

_MAY_LEAD = (
    "It has the same joints as {}, and neither moved. If it is a leader that the robot follows, "
    "make it a joint_command."
)


def split_by_joints(entry: Entry, one: Observation, guess: Guess) -> Iterator[tuple[Entry, Times]]:
    """An entry with its ``joints`` and its (N, 2) times, or several of them.

    Publishers that share a topic become an entry each, and so does a gripper among an arm's joints.
    """
    joints = tuple(dict.fromkeys(joint for group in one.groups for joint in group))
    listable = all(joint and joint == joint.strip() for joint in joints)
    if joints and all(joint.isdigit() for joint in joints) and not entry.spec.is_command:
        entry.hints.append(f"Its {len(joints)} joints have no names. Give them as 'joints'.")
    if not listable or joints in ((), ("gripper",)) or all(joint.isdigit() for joint in joints):
        yield entry, one.times
        return
    groups = {joints: one.times}
    is_shared = len(one.groups) > 1 and sum(map(len, one.groups)) == len(joints)
    if is_shared and guess.msgtype != message_types.JOINT_JOG:
        groups = {group: joined(parts) for group, parts in one.groups.items() if group}
    if guess.msgtype in KINDS["gripper"].types and not guess.channel.joints:
        groups = dict(_grippers_apart(entry, groups))
    if len(groups) == 1:
        entry.keys.setdefault("joints", (joints, ""))
        yield entry, one.times
        return
    for group in sorted(groups, key=len, reverse=True):
        part = replace(entry, keys=entry.keys | {"joints": (group, "")}, hints=list(entry.hints))
        if is_shared:
            part.hints.append(f"These joints come in messages of their own on {entry.topic}.")
        if all(map(names.names_a_gripper, group)):
            if entry.spec.is_command:
                part.name = "gripper_command"
            elif guess.measures_joints and guess.msgtype in KINDS["gripper"].types:
                part = replace(part, name="gripper", kind="gripper")
        yield part, groups[group]


def _grippers_apart(
    entry: Entry, groups: Mapping[tuple[str, ...], Times]
) -> Iterator[tuple[tuple[str, ...], Times]]:
    """The groups, with a gripper's joints taken out of those that move an arm too."""
    moves_an_arm = entry.spec.subject == "arm" and not entry.spec.is_touch
    for group, times in groups.items():
        fingers = tuple(joint for joint in group if moves_an_arm and names.names_a_gripper(joint))
        others = tuple(joint for joint in group if joint not in fingers)
        for part in filter(None, (others, fingers)):
            yield part, times


def set_copies_aside(entries: Sequence[Entry], guesses: Mapping[str, Guess]) -> None:
    """Of the entries that measure the very same joints, keep the best. The state has each once."""
    measured = [e for e in entries if guesses[e.guess].measures_joints and _joints(e)]
    for entry, other in permutations(measured, 2):
        guess = guesses[entry.guess]
        other_guess = guesses[other.guess]
        if entry.set_aside or other.set_aside or set(_joints(entry)) != set(_joints(other)):
            continue
        if names.are_opposite(entry.topic, other.topic):
            continue
        if _merit(entry, guess) > _merit(other, other_guess):
            continue
        trace = _trace(entry, guess)
        other_trace = _trace(other, other_guess)
        if trace is None or other_trace is None:
            continue
        is_republished = entry.kind != guess.channel.kind and other.kind == other_guess.channel.kind
        if is_republished or is_copy(trace, other_trace) or is_copy(other_trace, trace):
            entry.set_aside = f"it has the same joints as {other.topic}."
        elif guess.msgtype == other_guess.msgtype and not has_moved(trace.values):
            entry.hints.append(_MAY_LEAD.format(other.name))


def _merit(entry: Entry, guess: Guess) -> tuple[bool, bool, int]:
    """Sorts copies. A controller's state can fall silent, and a gripper's own topic is first."""
    has_own_topic = entry.kind == guess.channel.kind
    return guess.msgtype != message_types.CONTROLLER_STATE, has_own_topic, guess.count


def _trace(entry: Entry, guess: Guess) -> Trace | None:
    joints = _joints(entry)
    if guess.trace is None or not set(joints) <= set(guess.trace.joints):
        return None
    return guess.trace.of_joints(joints)


def link_owners(entries: Sequence[Entry], guesses: Mapping[str, Guess]) -> None:
    """Point each ``of`` at an entry of the draft, now that channels are split or set aside."""
    kept = [entry for entry in entries if not entry.set_aside]
    for entry in entries:
        guess = guesses[entry.guess]
        owners = [owner for owner in kept if owner.kind in entry.spec.of]
        first_choice = guesses.get(guess.channel.of or "")
        if first_choice is None and (entry.spec.is_command or not entry.spec.per_joint):
            continue
        joints = _joints_to_link(entry, guess, first_choice)
        ranks = {
            owner.name: (
                len(joints & set(_joints(owner))),
                owner.guess == guess.channel.of,
                names.nearness(entry.topic, owner.topic),
            )
            for owner in owners
        }
        suitable = [name for name, rank in ranks.items() if rank[0] or rank[1]]
        if suitable:
            entry.keys["of"] = max(suitable, key=ranks.__getitem__), ""
            continue
        entry.keys.pop("of", None)
        if owners:
            entry.hints.append(f"If it belongs to {' or '.join(ranks)}, add 'of'.")


def _joints_to_link(entry: Entry, guess: Guess, first_choice: Guess | None) -> set[str]:
    """The measured joints that an entry concerns. For a Cartesian command, its arm's."""
    own = set(_joints(entry))
    if first_choice is None:
        return own
    if entry.spec.per_joint:
        return own & set(guess.drives) or set(guess.drives)
    arm = first_choice.trace.joints if first_choice.trace else ()
    return {joint for joint in arm if not names.names_a_gripper(joint)}


def _joints(entry: Entry) -> tuple[str, ...]:
    return tuple(entry.keys.get("joints", ((), ""))[0])
