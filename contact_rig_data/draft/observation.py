"""Decode the start of each guessed channel, and keep what a draft needs of it.

That is the times of its messages, which of its joints come together, its grid, and its first image.
The values themselves are not kept.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.picture import Picture
from contact_rig.rig import Channel
from contact_rig.samples import Mask, Samples, Times
from contact_rig_data.bags import Reader
from contact_rig_sync.clocks import ReceiveClock

# A channel is decoded until it has given this many samples. That is ample for a rate and a drift,
# and bounds the time and the memory for a long bag. Chosen by judgement.
_MAX_SAMPLES = 200_000
# At most this many sets of joints are taken from one block. More do not come from as many
# publishers, and would only take long. Chosen by judgement.
_MAX_JOINT_SETS = 16


@dataclass(frozen=True, eq=False)
class StampsAndReceipts:
    """The times of N samples.

    Attributes:
        stamp_ns: (N,) their header stamps; 0 where there is none.
        receive_ns: (N,) their receive times on the rig's clock.
    """

    stamp_ns: Times
    receive_ns: Times

    def __len__(self) -> int:
        return len(self.stamp_ns)

    def __getitem__(self, rows: Mask | Times) -> "StampsAndReceipts":
        """Return the samples that a mask or an array of indices selects."""
        return StampsAndReceipts(self.stamp_ns[rows], self.receive_ns[rows])

    def stamped(self) -> "StampsAndReceipts":
        """Return the samples that have a stamp."""
        return self[self.stamp_ns != 0]


def in_order_of_receipt(blocks: Iterable[StampsAndReceipts]) -> StampsAndReceipts:
    """Join any number of blocks into one, sorted by receive time."""
    stamps_ns = [np.empty(0, np.int64)]
    receipts_ns = [np.empty(0, np.int64)]
    for block in blocks:
        stamps_ns.append(block.stamp_ns)
        receipts_ns.append(block.receive_ns)
    joined = StampsAndReceipts(np.concatenate(stamps_ns), np.concatenate(receipts_ns))
    return joined[np.argsort(joined.receive_ns, kind="stable")]


@dataclass
class ObservedChannel:
    """What the start of a bag shows of one guessed channel.

    Attributes:
        channel: The guessed channel.
        times_by_joints: For each set of joints that come in one message, the times of such
            messages, block by block. A channel without joints has one entry, under ``()``.
        grid: The numbers of rows and columns of its taxels, if it has any.
        picture: Its first image, if it has any.
        why_unusable: Why it cannot be a channel. Empty if it can.
        sample_count: The number of samples that were decoded.
    """

    channel: Channel
    times_by_joints: dict[tuple[str, ...], list[StampsAndReceipts]] = field(default_factory=dict)
    grid: tuple[int, int] | None = None
    picture: Picture | None = None
    why_unusable: str = ""
    sample_count: int = 0

    @property
    def is_cut_short(self) -> bool:
        """Whether it has as many samples as are decoded, so that the bag may hold more."""
        return self.sample_count >= _MAX_SAMPLES

    def times(self) -> StampsAndReceipts:
        """Return the times of its samples, whichever joints they have, in order of receipt."""
        all_blocks = [block for blocks in self.times_by_joints.values() for block in blocks]
        return in_order_of_receipt(all_blocks)

    def add(self, samples: Samples, receive_ns: Times) -> None:
        """Take in N decoded samples, with their (N,) receive times on the rig's clock."""
        self.sample_count += len(samples)
        self.grid = samples.grid
        if self.picture is None and samples.payloads and isinstance(samples.payloads[0], Picture):
            self.picture = samples.payloads[0]

        times = StampsAndReceipts(samples.stamp_ns, receive_ns)
        if self.channel.spec.per_joint and samples.columns:
            self._add_by_joints(samples, times)
        else:
            self.times_by_joints.setdefault((), []).append(times)

    def _add_by_joints(self, samples: Samples, times: StampsAndReceipts) -> None:
        """Sort the samples' times by the joints that each sample has a value for."""
        joint_of_column = [column.partition(".")[2] for column in samples.columns]
        has_value = ~np.isnan(samples.values)
        # A pattern is a distinct row of has_value. Packed rows are faster to compare.
        _, first_rows, pattern_of_row = np.unique(
            np.packbits(has_value, axis=1), return_index=True, return_inverse=True, axis=0
        )
        for pattern in np.argsort(first_rows)[:_MAX_JOINT_SETS]:
            filled_columns = np.flatnonzero(has_value[first_rows[pattern]])
            present = {joint_of_column[column] for column in filled_columns}
            joints = tuple(joint for joint in dict.fromkeys(joint_of_column) if joint in present)
            if joints:
                own_times = times[pattern_of_row.ravel() == pattern]
                self.times_by_joints.setdefault(joints, []).append(own_times)


def observe_channels(
    reader: Reader, channels: Mapping[str, Channel], clock: ReceiveClock
) -> dict[str, ObservedChannel]:
    """Decode the start of each channel, in one pass over the bag.

    Args:
        reader: The bag.
        channels: The guessed channels, by name.
        clock: Maps the bag's receive times to the rig's clock.

    Returns:
        What each channel showed, by name. One that cannot be read or is silent says so.
    """
    observations = {name: ObservedChannel(channel) for name, channel in channels.items()}
    decoders = {
        name: Decoder(name, channel, reader.topics[channel.topic].schema)
        for name, channel in channels.items()
    }
    for stretch in reader.stretches({channel.topic for channel in channels.values()}):
        for name, observed in observations.items():
            topic = observed.channel.topic
            if topic not in stretch or observed.why_unusable or observed.is_cut_short:
                continue
            receive_ns, bodies = stretch[topic]
            try:
                samples = decoders[name].decode(bodies, receive_ns)
            except ChannelError as error:
                observed.why_unusable = f"it cannot be read. {error.__cause__ or error}"
            else:
                observed.add(samples, clock.to_rig(samples.receive_ns))

    for name, observed in observations.items():
        channel = observed.channel
        # A command may be silent, because it comes only while the operator works.
        is_unsent_command = channel.spec.is_command and not reader.topics[channel.topic].count
        if observed.why_unusable or is_unsent_command:
            continue
        if not observed.times_by_joints or decoders[name].malformed == observed.sample_count:
            observed.why_unusable = (
                "none of its messages holds a value." if observed.sample_count else "it is silent."
            )
    return observations
