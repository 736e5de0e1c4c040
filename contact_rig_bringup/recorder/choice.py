"""Which recorder to use."""

from contact_rig.errors import ConfigError, SetupError, choices
from contact_rig.ros.availability import has_symbol

RECORDERS = ("auto", "rosbag2", "embedded")
# rosbag2 subscribes from a node of its own, named after ours.
ROSBAG2_SUFFIX = "_rosbag2"


def choose_recorder(wanted: str) -> str:
    """``rosbag2`` or ``embedded``. ``auto`` takes rosbag2 wherever it is installed."""
    if wanted not in RECORDERS:
        raise ConfigError(f"'{wanted}' is not a recorder. {choices(wanted, RECORDERS)}")
    if wanted != "embedded" and has_symbol("rosbag2_py", "Recorder"):
        return "rosbag2"
    if wanted == "rosbag2":
        raise SetupError("rosbag2_py is not installed. Source a ROS 2 install that has rosbag2.")
    return "embedded"
