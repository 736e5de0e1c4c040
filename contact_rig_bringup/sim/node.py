"""The simulated rig as a live node, in real time."""

import argparse
import json

from contact_rig.processes import SESSION_NODE, SOURCE_NODE
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig_bringup.sim import Faults, SimSettings, Simulation
from contact_rig_bringup.source import Source, add_source_arguments


def _make(runtime: Runtime) -> Source:
    fields = runtime.args.settings
    faults = {name: Faults(**values) for name, values in fields.pop("faults", {}).items()}
    requests = SESSION_NODE in runtime.args.wait_for
    simulation = Simulation(SimSettings(**fields, faults=faults), requests)
    # The first run loads and caches what the paced one cannot wait for.
    next(simulation.messages())
    return Source(runtime, simulation.rig, simulation.topics, simulation.messages)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--settings", type=json.loads, default={}, help="SimSettings, as JSON")
    add_source_arguments(parser)


if __name__ == "__main__":
    raise SystemExit(run_node(SOURCE_NODE, __doc__, _make, _add_arguments))
