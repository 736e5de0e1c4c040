"""Take a bag through every step of drafting: guess its channels, measure them, and add hints."""

import re
from collections.abc import Mapping, Sequence

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.draft import other_topics, timing
from contact_rig_data.draft.cameras import complete_camera, drop_extra_transports
from contact_rig_data.draft.joints import link_owners, set_copies_aside, split_by_joints
from contact_rig_data.draft.observation import ObservedChannel, observe_channels
from contact_rig_data.draft.rig_text import Draft, DraftChannel
from contact_rig_data.recording.inference import ChannelGuess, guess_channels
from contact_rig_data.recording.own_topics import read_receive_clock

_FRANKA_WRENCH_TOPIC = re.compile(r"/external_wrench_in_(stiffness|base)_frame$")


def draft_rig(reader: Reader, name: str, source: str) -> Draft:
    """Draft a rig file with the channels that a bag's topics seem to be.

    Args:
        reader: The bag.
        name: The rig's name.
        source: What to call the bag in comments and errors, such as ``the bag trial_1``.

    Raises:
        ChannelError: No topic can be a channel. The message lists the topics, with hints.
    """
    use_sim_time = _has_sim_clock(reader)
    guesses = {guess.name: guess for guess in guess_channels(reader)}
    clock = read_receive_clock(reader, use_sim_time)
    observations = observe_channels(
        reader, {guess.name: guess.channel for guess in guesses.values()}, clock
    )
    drop_extra_transports(observations.values())
    usable = {
        guesses[guess_name]: observed
        for guess_name, observed in observations.items()
        if not observed.why_unusable
    }

    shared_lag_ns = _shared_lag_ns(usable)
    first_ns, last_ns = reader.span or (0, 0)
    bag_span_ns = (clock.now(first_ns), clock.now(last_ns))
    drafted: list[DraftChannel] = []
    for guess, observed in usable.items():
        drafted += _draft_channels(reader, guess, observed, shared_lag_ns, bag_span_ns)
    _number_repeated_names(drafted)
    set_copies_aside(drafted, guesses)
    link_owners(drafted, guesses)
    channels = [channel for channel in drafted if not channel.why_set_aside]
    set_aside = [channel for channel in drafted if channel.why_set_aside]

    # For each guessed topic, why it is no channel. The text is empty if nothing spoke against it.
    reasons = {observed.channel.topic: observed.why_unusable for observed in observations.values()}
    reasons |= {channel.topic: channel.why_set_aside for channel in set_aside}
    unused = other_topics.describe_unused_topics(reader, _used_topics(channels))
    left_out = {topic: reasons.get(topic) or description for topic, description in unused.items()}
    if not channels:
        listing = "".join(f"\n  {topic}: {text}" for topic, text in left_out.items())
        raise ChannelError(f"No topic in {source} can be a channel.{listing}")

    suggested = list(set_aside)
    if tool_pose := other_topics.suggest_pose_from_tf(reader, channels):
        suggested.append(tool_pose)
    never_guessed = [topic for topic in unused if topic not in reasons]
    suggested += other_topics.suggest_field_channels(reader, never_guessed)
    _number_repeated_names([*channels, *suggested])

    hints = _clock_hints(shared_lag_ns) + _action_hints(channels)
    return Draft(name, source, channels, left_out, use_sim_time, hints, suggested)


def _has_sim_clock(reader: Reader) -> bool:
    info = reader.topics.get(topics.SIM_CLOCK.name)
    return bool(info and info.count and info.schema.msgtype == topics.SIM_CLOCK.msgtype)


def _shared_lag_ns(usable: Mapping[ChannelGuess, ObservedChannel]) -> float:
    """Return the long lag from stamp to receipt that all stamped topics have, or else 0."""
    lag_by_topic = {
        guess.topic: timing.usual_lag_ns(observed.times())
        for guess, observed in usable.items()
        if not timing.is_trajectory(guess)
    }
    return timing.find_shared_lag_ns([lag for lag in lag_by_topic.values() if lag is not None])


