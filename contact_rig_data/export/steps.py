"""What formats share: the names of features within a step, and how many frames to hold."""

import math
from collections import Counter

import numpy as np

from contact_rig_data.export.layout import Feature, Layout

_OBSERVED = "observation."
# A chunk is this large at most, which bounds a worker's memory and keeps its overhead small.
_CHUNK_BYTES = 16 << 20
_CHUNK_FRAMES = 256
# A picture is held as it was recorded until it is resized. It is reckoned at VGA colour at least.
_RECORDED_PICTURE_BYTES = 640 * 480 * 3


def step_keys(layout: Layout, group: str, action: str) -> dict[str, str]:
    """Each feature's path within a step, such as ``obs/scene`` for ``observation.images.scene``.

    Dots become underscores, because robomimic names torch modules after its keys. Features that
    would then share a path keep their whole names, with two underscores for each dot.
    """

    def path(name: str, key: str) -> str:
        return f"{group}/{key}" if name.startswith(_OBSERVED) else key

    short = {}
    for feature in layout.features:
        key = feature.name.removeprefix(_OBSERVED)
        key = key.removeprefix("images.") if feature.is_image else key
        short[feature.name] = path(feature.name, key.replace(".", "_"))
    uses = Counter(short.values())
    keys = {n: k if uses[k] == 1 else path(n, n.replace(".", "__")) for n, k in short.items()}
    return {name: action if key == "action" else key for name, key in keys.items()}


def frames_per_chunk(layout: Layout) -> int:
    """How many frames to hold at once."""
    frame_bytes = sum(map(_bytes_held, layout.features))
    return max(1, min(_CHUNK_FRAMES, _CHUNK_BYTES // frame_bytes))


def _bytes_held(feature: Feature) -> int:
    stored = math.prod(feature.shape) * np.dtype(feature.dtype).itemsize
    return max(stored, _RECORDED_PICTURE_BYTES) if feature.resized else stored
