"""Touch and slip in the images of an optical tactile sensor, with or without markers."""

from functools import partial

import numpy as np

from contact_rig.messages.picture import Picture
from contact_rig.messages.schema import MalformedError
from contact_rig.samples import Floats, Samples
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.detectors.imprint import Imprint
from contact_rig_events.detectors.pad import Pad
from contact_rig_events.signals.level import Level
from contact_rig_events.signals.traits import Traits

_GRID = (18, 24)
_STALE_FRAMES = 6
_BLUR = 1.5
_DARK = 1e-6
_FLOOR = 0.017


class GelDetector(Detector):
    """Watches a coarse copy of the image, each colour divided by its own mean.

    That removes exposure, white balance and most of a codec's ripple. A row's length is the root
    mean square of the relative brightness. The first frames are left out: a camera's driver hands
    over old ones from its queue, and its exposure is still settling.
    """

    kinds = ("tactile_image",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        traits = Traits(
            floor=_FLOOR, sigmas=2.5, rest=0.8, stiction=1.2 * _FLOOR, dwell_s=0.0, settle_s=0.3,
            gap_s=0.25, toe=0.25, drift=0.5, warm_up=3, is_unloading=_is_smoother,
        )  # fmt: skip
        self._level = Level(setup, traits, self._read, [partial(Imprint, _blur)])
        self._pad, self._frames = Pad(_GRID, 1), 0

    def push(self, samples: Samples) -> list[Cue]:
        cues: list[Cue] = []
        for i, picture in enumerate(samples.payloads):
            self._frames += 1
            if self._frames > _STALE_FRAMES and (row := _coarse(picture)) is not None:
                cues += self._level.push(samples.time_ns[i : i + 1], row[None])
        return cues

    def finish(self) -> list[Cue]:
        return self._level.finish()

    def _read(self, departure: Floats) -> dict[str, float]:
        """The load is the imprint's strength, from 0 to about 1; it is no force."""
        energy = np.square(departure).reshape(-1, 3).sum(axis=1)
        return self._pad.read(energy) | {"load": round(float(energy.sum()) ** 0.5, 6)}


def _coarse(picture: Picture) -> Floats | None:
    """(rows * columns * 3,) relative brightness; None for a damaged or a black frame."""
    from PIL import Image  # Slow to import, and most rigs have no gel.

    try:
        pixels = picture.pixels()
    except MalformedError:
        return None
    if not pixels.size:
        return None
    planes = [pixels] if pixels.ndim == 2 or pixels.dtype == np.uint8 else pixels.transpose(2, 0, 1)
    images = [Image.fromarray(p if p.dtype == np.uint8 else p.astype(np.float32)) for p in planes]
    shrunk = (
        image.resize(_GRID[::-1], Image.Resampling.BILINEAR, reducing_gap=3) for image in images
    )
    small = np.dstack([np.asarray(image, np.float64) for image in shrunk])
    cells = np.broadcast_to(small[..., :3], (*_GRID, 3)).reshape(-1, 3)
    means = cells.mean(axis=0)
    if not _DARK < means.max() < np.inf:
        return None
    return np.asarray(cells / np.maximum(means, 0.2 * means.max()) / cells.size**0.5).ravel()


def _blur(row: Floats) -> Floats:
    from scipy.ndimage import gaussian_filter  # Slow to import.

    return np.asarray(gaussian_filter(row.reshape(*_GRID, 3), (_BLUR, _BLUR, 0))).ravel()


def _is_smoother(change: Floats, loaded: Floats) -> bool:
    """Whether ``change`` takes an imprint away. One that only moves leaves the image as rough."""
    return _roughness(loaded) - _roughness(loaded + change) > 0.3 * _roughness(change)


def _roughness(row: Floats) -> float:
    cells = row.reshape(*_GRID, 3)
    return float(sum(np.square(np.diff(cells, axis=axis)).sum() for axis in (0, 1)))
