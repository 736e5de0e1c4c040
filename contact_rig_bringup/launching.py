"""A plan as launch_ros actions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node

from contact_rig.errors import ContactRigError
from contact_rig_bringup.plan import STOP_TIMEOUT_S, Plan, Process, describe_exit

Arguments = dict[str, str]


def describe(
    make_plan: Callable[[Arguments], Plan], **declared: tuple[str | None, str]
) -> LaunchDescription:
    """A launch description. ``declared`` gives each argument's default and its description."""
    declared = {
        "out": ("", "the new session folder; empty to run without recording"),
        "recorder": ("auto", "auto, rosbag2 or embedded"),
        **declared,
    }
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in declared.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=[make_plan])])


def optional_path(text: str) -> Path | None:
    """A launch argument as a path, or None if it is empty."""
    return Path(text).expanduser() if text else None


def _start(context: Any, make_plan: Callable[[Arguments], Plan]) -> list[Any]:
    try:
        plan = make_plan(dict(context.launch_configurations))
    except ContactRigError as error:
        get_logger("contact_rig").error(str(error))
        raise SystemExit(error.exit_status) from None
    return [_node(process, plan) for process in plan.processes]


def _node(process: Process, plan: Plan) -> Any:
    return Node(
        executable=process.command[0],
        arguments=process.command[1:],
        exec_name=process.name,
        additional_env=plan.environment,
        output="screen",
        sigterm_timeout=str(STOP_TIMEOUT_S),
        on_exit=partial(_ended, process),
    )


def _ended(process: Process, event: Any, context: Any) -> list[Any]:
    if context.is_shutdown:
        return []
    bad_input = event.returncode == ContactRigError.exit_status
    if not bad_input and (event.returncode or not process.vital):
        get_logger("contact_rig").error(describe_exit(process.name, event.returncode))
    return [Shutdown(reason=f"{process.name} ended")] if process.vital or bad_input else []
