"""What a writer of the bag must do, and the choice between the two that there are.

Commands import this for their ``--recorder`` option, so it must not import ROS or either backend.
"""

from typing import Protocol

from contact_rig.errors import ConfigError, SetupError, choices
from contact_rig.ros.availability import has_symbol

# The values of the ``--recorder`` option.
RECORDERS = ("auto", "rosbag2", "embedded")
# rosbag2 subscribes from a node of its own. Its name is our recorder's with this added.
ROSBAG2_SUFFIX = "_rosbag2"


class RecorderBackend(Protocol):
    """Writes a bag, from the moment that it is created until it is closed."""

    def step(self) -> None:
        """Do any work that is due, without blocking. Raise ``RunError`` if recording has failed."""

    def close(self) -> None:
        """Write what is left, and the bag's index."""


def choose_recorder(wanted: str) -> str:
    """Resolve a value of ``--recorder``. ``auto`` takes rosbag2 wherever it is installed.

    Returns:
        ``rosbag2`` or ``embedded``.

    Raises:
        ConfigError: If ``wanted`` is not one of ``RECORDERS``.
        SetupError: If it is ``rosbag2``, and that is not installed.
    """
    if wanted not in RECORDERS:
        raise ConfigError(f"'{wanted}' is not a recorder. {choices(wanted, RECORDERS)}")
    if wanted != "embedded" and has_symbol("rosbag2_py", "Recorder"):
        return "rosbag2"
    if wanted == "rosbag2":
        raise SetupError("rosbag2_py is not installed. Source a ROS 2 install that has rosbag2.")
    return "embedded"
