"""A channel's ``driver`` key: a device that one of our own nodes reads."""

from dataclasses import dataclass

from contact_rig.rig.kinds import Kind


@dataclass(frozen=True)
class Driver:
    """The keys are described in docs/hardware.md."""

    type: str

    def check_kind(self, kind: Kind) -> None:
        """Raise ``ConfigError`` unless this driver can publish a channel of ``kind``."""
