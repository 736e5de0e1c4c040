"""The module behind each type of driver."""

from typing import Protocol

from contact_rig_bringup.drivers import camera, microphone, netft, taxels
from contact_rig_bringup.drivers.device import Device, Readings


class Backend(Protocol):
    """What a driver's module holds."""

    def outputs(self, device: Device) -> dict[str, str]:
        """The type of each topic that it publishes."""

    def readings(self, device: Device) -> Readings:
        """Connect, and yield what each read gives until the connection fails."""


BACKENDS: dict[str, Backend] = {
    "netft": netft,
    "uvc": camera,
    "serial": taxels,
    "microphone": microphone,
}
