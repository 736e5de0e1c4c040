"""Whether ROS 2 and our messages can be imported, and the cure when they cannot.

Commands import this module on machines that have no ROS, so it must not import rclpy at the top.

In a checkout that is not built, the folders ``launch`` and ``contact_rig_msgs`` import as empty
namespace packages. So each test here asks for a real symbol, and not just for the module.
"""

import os
from importlib import import_module
from pathlib import Path

from contact_rig.errors import SetupError


def has_symbol(module: str, symbol: str) -> bool:
    """Tell whether ``from module import symbol`` would work, by importing the module."""
    try:
        return hasattr(import_module(module), symbol)
    except ImportError:
        return False


def require_ros() -> None:
    """Make sure that a node can start. After a pip install, the first call builds our messages.

    Raises:
        SetupError: If rclpy is absent, or our messages are absent and cannot be built.
    """
    if not has_symbol("rclpy", "init"):
        raise SetupError(
            "This needs ROS 2, and rclpy cannot be imported. Source a ROS 2 install, run the "
            "command through ./rig, or install contact_rig[ros] in a new virtual environment."
        )
    # In a workspace the messages should be built there, where other ROS tools find them too.
    if not _has_our_messages() and not _is_in_colcon_workspace():
        # Deferred to keep this module light: the cache imports numpy and the message definitions.
        from contact_rig.ros.message_cache import use_cached_messages

        use_cached_messages()
    if not _has_our_messages():
        raise SetupError(
            "contact_rig_msgs is not built, or its workspace is not sourced. colcon does not look "
            "inside a package that it has found, so in a workspace run "
            "'ln -s contact_rig/contact_rig_msgs src/', then 'colcon build' and "
            "'source install/setup.bash'. In the checkout, ./rig builds it."
        )


def _has_our_messages() -> bool:
    return has_symbol("contact_rig_msgs.msg", "FusedFrame")


def _is_in_colcon_workspace() -> bool:
    """Tell whether this file lies in a colcon workspace that has been sourced."""
    install_folders = os.environ.get("COLCON_PREFIX_PATH", "").split(os.pathsep)
    workspaces = [Path(folder).parent for folder in install_folders if folder]
    return any(Path(__file__).is_relative_to(workspace) for workspace in workspaces)
