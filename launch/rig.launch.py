"""Synchronise, propose events and record, from the rig's own drivers or from a bag.

ros2 launch contact_rig rig.launch.py rig:=bench.yaml out:=sessions/monday
"""

from pathlib import Path

from launch import LaunchDescription

from contact_rig_bringup.launching import (
    LaunchArguments,
    launch_description,
    optional_path,
    run_options,
)
from contact_rig_bringup.plan import ProcessPlan, live_plan, replay_plan


def _make_plan(arguments: LaunchArguments) -> ProcessPlan:
    rig = Path(arguments["rig"]).expanduser()
    out = optional_path(arguments["out"])
    bag = optional_path(arguments["replay"])
    if bag:
        return replay_plan(rig, out, bag, run_options(arguments))
    return live_plan(rig, out, run_options(arguments))


def generate_launch_description() -> LaunchDescription:
    """Return what ``ros2 launch`` runs."""
    return launch_description(
        _make_plan,
        rig=(None, "the rig file"),
        replay=("", "a bag to play in place of the drivers"),
    )
