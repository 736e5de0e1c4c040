"""Values that no rig can produce, as from a corrupt packet or a wrong unit."""

import numpy as np

from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask

# In newtons or newton metres: ten tonnes, which is far beyond any arm's payload.
_MOST_LOAD = 1e5
_IN_NEWTONS = ("wrench", "joint_torques")  # Quantities, as the table of kinds names them.
# Taxels, grippers and joints may report raw counts, of up to 32 bits.
_MOST = 1e10


class Plausibility:
    """Follows one channel. A larger ``saturation`` in the rig file raises its bound.

    Attributes:
        peaks: For each column that has passed the bound, its largest magnitude.
    """

    def __init__(self, channel: Channel) -> None:
        spec = channel.spec
        usual = _MOST_LOAD if spec.quantity in _IN_NEWTONS else _MOST
        declared = map(abs, channel.saturation or ())
        is_unbounded = spec.is_image or spec.subject == "unknown"
        self._bound = np.inf if is_unbounded else max([usual, *declared])
        self.peaks: dict[str, float] = {}

    def beyond(self, values: Floats, columns: tuple[str, ...]) -> Mask:
        """(N,) the rows of (N, K) ``values`` that hold such a value."""
        wild = np.abs(values) > self._bound
        for i in np.flatnonzero(wild.any(axis=0)).tolist():
            peak = float(np.abs(values[wild[:, i], i]).max())
            self.peaks[columns[i]] = max(peak, self.peaks.get(columns[i], 0.0))
        return np.asarray(wild.any(axis=1))
