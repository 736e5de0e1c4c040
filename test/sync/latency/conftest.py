import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from contact_rig.units import from_ms


@pytest.fixture(scope="session")
def make_taps():
    """The benchmarks' generator of tap recordings."""
    path = Path(__file__).parents[3] / "benchmarks" / "latency_synthetic.py"
    return runpy.run_path(str(path))["Taps"]


@pytest.fixture(scope="session")
def shifted():
    """``shifted(blocks, name=ms)`` stamps some channels later."""

    def shift(blocks, **late_ms):
        return [
            (name, replace(block, time_ns=block.time_ns + from_ms(late_ms.get(name, 0))))
            for name, block in blocks
        ]

    return shift
