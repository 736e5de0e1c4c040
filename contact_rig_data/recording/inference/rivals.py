"""Of several commands for the same joints, keep the one that the operator gives."""

from collections.abc import Sequence

from contact_rig.rig import message_types
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import Guess
from contact_rig_data.recording.inference.traces import has_moved


def choose_among_rivals(guesses: Sequence[Guess]) -> None:
    """Set aside each joint command all of whose joints a better one drives."""
    commands = [guess for guess in guesses if guess.drives and not guess.set_aside]
    topics = {guess.name: guess.topic for guess in guesses}
    kept: list[Guess] = []
    for command in sorted(commands, key=_merit, reverse=True):
        better = [each for each in kept if _stands_for(each, command, topics)]
        if better:
            command.set_aside = f"it commands the same joints as {better[0].topic}."
        else:
            kept.append(command)


def _merit(command: Guess) -> tuple[bool, ...]:
    """Sorts commands: those in use first, and among them the nearest to the operator."""
    is_jog = command.msgtype == message_types.JOINT_JOG
    in_motion = command.trace is not None and has_moved(command.trace.values)
    is_position = command.channel.interface in (None, "position")
    return (
        command.count > 0,
        in_motion or (is_jog and command.count > 0),
        command.is_leader or names.names_a_leader(command.topic) or is_jog,
        not names.is_motion_generator(command.topic),
        command.msgtype != message_types.CONTROLLER_STATE,
        is_position,
    )


def _stands_for(better: Guess, command: Guess, topics: dict[str, str]) -> bool:
    """Whether one command drives all that another does. Two arms may use the same joint names."""
    if not set(command.drives) <= set(better.drives):
        return False
    if better.channel.of == command.channel.of:
        return True
    # A controller's state measures the joints again, so its reference has an owner of its own.
    owner = topics[str(better.channel.of)]
    other_owner = topics[str(command.channel.of)]
    has_own_state = owner == better.topic or other_owner == command.topic
    return has_own_state and _robot_namespace(owner) == _robot_namespace(other_owner)


def _robot_namespace(topic: str) -> str:
    """A topic's namespace, without the part that a controller or a broadcaster adds."""
    namespace = topic.split("/")[:-1]
    if namespace and ("controller" in namespace[-1] or "broadcaster" in namespace[-1]):
        namespace.pop()
    return "/".join(namespace)
