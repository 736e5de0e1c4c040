"""Independent random streams, so that switching one thing on changes nothing else."""

from zlib import crc32

import numpy as np

Random = np.random.Generator


def stream(seed: int, purpose: str) -> Random:
    """The generator that ``seed`` gives for one purpose."""
    return np.random.default_rng([seed, crc32(purpose.encode())])
