"""Where the joints were measured a moment ago, for a trajectory that sets out from there."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from contact_rig.rig import Rig
from contact_rig.rig.pairing import pair_joints
from contact_rig.samples import Samples
from contact_rig.units import SECOND

FRESH_NS = SECOND // 2
"""A position that was received longer ago than this no longer says where a joint is."""

# A command may be decoded this much later than the positions that were received with it.
_KEPT_NS = 2 * SECOND


def driven_channels(rig: Rig, command: str) -> list[str]:
    """The channels that may measure the joints of a joint command."""
    return list(rig.of_kind(*rig.channels[command].spec.of))


class MeasuredPositions:
    """Keeps the latest blocks of the channels that it is given."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._blocks: dict[str, deque[Samples]] = {}

    def add(self, name: str, samples: Samples) -> None:
        """Take in a channel's next block."""
        if not len(samples):
            return
        blocks = self._blocks.setdefault(name, deque())
        while blocks and blocks[0].receive_ns[-1] < samples.receive_ns[0] - _KEPT_NS:
            blocks.popleft()
        blocks.append(samples)

    def before(self, command: str, joints: Sequence[str], receive_ns: int) -> dict[str, float]:
        """The last fresh position before a receive time, of each of a command's ``joints``.

        A joint is left out if no channel has measured it by that name.
        """
        latest = {name: self._latest(name, receive_ns) for name in self._blocks}
        measured = {name: list(positions) for name, positions in latest.items()}
        links = pair_joints(self._rig, command, joints, measured).links
        return {
            joint: latest[link.channel][joint]
            for link in links
            for joint, measured_joint in link.joints.items()
            if joint == measured_joint
        }

    def _latest(self, name: str, receive_ns: int) -> dict[str, float]:
        positions = {}
        for block in self._blocks[name]:
            age_ns = receive_ns - block.receive_ns
            fresh = block[(age_ns > 0) & (age_ns <= FRESH_NS)]
            for joint, values in zip(
                fresh.names("position"), fresh.field("position").T, strict=True
            ):
                known = values[np.isfinite(values)]
                if len(known):
                    positions[joint] = float(known[-1])
        return positions
