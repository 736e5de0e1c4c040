"""Each channel's offset from what most channels agree on."""

from dataclasses import dataclass
from statistics import median_low

from contact_rig_sync.latency.network import Network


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

    def offset(self, name: str) -> tuple[float, float]:
        """Seconds late, and the sigma of that, which is infinite for a channel not linked."""
        low, high = self.voters[(len(self.voters) - 1) // 2], self.voters[len(self.voters) // 2]
        lags = [self.network.between(middle, name)[0] for middle in (low, high)]
        sigmas = [self.network.between(other, name)[1] for other in self.voters if other != name]
        return max(lags, key=abs), median_low(sigmas or [float("inf")])
