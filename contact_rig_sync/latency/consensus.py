"""Each channel's offset from what most channels agree on."""

import math
from dataclasses import dataclass
from statistics import median_low

from contact_rig_sync.latency.network import Network

_FITS = 2.0  # Standard deviations.
_ODDS = 20


@dataclass(frozen=True)
class Consensus:
    """The median of the ``voters``, which are in order of offset.

    An even number has two middles, and each half is compared with the other's. So two channels
    are compared with each other, and a rig that is split in half never looks aligned.
    """

    network: Network
    voters: list[str]

    @classmethod
    def of(cls, network: Network, precise_s: float) -> "Consensus":
        """The largest group that is linked within ``precise_s``, or else linked at all."""
        voters = network.largest_group(precise_s)
        voters = voters if len(voters) > 1 else network.largest_group()
        return cls(network, sorted(voters, key=lambda name: network.between(voters[0], name)[0]))

    def witness(self) -> tuple[str, str] | None:
        """Of two voters, the one that the less precise channels side with, and one of those.

        A channel takes a side if it fits that voter, and the odds are 20 to 1 against the other.
        """
        sides = {}
        for name in self.network.names:
            pairs = {voter: self.network.between(voter, name) for voter in self.voters}
            if name in pairs or len(pairs) != 2:
                continue
            (near, side), (far, _) = sorted(
                (abs(lag) / sigma, voter) for voter, (lag, sigma) in pairs.items()
            )
            if near < _FITS and (far**2 - near**2) / 2 > math.log(_ODDS):
                sides[side] = name
        return next(iter(sides.items())) if len(sides) == 1 else None

    def offset(self, name: str) -> tuple[float, float]:
        """Seconds late, and the sigma of that, which is infinite for a channel not linked."""
        low, high = self.voters[(len(self.voters) - 1) // 2], self.voters[len(self.voters) // 2]
        lags = [self.network.between(middle, name)[0] for middle in (low, high)]
        sigmas = [self.network.between(other, name)[1] for other in self.voters if other != name]
        return max(lags, key=abs), median_low(sigmas or [float("inf")])
