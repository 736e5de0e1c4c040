"""The table that leads from a kind of channel to its decoder.

Each entry of ``contact_rig.rig.KINDS`` names a ``quantity``, and ``DECODERS`` below has an entry
for each quantity. Several kinds may share one, as ``wrench`` and ``wrench_command`` do. A new kind
whose quantity is already here needs nothing in this package.

To add a quantity that has one row of numbers in each message:

1. Write a function in ``columns.py`` that says where each column lies. For a ``Range`` message::

       def range_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations:
           part = select_part(layout.tree, channel.field)
           if isinstance(part, BareNumbers):
               return name_bare_numbers(part, ["range.0"], "a range has 1")
           return {"range.0": part["range"]}

2. Add ``"range": one_row_per_message(columns.range_columns)`` to ``DECODERS``.

For anything else, such as several samples in a message, write a ``RowDecoder`` that is made from
``(channel, schema, context)``, and add the class itself. ``SoundDecoder`` is a short example.

To let a kind read one more message type, add the type to the kind's ``types``. If its fields are
laid out differently, also teach the quantity's function to find them, as ``pose_columns`` does for
a Transform. If it needs a decoder of its own, choose that here, as ``_wrench_decoder`` does.
"""

from collections.abc import Callable

from contact_rig.messages import columns, hands
from contact_rig.messages.field_path import type_at
from contact_rig.messages.joints import JogDecoder, joint_columns
from contact_rig.messages.layout import ColumnLocations, MessageLayout
from contact_rig.messages.picture import PictureDecoder
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.sound import SoundDecoder
from contact_rig.messages.table import TableDecoder
from contact_rig.messages.taxels import TaxelDecoder
from contact_rig.messages.tf_pose import TfPoseDecoder
from contact_rig.messages.trajectory_decoder import TrajectoryDecoder
from contact_rig.messages.wrench_block import WrenchBlockDecoder
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Samples

MakeDecoder = Callable[[Channel, Schema, DecoderContext], RowDecoder]


def one_row_per_message(
    find_columns: Callable[[MessageLayout, Channel], ColumnLocations | None],
    finish: Callable[[Samples], Samples] | None = None,
) -> MakeDecoder:
    """Make an entry of ``DECODERS`` for messages that each hold one row of numbers.

    Args:
        find_columns: Says where each column lies in a message, or returns None if the message is
            for another channel on the same topic. It sees locations, and no values.
        finish: Changes each block of samples afterwards. Work on the values belongs here.
    """

    def make_decoder(channel: Channel, schema: Schema, context: DecoderContext) -> RowDecoder:
        return TableDecoder(
            schema, channel.field, lambda layout: find_columns(layout, channel), finish
        )

    return make_decoder


def _wrench_decoder(channel: Channel, schema: Schema, context: DecoderContext) -> RowDecoder:
    """Choose between blocks of wrenches and single ones."""
    if type_at(schema, channel.field) == message_types.WRENCH_BLOCK:
        return WrenchBlockDecoder(schema, channel.field)
    make_decoder = one_row_per_message(columns.wrench_columns)
    return make_decoder(channel, schema, context)


def _joints_decoder(channel: Channel, schema: Schema, context: DecoderContext) -> RowDecoder:
    """Choose between trajectories, jogs, and messages that hold one row of joint values."""
    if channel.spec.is_command:
        msgtype = type_at(schema, channel.field)
        if msgtype == message_types.JOINT_TRAJECTORY:
            return TrajectoryDecoder(channel, schema, context)
        if msgtype == message_types.JOINT_JOG:
            return JogDecoder(channel, schema, context)
    return TableDecoder(
        schema, channel.field, lambda layout: joint_columns(layout, channel, context.owner_joints)
    )


def _pose_decoder(channel: Channel, schema: Schema, context: DecoderContext) -> RowDecoder:
    """Choose between a pose that is composed from /tf and one that each message holds."""
    if channel.frame:
        return TfPoseDecoder(channel, schema, context)
    make_decoder = one_row_per_message(columns.pose_columns, columns.finish_pose)
    return make_decoder(channel, schema, context)


DECODERS: dict[str, MakeDecoder] = {
    "wrench": _wrench_decoder,
    "joints": _joints_decoder,
    "joint_torques": _joints_decoder,
    "pose": _pose_decoder,
    "twist": one_row_per_message(columns.twist_columns),
    "imu": one_row_per_message(columns.imu_columns, columns.finish_imu),
    "any_numbers": one_row_per_message(columns.signal_columns),
    "taxels": TaxelDecoder,
    "keypoints": one_row_per_message(hands.hand_columns),
    "pixel_keypoints": one_row_per_message(hands.hand_2d_columns),
    "contact": one_row_per_message(hands.contact_map_columns),
    "colour": PictureDecoder,
    "depth": PictureDecoder,
    "sound": SoundDecoder,
}
