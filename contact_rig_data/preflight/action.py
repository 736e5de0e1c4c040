"""Say what the state and the action of an export will be, before anything is recorded.

Nobody should learn only at export that their sessions have no action. A command that may pause
need not have been sent during the preflight. Such a *silent* command is no error, and its columns
are worked out from the rig file.
"""

from collections.abc import Iterator, Mapping

from contact_rig.rig import Rig, message_types
from contact_rig_data.export.state_action.state import ChannelColumns
from contact_rig_data.export.state_action.vectors import VectorSummary, describe_default
from contact_rig_data.preflight.report import PreflightFinding


def silent_commands(rig: Rig, columns: ChannelColumns) -> list[str]:
    """Return the commands that may pause, and that have no samples."""
    return [
        name for name, channel in rig.commands.items() if channel.may_pause and name not in columns
    ]


def describe_vectors(
    rig: Rig, columns: ChannelColumns, topic_types: Mapping[str, str]
) -> VectorSummary:
    """Return the default state and action of sessions in which every command is sent.

    Args:
        rig: The rig.
        columns: The columns of the channels that have samples in the preflight.
        topic_types: The message type of each topic, where it is known.
    """
    silent = silent_commands(rig, columns)
    expected = {name: _expected_columns(rig, name, columns, topic_types) for name in silent}
    summary = describe_default(rig, {**columns, **expected})
    notes = [f"'{name}' was silent, so its part is as the rig file implies." for name in silent]
    return VectorSummary(summary.state, summary.action, [*summary.notes, *notes])


def action_findings(
    rig: Rig, columns: ChannelColumns, vectors: VectorSummary
) -> Iterator[PreflightFinding]:
    """Warn of silent commands, and of a rig whose datasets would have no action.

    Args:
        rig: The rig.
        columns: The columns of the channels that have samples in the preflight.
        vectors: What ``describe_vectors`` gave.
    """
    silent = silent_commands(rig, columns)
    for name in silent:
        message = (
            f"No command came on {rig.channels[name].topic}. It needs only a publisher or a "
            "subscriber of the right type, but its messages were not checked."
        )
        cure = "Drive the robot through it in the trial. If that was done, correct its 'topic'."
        yield PreflightFinding("warning", "command_silent", name, message, cure)
    if not vectors.action and not silent and rig.capture.method != "human":
        message = (
            "An export of this rig's sessions will have no action, so no policy can train on it."
        )
        cure = (
            "Add a command channel for the topic that drives the robot. For hand-guided "
            "demonstrations, write 'capture: {method: kinesthetic}' in the rig file, or export "
            "with --action next-state."
        )
        yield PreflightFinding("warning", "no_action", None, message, cure)


def _expected_columns(
    rig: Rig, name: str, columns: ChannelColumns, topic_types: Mapping[str, str]
) -> tuple[str, ...]:
    """Return the columns that a silent command will have, as far as the rig file tells."""
    channel = rig.channels[name]
    if not channel.spec.per_joint:
        expected = []
        for group in channel.spec.groups:
            axes = "xyzw" if group == "orientation" else "xyz"
            expected += [f"{group}.{axis}" for axis in axes]
        return tuple(expected)

    # Unless the command lists its joints, they are those of the channel that it drives.
    driven_columns = columns.get(rig.owner_of(name) or "", ())
    driven_joints = dict.fromkeys(column.partition(".")[2] for column in driven_columns)
    joints = channel.joints or tuple(driven_joints)
    msgtype = topic_types.get(channel.topic)
    if msgtype in (message_types.FLOAT32, message_types.FLOAT64):
        joints = joints[:1]  # Such a message holds one number.
    group = "velocity" if msgtype == message_types.JOINT_JOG else channel.joint_interface
    return tuple(f"{group}.{joint}" for joint in joints)
