from contextlib import closing

import pytest
from drivers.fakes import NetBox, Pipe

from contact_rig_bringup.drivers.device import Device


@pytest.fixture
def device(tmp_path):
    """``device(kind, driver_keys)`` is a channel on /data, from a rig file."""

    def load(kind, keys, rest=""):
        path = tmp_path / "rig.yaml"
        channel = f"{{kind: {kind}, topic: /data, driver: {{{keys}}}, {rest}}}"
        path.write_text(f"name: test\nchannels:\n  sensor: {channel}\n")
        return Device.load(path, "sensor")

    return load


@pytest.fixture
def box():
    with closing(NetBox()) as box:
        yield box


@pytest.fixture
def pipe(tmp_path):
    pytest.importorskip("av")
    with closing(Pipe(tmp_path / "pipe")) as pipe:
        yield pipe
