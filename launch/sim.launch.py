"""The whole pipeline on the simulated rig.

ros2 launch contact_rig sim.launch.py out:=sessions/simulated episodes:=2
"""

from launch import LaunchDescription

from contact_rig.yaml_schema import parse
from contact_rig_bringup.launching import Arguments, describe, optional_path, run_options
from contact_rig_bringup.plan import Plan, simulated_plan
from contact_rig_bringup.sim import SimSettings

_TYPES = {"episodes": int, "seed": int, "audio": bool, "optical": bool}


def _plan(given: Arguments) -> Plan:
    settings = SimSettings(**{key: parse(kind, given[key], key) for key, kind in _TYPES.items()})
    return simulated_plan(settings, optional_path(given["out"]), run_options(given))


def generate_launch_description() -> LaunchDescription:
    return describe(
        _plan,
        episodes=("3", "how many episodes to run"),
        seed=("0", "the seed of the objects, the motions and the sensors' faults"),
        audio=("false", "add a contact microphone"),
        optical=("false", "add an optical tactile pad"),
    )
