"""Run the whole pipeline on the simulated rig.

ros2 launch contact_rig sim.launch.py out:=sessions/simulated episodes:=2
"""

from launch import LaunchDescription

from contact_rig.yaml_schema import parse
from contact_rig_bringup.launching import (
    LaunchArguments,
    launch_description,
    optional_path,
    run_options,
)
from contact_rig_bringup.plan import ProcessPlan, simulated_plan
from contact_rig_bringup.sim import SimSettings


def _make_plan(arguments: LaunchArguments) -> ProcessPlan:
    settings = SimSettings(
        episodes=parse(int, arguments["episodes"], "episodes"),
        seed=parse(int, arguments["seed"], "seed"),
        audio=parse(bool, arguments["audio"], "audio"),
        optical=parse(bool, arguments["optical"], "optical"),
    )
    return simulated_plan(settings, optional_path(arguments["out"]), run_options(arguments))


def generate_launch_description() -> LaunchDescription:
    """Return what ``ros2 launch`` runs."""
    return launch_description(
        _make_plan,
        episodes=("3", "how many episodes to run"),
        seed=("0", "the seed of the objects, the motions and the sensors' faults"),
        audio=("false", "add a contact microphone"),
        optical=("false", "add an optical tactile pad"),
    )
