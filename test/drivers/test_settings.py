import re

import pytest

from contact_rig.errors import ConfigError, SetupError
from contact_rig_bringup.drivers.device import Device
from contact_rig_bringup.drivers.libraries import import_library

SERIAL = "type: serial, address: port"


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("wrench", "type: netft", "'address' is required"),
        ("wrench", "type: netft, address: ''", "'address' is empty"),
        ("wrench", "type: net_ft, address: a", "The nearest is 'netft'"),
        ("camera", "type: netft, address: a", "is for wrench, not for camera"),
        ("wrench", "type: netft, address: a, baud: 9600", "has no key 'baud'"),
        ("camera", "type: uvc, address: a, controls: {gian: 1}", "The nearest is 'gain'"),
        ("tactile", SERIAL, "needs 'taxels'"),
        ("tactile", f"{SERIAL}, taxels: 1, values: [normal, shear_x]", "[normal, shear_x]"),
        ("tactile", f"{SERIAL}, taxels: 1, prefix: [time_us, time_ms]", "two times"),
        ("tactile", f"{SERIAL}, taxels: 1, sample_rate: 100", "with a counter"),
    ],
)
def test_bad_keys_are_named(device, kind, keys, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        device(kind, keys)


def test_an_unknown_channel_lists_those_with_drivers(device, tmp_path):
    device("tactile", f"{SERIAL}, taxels: 1")
    with pytest.raises(ConfigError, match=r"'other' is no channel with a driver.*Valid: sensor"):
        Device.load(tmp_path / "rig.yaml", "other")


def test_a_missing_library_names_the_cure():
    with pytest.raises(SetupError, match=r"needs Absent.*contact_rig\[drivers\]"):
        import_library("contact_rig.absent", "Absent")
