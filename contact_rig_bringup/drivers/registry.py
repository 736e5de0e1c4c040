"""The module behind each type of driver.

To add a type, write a module with the two functions of ``DriverModule`` and list it in
``BACKENDS``. Its keys in the rig file go into contact_rig/rig/driver_settings.py.
"""

from typing import Protocol

from contact_rig_bringup.drivers import camera, microphone, netft, taxels
from contact_rig_bringup.drivers.device import Device, Readings


class DriverModule(Protocol):
    """The two functions that a driver's module has."""

    def outputs(self, device: Device) -> dict[str, str]:
        """Return the message type of each topic that the driver publishes, without connecting."""

    def readings(self, device: Device) -> Readings:
        """Connect, and yield what each read gives until the connection fails.

        Raises:
            OSError: If the connection fails. The worker then calls this again.
            RunError: Likewise.
            ContactRigError: Of any other kind, if no new connection could help. The node ends.
        """


# The module for each ``type`` that a rig file's ``driver`` can have.
BACKENDS: dict[str, DriverModule] = {
    "netft": netft,
    "uvc": camera,
    "serial": taxels,
    "microphone": microphone,
}
