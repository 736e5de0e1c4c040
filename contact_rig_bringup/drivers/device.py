"""What every driver is given, and what it gives back."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError, SetupError, choices
from contact_rig.rig import Channel, load_rig
from contact_rig.rig.driver_settings import Driver


@dataclass(frozen=True)
class Device:
    """A channel with a ``driver`` key. Relative paths start at ``folder``, the rig file's."""

    name: str
    channel: Channel
    driver: Driver
    folder: Path

    @classmethod
    def load(cls, rig_file: Path, name: str) -> "Device":
        """The device of the channel called ``name``."""
        rig = load_rig(rig_file)
        drivers = {key: channel.driver for key, channel in rig.channels.items() if channel.driver}
        if name not in drivers:
            raise ConfigError(
                f"{rig_file}: '{name}' is no channel with a driver. {choices(name, drivers)}"
            )
        if rig.use_sim_time:
            raise ConfigError(f"{rig_file}: the driver of '{name}' cannot follow use_sim_time.")
        return cls(name, rig.channels[name], drivers[name], rig_file.resolve().parent)

    @property
    def frame_id(self) -> str:
        """The frame of its messages."""
        return self.driver.frame_id or self.name


@dataclass
class Reading:
    """What one read of a device gave; maybe nothing.

    Attributes:
        messages: Serialised messages, by topic.
        counts: What to add to the driver's counters, such as ``lost``.
        facts: What the device says of itself, for ``/diagnostics``.
        problem: Why the connection has ended, if it has.
        opening: The device is about to be opened, which may take longer than a read.
    """

    messages: dict[str, list[bytes]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    facts: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    opening: bool = False


# One connection. It ends by raising: OSError or RunError if another attempt may succeed.
Readings = Generator[Reading, None, None]


def library(module: str, package: str) -> Any:
    """A module that only some drivers need."""
    try:
        return import_module(module)
    except ImportError as error:
        raise SetupError(
            f"This driver needs {package}, which cannot be imported. Install it with "
            "'pip install contact_rig[drivers]', or run the command through ./rig."
        ) from error