def _draft_channels(
    reader: Reader,
    guess: ChannelGuess,
    observed: ObservedChannel,
    shared_lag_ns: float,
    bag_span_ns: tuple[int, int],
) -> list[DraftChannel]:
    """Return the measured channel for one guess, or one for each group of its joints."""
    whole = _channel_as_guessed(guess)
    if not observed.sample_count:
        whole.hints.append(
            "No command came on it. Check that this is the topic that drives the robot."
        )
        return [whole]

    channels = []
    for channel, times in split_by_joints(whole, observed, guess):
        has_rate = True
        if channel.spec.is_command:
            has_rate = timing.is_steady_stream(guess, times, bag_span_ns, observed.is_cut_short)
        if has_rate:
            timing.add_rate(channel, times)
        if not timing.is_trajectory(guess):
            timing.add_clock(channel, times, shared_lag_ns)
        if observed.grid:
            row_count, _ = observed.grid
            doubt = "; check that it is one row" if row_count == 1 else ""
            channel.set_key("grid", observed.grid, f"rows and columns{doubt}")
        if observed.picture:
            complete_camera(channel, observed, reader)
        channels.append(channel)
    return channels


def _channel_as_guessed(guess: ChannelGuess) -> DraftChannel:
    """Return a channel with the keys and hints that the inference found."""
    channel = DraftChannel(
        guess.name,
        guess.channel.kind,
        guess.topic,
        hints=list(guess.hints),
        why_set_aside=guess.why_set_aside,
        guess_name=guess.name,
    )
    for key, remark in guess.remarks.items():
        if key != "kind":
            channel.set_key(key, getattr(guess.channel, key), remark)
    if guess.channel.hand:
        channel.set_key("hand", guess.channel.hand)
    if _FRANKA_WRENCH_TOPIC.search(guess.topic):
        other_topics.set_franka_sign(channel)
    return channel


def _number_repeated_names(channels: Sequence[DraftChannel]) -> None:
    """Add ``_2``, ``_3`` and so on to each name that an earlier channel has too."""
    taken: set[str] = set()
    for channel in channels:
        stem = channel.name
        number = 1
        while channel.name in taken:
            number += 1
            channel.name = f"{stem}_{number}"
        taken.add(channel.name)


def _used_topics(channels: Sequence[DraftChannel]) -> set[str]:
    """Return the channels' own topics and those of their CameraInfo."""
    used = set()
    for channel in channels:
        used.add(channel.topic)
        used.add(channel.key_values.get("camera_info", ""))
    return used


def _clock_hints(shared_lag_ns: float) -> list[str]:
    if not shared_lag_ns:
        return []
    return [
        f"All stamps lie {abs(shared_lag_ns) / SECOND:.1f} s from their receipt. If the sensors "
        "share a clock, that is harmless. If not, give each 'clock: device'."
    ]


def _action_hints(channels: Sequence[DraftChannel]) -> list[str]:
    """Return a hint if an export would have no action, or one that drives an arm twice."""
    commands = [channel for channel in channels if channel.spec.is_command]
    arm_names = {
        channel.name
        for channel in channels
        if channel.spec.subject == "arm" and not channel.spec.is_command
    }
    if arm_names and not commands:
        return [
            "No command was found, so an export will have no action. Add the topic that drives the "
            "robot. For hand-guided demonstrations, write 'capture: {method: kinesthetic}'."
        ]

    joint_commands = [
        command
        for command in commands
        if command.spec.per_joint and command.key_values.get("of") in arm_names
    ]
    tool_commands = [command for command in commands if _moves_the_tool(command)]
    if joint_commands and tool_commands:
        return [
            f"'{tool_commands[0].name}' and '{joint_commands[0].name}' may drive the same arm, and "
            "both would be in the action. If a controller makes one from the other, keep the one "
            "that a policy should send."
        ]
    return []


def _moves_the_tool(command: DraftChannel) -> bool:
    """Return whether a command sets the tool's pose or velocity, and not joints or a force."""
    spec = command.spec
    return not spec.per_joint and bool(spec.latency and spec.latency.motion)
