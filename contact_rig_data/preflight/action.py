"""What a default export will make the state and the action, and which commands were silent."""

from collections.abc import Iterator, Mapping

from contact_rig.rig import Rig, message_types
from contact_rig_data.export.vectors import VectorSummary, describe_default
from contact_rig_data.preflight.report import PreflightFinding

Columns = Mapping[str, tuple[str, ...]]

_ADD_A_COMMAND = (
    "Add a command channel for the topic that drives the robot. For hand-guided demonstrations, "
    "write 'capture: {method: kinesthetic}' in the rig file, or export with --action next-state."
)


def silent_commands(rig: Rig, heard: Columns) -> list[str]:
    """The commands that may pause, and of which nothing was ``heard``. That is no error."""
    return [name for name, each in rig.commands.items() if each.may_pause and name not in heard]


def describe_vectors(rig: Rig, heard: Columns, types: Mapping[str, str]) -> VectorSummary:
    """The default state and action of sessions in which every command is sent.

    Args:
        heard: The columns of each channel that has samples.
        types: The message type of each topic, where it is known.
    """
    silent = silent_commands(rig, heard)
    expected = {name: _expected_columns(rig, name, heard, types) for name in silent}
    summary = describe_default(rig, {**heard, **expected})
    notes = [f"'{name}' was silent, so its part is as the rig file implies." for name in silent]
    return VectorSummary(summary.state, summary.action, [*summary.notes, *notes])


def action_findings(rig: Rig, heard: Columns, vectors: VectorSummary) -> Iterator[PreflightFinding]:
    """Warnings on silent commands, and on a rig whose datasets would have no action."""
    for name in silent_commands(rig, heard):
        text = (
            f"No command came on {rig.channels[name].topic}. It needs only a publisher or a "
            "subscriber of the right type, but its messages were not checked."
        )
        cure = "Drive the robot through it in the trial. If that was done, correct its 'topic'."
        yield PreflightFinding("warning", "command_silent", name, text, cure)
    if not vectors.action and not silent_commands(rig, heard) and rig.capture.method != "human":
        text = "An export of this rig's sessions will have no action, so no policy can train on it."
        yield PreflightFinding("warning", "no_action", None, text, _ADD_A_COMMAND)


def _expected_columns(
    rig: Rig, name: str, heard: Columns, types: Mapping[str, str]
) -> tuple[str, ...]:
    """The columns that a silent command will have, as far as the rig file tells."""
    channel = rig.channels[name]
    if not channel.spec.per_joint:
        axes = {group: "xyzw" if group == "orientation" else "xyz" for group in channel.spec.groups}
        return tuple(f"{group}.{axis}" for group in axes for axis in axes[group])
    msgtype = types.get(channel.topic)
    measured = heard.get(rig.owner_of(name) or "", ())
    joints = channel.joints or tuple(dict.fromkeys(c.partition(".")[2] for c in measured))
    if msgtype in (message_types.FLOAT32, message_types.FLOAT64):
        joints = joints[:1]
    group = "velocity" if msgtype == message_types.JOINT_JOG else channel.joint_interface
    return tuple(f"{group}.{joint}" for joint in joints)
