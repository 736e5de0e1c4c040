"""What one pass over a bag shows of each channel."""

from dataclasses import dataclass, field

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.picture import Picture
from contact_rig.rig import Channel
from contact_rig.samples import Samples, Times
from contact_rig_data.bags import Reader
from contact_rig_sync.clocks import ReceiveClock

_SAMPLES_KEPT = 200_000
_MAX_GROUPS = 16


@dataclass
class Observation:
    """The start of one channel.

    Attributes:
        groups: For each set of joints that come together, (N, 2) stamps and receive times.
            A channel without joints has one, under no names.
        problem: Why it cannot be decoded, if so.
    """

    channel: Channel
    groups: dict[tuple[str, ...], list[Times]] = field(default_factory=dict)
    grid: tuple[int, int] | None = None
    picture: Picture | None = None
    problem: str = ""
    count: int = 0

    @property
    def times(self) -> Times:
        """(N, 2) stamps and receive times of all groups, in order of receipt."""
        return joined([part for parts in self.groups.values() for part in parts])

    @property
    def is_complete(self) -> bool:
        """Whether all of the channel was read, and not only its start."""
        return self.count < _SAMPLES_KEPT

    def add(self, samples: Samples, receive_ns: Times) -> None:
        """Take in a decoded block."""
        self.count, self.grid = self.count + len(samples), samples.grid
        if self.picture is None and samples.payloads and isinstance(samples.payloads[0], Picture):
            self.picture = samples.payloads[0]
        times = np.column_stack([samples.stamp_ns, receive_ns])
        if not self.channel.spec.per_joint or not samples.columns:
            self.groups.setdefault((), []).append(times)
            return
        joints = [column.partition(".")[2] for column in samples.columns]
        known = ~np.isnan(samples.values)
        _, firsts, which = np.unique(
            np.packbits(known, axis=1), return_index=True, return_inverse=True, axis=0
        )
        for group in np.argsort(firsts)[:_MAX_GROUPS]:
            names = {joints[i] for i in np.flatnonzero(known[firsts[group]])}
            if key := tuple(name for name in dict.fromkeys(joints) if name in names):
                self.groups.setdefault(key, []).append(times[which.ravel() == group])


def joined(parts: list[Times]) -> Times:
    """Several (N, 2) stamps and receive times as one, in order of receipt."""
    times = np.concatenate([np.empty((0, 2), np.int64), *parts])
    return times[np.argsort(times[:, 1], kind="stable")]


def observe(
    reader: Reader, channels: dict[str, Channel], clock: ReceiveClock
) -> dict[str, Observation]:
    """Decode each channel until enough of it is known."""
    seen = {name: Observation(channel) for name, channel in channels.items()}
    decoders = {n: Decoder(n, c, reader.topics[c.topic].schema) for n, c in channels.items()}
    for stretch in reader.stretches({channel.topic for channel in channels.values()}):
        for name, one in seen.items():
            if one.channel.topic in stretch and not one.problem and one.is_complete:
                times, bodies = stretch[one.channel.topic]
                try:
                    samples = decoders[name].decode(bodies, times)
                except ChannelError as error:
                    one.problem = f"it cannot be read. {error.__cause__ or error}"
                else:
                    one.add(samples, clock.to_rig(samples.receive_ns))
    for name, one in seen.items():
        if one.channel.spec.is_command and not reader.topics[one.channel.topic].count:
            continue  # Commands come only while the operator works.
        if not one.problem and (not one.groups or decoders[name].malformed == one.count):
            one.problem = "none of its messages holds a value." if one.count else "it is silent."
    return seen
