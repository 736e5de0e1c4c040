"""Whether ROS 2 and our messages can be imported, and the cure when they cannot.

Unbuilt, the folders ``launch`` and ``contact_rig_msgs`` import as empty namespace packages, so
each test asks for a real symbol.
"""

from importlib import import_module

from contact_rig.errors import SetupError


def has_symbol(module: str, symbol: str) -> bool:
    """Whether ``from module import symbol`` would work."""
    try:
        return hasattr(import_module(module), symbol)
    except ImportError:
        return False


def require_ros() -> None:
    """Raise ``SetupError`` unless a node could start."""
    if not has_symbol("rclpy", "init"):
        raise SetupError(
            "This needs ROS 2, and rclpy cannot be imported. Source a ROS 2 install, or run the "
            "command through ./rig, which sets one up."
        )
    if not has_symbol("contact_rig_msgs.msg", "FusedFrame"):
        raise SetupError(
            "contact_rig_msgs is not built, or its workspace is not sourced. colcon does not look "
            "inside a package that it has found, so in a workspace run "
            "'ln -s contact_rig/contact_rig_msgs src/', then 'colcon build' and "
            "'source install/setup.bash'. In the checkout, ./rig builds it."
        )
