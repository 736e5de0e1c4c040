"""Synchronise, propose events and record, from the rig's own drivers or from a bag.

ros2 launch contact_rig rig.launch.py rig:=bench.yaml out:=sessions/monday
"""

from pathlib import Path

from launch import LaunchDescription

from contact_rig_bringup.launching import Arguments, describe, optional_path, run_options
from contact_rig_bringup.plan import Plan, live_plan, replay_plan


def _plan(given: Arguments) -> Plan:
    rig, out = Path(given["rig"]).expanduser(), optional_path(given["out"])
    if bag := optional_path(given["replay"]):
        return replay_plan(rig, out, bag, run_options(given))
    return live_plan(rig, out, run_options(given))


def generate_launch_description() -> LaunchDescription:
    return describe(
        _plan, rig=(None, "the rig file"), replay=("", "a bag to play in place of the drivers")
    )
