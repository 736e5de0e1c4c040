"""The simulated rig as a live node, in real time."""

import argparse
import json

from contact_rig.processes import SESSION_NODE, SOURCE_NODE
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig_bringup.sim import Faults, SimSettings, Simulation
from contact_rig_bringup.source import PacedSource, add_source_arguments


def _make_source(runtime: Runtime) -> PacedSource:
    """Return the node that publishes the simulation which the command line describes."""
    fields = runtime.args.settings
    faults = {name: Faults(**values) for name, values in fields.pop("faults", {}).items()}
    # If there is a session node, the scripted operator's marks go through it.
    has_session_node = SESSION_NODE in runtime.args.wait_for
    simulation = Simulation(SimSettings(**fields, faults=faults), requests=has_session_node)
    # Begin a run and drop it. That loads and caches what the run in real time cannot wait for.
    next(simulation.messages())
    return PacedSource(runtime, simulation.rig, simulation.topics, simulation.messages)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--settings", type=json.loads, default={}, help="SimSettings, as JSON")
    add_source_arguments(parser)


if __name__ == "__main__":
    raise SystemExit(run_node(SOURCE_NODE, __doc__, _make_source, _add_arguments))
