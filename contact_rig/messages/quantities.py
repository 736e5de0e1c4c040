"""The decoder of each ``quantity`` in the table of kinds.

Most are one function that says where a message's numbers lie, as ``twist_columns`` does.
"""

from collections.abc import Callable

from contact_rig.messages import columns, hands
from contact_rig.messages.field_path import type_at
from contact_rig.messages.jog import JogDecoder
from contact_rig.messages.joints import joint_columns
from contact_rig.messages.layout import Columns, Layout
from contact_rig.messages.payloads import PictureDecoder, SoundDecoder
from contact_rig.messages.row_decoder import Context, RowDecoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.table import Tabulator
from contact_rig.messages.taxels import TaxelTabulator
from contact_rig.messages.tf_pose import TfPoseDecoder
from contact_rig.messages.trajectory import TrajectoryDecoder
from contact_rig.messages.wrench_block import WrenchBlockDecoder
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Samples

MakeDecoder = Callable[[Channel, Schema, Context], RowDecoder]


def tabulated(
    find_columns: Callable[[Layout, Channel], Columns | None],
    finish: Callable[[Samples], Samples] | None = None,
) -> MakeDecoder:
    """A decoder that gives one row for each message.

    Args:
        find_columns: Where each column lies in a message; None if it is not for this channel.
        finish: What is done to the values of each block afterwards.
    """

    def make(channel: Channel, schema: Schema, context: Context) -> RowDecoder:
        return Tabulator(schema, channel.field, lambda m: find_columns(m, channel), finish)

    return make


def _wrench(channel: Channel, schema: Schema, context: Context) -> RowDecoder:
    if type_at(schema, channel.field) == message_types.WRENCH_BLOCK:
        return WrenchBlockDecoder(schema, channel.field)
    return tabulated(columns.wrench_columns)(channel, schema, context)


def _joints(channel: Channel, schema: Schema, context: Context) -> RowDecoder:
    command_type = type_at(schema, channel.field) if channel.spec.is_command else None
    if command_type == message_types.JOINT_TRAJECTORY:
        return TrajectoryDecoder(channel, schema, context)
    if command_type == message_types.JOINT_JOG:
        return JogDecoder(channel, schema, context.owner_joints)
    return Tabulator(
        schema, channel.field, lambda layout: joint_columns(layout, channel, context.owner_joints)
    )


def _pose(channel: Channel, schema: Schema, context: Context) -> RowDecoder:
    if channel.frame:
        return TfPoseDecoder(channel, schema, context)
    return tabulated(columns.pose_columns, columns.finish_pose)(channel, schema, context)


DECODERS: dict[str, MakeDecoder] = {
    "wrench": _wrench,
    "joints": _joints,
    "joint_torques": _joints,
    "pose": _pose,
    "twist": tabulated(columns.twist_columns),
    "imu": tabulated(columns.imu_columns, columns.finish_imu),
    "any_numbers": tabulated(columns.signal_columns),
    "taxels": TaxelTabulator,
    "keypoints": tabulated(hands.hand_columns),
    "pixel_keypoints": tabulated(hands.hand_2d_columns),
    "contact": tabulated(hands.contact_map_columns),
    "colour": PictureDecoder,
    "depth": PictureDecoder,
    "sound": SoundDecoder,
}
