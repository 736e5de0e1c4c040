"""Give samples their time, by the one convention that live nodes and bag readers share.

A sample's time is its stamp, mapped to the rig's clock, minus its channel's latency. Only stamps
from a device clock need mapping. A sample with no stamp takes its receive time in its place.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig
from contact_rig.samples import EMPTY, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND, from_s
from contact_rig_sync.clocks.fitter import ClockFitter
from contact_rig_sync.clocks.mapping import ClockFollower, ClockPiece

# How long samples wait for the sync node's mapping before they go on without it, so that a node
# which has died stalls no other. Chosen by judgement.
_MAX_HOLD_NS = 2 * SECOND


class RigTimeline:
    """Places the decoded samples of a rig's channels on the rig's clock.

    Args:
        rig: Gives each channel's clock and latency.
        receive: Brings receive times onto the rig's clock, under a replay or simulated time.
        fit: The channels whose device clocks are fitted here. The others need ``follow``.
        only: The channels that will be placed, if not all. Pieces are queued until their samples
            come, so those of other channels would pile up.

    Attributes:
        receive: As given, or a clock that changes nothing.
        fitted: The pieces fitted here. The sync node takes them out to publish them.
        unstamped: Per channel, how many samples had no stamp and took their receive time. For a
            command that is normal, and is not counted.
        unmapped: Per channel, how many samples no piece of its clock mapping covered.
    """

    def __init__(
        self,
        rig: Rig,
        receive: ReceiveClock | None = None,
        fit: Collection[str] = (),
        only: Collection[str] | None = None,
    ) -> None:
        self.receive = receive or ReceiveClock()
        self.fitted: list[ClockPiece] = []
        self.unstamped: Counter[str] = Counter()
        self.unmapped: Counter[str] = Counter()
        self._rig = rig
        self._followers: dict[str, ClockFollower] = {}
        self._fitters: dict[str, ClockFitter] = {}
        for name, channel in rig.channels.items():
            if channel.clock != "device":
                continue
            if only is None or name in only:
                self._followers[name] = ClockFollower()
            if name in fit:
                self._fitters[name] = ClockFitter(name, from_s(channel.clock_wrap_s or 0))
        # Per channel, the samples that are waiting for their mapping.
        self._held: dict[str, Samples] = {}

    def follow(self, pieces: Iterable[ClockPiece]) -> None:
        """Add pieces that the sync node published, in the order it published them."""
        for piece in pieces:
            if piece.channel in self._followers:
                self._followers[piece.channel].add(piece)

    def piece(self, name: str) -> ClockPiece | None:
        """Return the piece in force for a channel; None if it has none, or no device clock."""
        return self._followers[name].current if name in self._followers else None

    def sigma_ns(self, name: str) -> float:
        """Return the standard deviation of a channel's times, from its latency and its mapping.

        It is NaN if either has not been measured.
        """
        latency_sigma_ms = self._rig.channels[name].latency_sigma_ms
        latency_sigma_ns = math.nan if latency_sigma_ms is None else latency_sigma_ms * MILLISECOND
        piece = self.piece(name)
        return math.hypot(latency_sigma_ns, piece.sigma_ns if piece else 0.0)

    def holds(self, name: str) -> bool:
        """Return whether samples of a channel are waiting for their clock mapping."""
        return name in self._held

    def place(self, name: str, decoded: Samples = EMPTY, final: bool = False) -> Samples:
        """Give a channel's next samples their ``time_ns``.

        Args:
            name: The channel.
            decoded: The block from its decoder. Leave it out to get only samples that were held.
            final: Whether to guess the times of samples whose clock mapping has not arrived.
                Otherwise they are held for a later call.

        Returns:
            The samples that could be placed, held ones first. Their stamps are unchanged, and
            their receive times are on the rig's clock.
        """
        channel = self._rig.channels[name]
        samples = decoded
        if self.receive.offset_ns or self.receive.has_ticks:
            samples = replace(decoded, receive_ns=self.receive.to_rig(decoded.receive_ns))
        times_ns = samples.stamp_ns
        if name in self._followers:
            samples, times_ns = self._map_or_hold(name, samples, final)
        if not samples.stamp_ns.all():
            is_unstamped = samples.stamp_ns == 0
            if not channel.spec.is_command:
                self.unstamped[name] += int(is_unstamped.sum())
            times_ns = np.where(is_unstamped, samples.receive_ns, times_ns)
        return samples.with_times(times_ns - channel.latency_ns)

    def _map_or_hold(self, name: str, new: Samples, final: bool) -> tuple[Samples, Times]:
        """Return the samples that are ready and their mapped stamps, and hold the others."""
        samples = concatenate([self._held.pop(name, EMPTY), new])
        stamped_rows = np.flatnonzero(samples.stamp_ns)
        stamp_ns = samples.stamp_ns[stamped_rows]
        receive_ns = samples.receive_ns[stamped_rows]
        if name in self._fitters:
            pieces = self._fitters[name].push(stamp_ns, receive_ns)
            self.follow(pieces)
            self.fitted += pieces

        may_wait = not final and name not in self._fitters
        mapped_ns = self._map_stamps(name, stamp_ns, receive_ns, may_wait)
        times_ns = np.zeros(len(samples), np.int64)
        times_ns[stamped_rows[: len(mapped_ns)]] = mapped_ns
        if len(mapped_ns) == len(stamped_rows):
            return samples, times_ns
        first_held = int(stamped_rows[len(mapped_ns)])
        self._held[name] = samples[first_held:]
        return samples[:first_held], times_ns[:first_held]

    def _map_stamps(self, name: str, stamp_ns: Times, receive_ns: Times, may_wait: bool) -> Times:
        """Map stamps up to the first that has no piece and may still wait. Others get a guess."""
        follower = self._followers[name]
        parts = [stamp_ns[:0]]
        done = 0
        while done < len(stamp_ns):
            part = follower.map(stamp_ns[done:], receive_ns[done:])
            if not len(part):
                if may_wait and receive_ns[-1] - receive_ns[done] <= _MAX_HOLD_NS:
                    break
                part = follower.guess(stamp_ns[done : done + 1], receive_ns[done : done + 1])
                self.unmapped[name] += 1
            parts.append(part)
            done += len(part)
        return np.concatenate(parts)
