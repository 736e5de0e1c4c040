"""Run a process plan under ``ros2 launch``, as launch_ros actions.

A launch file gives ``launch_description`` a function that makes a plan from the launch arguments.
Their values are known only once the launch has begun, so the plan is made in an
``OpaqueFunction``. Each of its processes becomes a ``Node`` action, which on its exit asks the same
``RestartPolicy`` as the supervisor does.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node

from contact_rig.errors import ContactRigError
from contact_rig.yaml_schema import parse
from contact_rig_bringup.plan import STOP_TIMEOUT_S, NodeProcess, ProcessPlan, RunOptions
from contact_rig_bringup.restarts import RestartPolicy

# The value of each launch argument, by name.
LaunchArguments = dict[str, str]

# The arguments that every launch file takes, each with its default and its description.
_COMMON_ARGUMENTS: dict[str, tuple[str | None, str]] = {
    "out": ("", "the new session folder; empty to run without recording"),
    "recorder": ("auto", "auto, rosbag2 or embedded"),
    "taxonomy": ("", "the taxonomy file; empty for the default one"),
    "plan": ("", "a session plan"),
    "operator": ("", "the operator's pseudonym"),
    "consent": ("", "a reference to the operator's consent"),
    "override": ("", "the reason for recording a live rig without a preflight pass"),
    "gui": ("false", "open the Monitor and the Session panel in rqt"),
}


def launch_description(
    make_plan: Callable[[LaunchArguments], ProcessPlan], **own_arguments: tuple[str | None, str]
) -> LaunchDescription:
    """Return the description of a launch that runs a plan.

    Args:
        make_plan: Makes the plan from the values of the launch arguments.
        **own_arguments: The launch file's arguments beyond the common ones, each as its default
            and its description. One whose default is None is required.
    """
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in (_COMMON_ARGUMENTS | own_arguments).items()
    ]
    start = OpaqueFunction(function=_start_plan, args=[make_plan])
    return LaunchDescription([*declarations, start])


def optional_path(text: str) -> Path | None:
    """Convert a launch argument to a path, or to None if it is empty."""
    return Path(text).expanduser() if text else None


def run_options(arguments: LaunchArguments) -> RunOptions:
    """Return the options that the common launch arguments give."""
    wants_gui = parse(bool, arguments["gui"], "gui")
    return RunOptions(
        recorder=arguments["recorder"],
        taxonomy=optional_path(arguments["taxonomy"]),
        plan=optional_path(arguments["plan"]),
        operator=arguments["operator"],
        consent=arguments["consent"],
        override=arguments["override"],
        gui="rqt" if wants_gui else "",
    )


def _start_plan(context: Any, make_plan: Callable[[LaunchArguments], ProcessPlan]) -> list[Any]:
    """Make the plan, and return an action for each process. Exit if the plan is refused."""
    try:
        plan = make_plan(dict(context.launch_configurations))
    except ContactRigError as error:
        get_logger("contact_rig").error(str(error))
        raise SystemExit(error.exit_status) from None
    policy = RestartPolicy(plan)
    return [_node_action(process, plan, policy) for process in plan.processes]


def _node_action(process: NodeProcess, plan: ProcessPlan, policy: RestartPolicy) -> Any:
    return Node(
        executable=process.command[0],
        arguments=process.command[1:],
        exec_name=process.name,
        additional_env=plan.environment,
        output="screen",
        sigterm_timeout=str(STOP_TIMEOUT_S),
        on_exit=partial(_on_exit, process.name, plan, policy),
    )


def _on_exit(
    name: str, plan: ProcessPlan, policy: RestartPolicy, event: Any, context: Any
) -> list[Any]:
    """Return the actions that follow the end of a process: its restart, a shutdown, or none."""
    if context.is_shutdown:
        return []
    decision = policy.decide(name, event.returncode)
    if decision.restart:
        get_logger("contact_rig").error(f"{decision.text} Restarting it.")
        return [_node_action(decision.restart, plan, policy)]
    if decision.text:
        get_logger("contact_rig").error(decision.text)
    return [Shutdown(reason=f"{name} ended")] if decision.ends_run else []
