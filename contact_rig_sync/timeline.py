"""The one time convention: stamp, mapped to the rig's clock, minus the channel's latency."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import EMPTY, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND, from_s
from contact_rig_sync.clocks import ClockFitter, ClockFollower, ClockPiece, ReceiveClock

# How long samples wait for the sync node's mapping before they go on without it.
_HOLD_NS = 2 * SECOND


class Timeline:
    """Gives samples their ``time_ns``. It fits the device clocks in ``fit``, and follows the rest.

    Pieces wait until their samples come, so whoever places ``only`` some channels names them.

    Attributes:
        fitted: The pieces fitted here. The sync node takes them out to publish them.
        unstamped: Per channel, the samples with no stamp, which took their receive time. For
            a command that is normal, and is not counted.
        unmapped: Per channel, the samples that no piece of its clock mapping covered.
    """

    def __init__(
        self,
        rig: Rig,
        receive: ReceiveClock | None = None,
        fit: Collection[str] = (),
        only: Collection[str] | None = None,
    ) -> None:
        self._rig = rig
        self.receive = receive or ReceiveClock()
        devices = {n: channel for n, channel in rig.channels.items() if channel.clock == "device"}
        self._followers = {
            name: ClockFollower() for name in devices if only is None or name in only
        }
        self._fitters = {
            name: ClockFitter(name, from_s(channel.clock_wrap_s or 0))
            for name, channel in devices.items()
            if name in fit
        }
        self._held: dict[str, Samples] = {}
        self.fitted: list[ClockPiece] = []
        self.unstamped: Counter[str] = Counter()
        self.unmapped: Counter[str] = Counter()

    def follow(self, pieces: Iterable[ClockPiece]) -> None:
        """Add pieces that the sync node published."""
        for piece in pieces:
            if piece.channel in self._followers:
                self._followers[piece.channel].add(piece)

    def piece(self, name: str) -> ClockPiece | None:
        """The mapping in force for a channel on a device clock."""
        return self._followers[name].current if name in self._followers else None

    def sigma_ns(self, name: str) -> float:
        """The standard deviation of a channel's times; NaN if its latency was never measured."""
        sigma_ms, piece = self._rig.channels[name].latency_sigma_ms, self.piece(name)
        latency = math.nan if sigma_ms is None else sigma_ms * MILLISECOND
        return math.hypot(latency, piece.sigma_ns if piece else 0.0)

    def holds(self, name: str) -> bool:
        """Whether samples of a channel are waiting for their clock mapping."""
        return name in self._held

    def place(self, name: str, decoded: Samples = EMPTY, final: bool = False) -> Samples:
        """Samples from a decoder, with their times on the rig's clock.

        Samples whose clock mapping has not arrived are held for a later call, unless ``final``.
        """
        samples = decoded
        if self.receive.offset_ns or self.receive.has_ticks:
            samples = replace(decoded, receive_ns=self.receive.to_rig(decoded.receive_ns))
        times = samples.stamp_ns
        if name in self._followers:
            samples, times = self._map(name, samples, final)
        if not samples.stamp_ns.all():
            if not self._rig.channels[name].spec.is_command:
                self.unstamped[name] += int((samples.stamp_ns == 0).sum())
            times = np.where(samples.stamp_ns == 0, samples.receive_ns, times)
        return samples.with_times(times - self._rig.channels[name].latency_ns)

    def _map(self, name: str, new: Samples, final: bool) -> tuple[Samples, Times]:
        samples = concatenate([self._held.pop(name, EMPTY), new])
        rows = np.flatnonzero(samples.stamp_ns)
        stamps, received = samples.stamp_ns[rows], samples.receive_ns[rows]
        if name in self._fitters:
            pieces = self._fitters[name].push(stamps, received)
            self.follow(pieces)
            self.fitted += pieces
        patience_ns = -1 if final or name in self._fitters else _HOLD_NS
        mapped = self._follow(name, stamps, received, patience_ns)
        times = np.zeros(len(samples), np.int64)
        times[rows[: len(mapped)]] = mapped
        if len(mapped) == len(rows):
            return samples, times
        ready = int(rows[len(mapped)])
        self._held[name] = samples[ready:]
        return samples[:ready], times[:ready]

    def _follow(self, name: str, stamps: Times, received: Times, patience_ns: int) -> Times:
        """Map the leading stamps, guessing for those that have waited longer than allowed."""
        follower, parts, done = self._followers[name], [stamps[:0]], 0
        while done < len(stamps):
            part = follower.map(stamps[done:], received[done:])
            if not len(part):
                if patience_ns >= 0 and received[-1] - received[done] <= patience_ns:
                    break
                part = follower.guess(stamps[done : done + 1], received[done : done + 1])
                self.unmapped[name] += 1
            parts.append(part)
            done += len(part)
        return np.concatenate(parts)
