"""What every driver is given, and what it gives back."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

from contact_rig.errors import ConfigError, choices
from contact_rig.rig import Channel, load_rig
from contact_rig.rig.driver_settings import Driver


@dataclass(frozen=True)
class Device:
    """A channel of the rig file that has a ``driver`` key.

    Attributes:
        name: The channel's name.
        channel: Its keys, such as its topic.
        driver: The keys under its ``driver``.
        folder: The rig file's folder, at which relative paths start.
    """

    name: str
    channel: Channel
    driver: Driver
    folder: Path

    @classmethod
    def load(cls, rig_file: Path, name: str) -> "Device":
        """Read a rig file, and return the device of its channel ``name``.

        Raises:
            ConfigError: If there is no such channel with a driver, or the rig uses simulated time.
        """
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
        """The frame in its messages' headers. By default it is the channel's name."""
        return self.driver.frame_id or self.name


@dataclass
class Reading:
    """What one read of a device gave. It may be empty.

    Attributes:
        messages: The serialised messages to publish, by topic.
        counts: What to add to the driver's counters, such as ``lost`` and ``damaged``.
        facts: What the device says about itself, for ``/diagnostics``.
        problem: Why the connection has ended, if it has. The worker sets this.
        opening: Whether the device is about to be opened, which may take longer than a read. The
            worker sets this too.
    """

    messages: dict[str, list[bytes]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    facts: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    opening: bool = False


# The readings of one connection. It ends only by raising: ``OSError`` or ``RunError`` if another
# attempt may succeed, and any other ``ContactRigError`` if none can.
Readings = Generator[Reading, None, None]
