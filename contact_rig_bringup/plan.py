"""The processes of a run. The launch files and the supervisor both start this one plan."""

import atexit
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from contact_rig.rig import load_rig
from contact_rig.ros.availability import require_ros
from contact_rig_bringup.environment import DISCOVERY, node_environment
from contact_rig_bringup.options import RunOptions
from contact_rig_bringup.playlist import Playlist
from contact_rig_bringup.recorder.choice import choose_recorder
from contact_rig_bringup.recorder.disk import check_space
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_data.session import check_new
from contact_rig_sync.stock import import_message_filters

SOURCE, SYNC, EVENTS, RECORDER = (
    f"contact_rig_{name}" for name in ("source", "sync", "events", "recorder")
)
# Nodes stop one after another, and the last has a bag to close.
STOP_TIMEOUT_S = 30
_DEFAULTS = RunOptions()


@dataclass(frozen=True)
class Process:
    """A node's process. The run cannot go on without a ``vital`` one."""

    name: str
    module: str
    arguments: tuple[str, ...]
    vital: bool = False
    restarts: bool = True

    @property
    def command(self) -> list[str]:
        """Its command line."""
        return [sys.executable, "-m", self.module, *self.arguments]


@dataclass(frozen=True)
class Plan:
    """Processes that may start in any order, and that may all be told to stop at once.

    A source waits for its subscribers, and each node outlasts those that feed it.
    """

    processes: tuple[Process, ...]
    out: Path | None = None
    environment: dict[str, str] = field(default_factory=node_environment)


def live_plan(rig: Path, out: Path | None, options: RunOptions = _DEFAULTS) -> Plan:
    """Fuse and record what the rig's own drivers publish. Without ``out`` nothing is recorded."""
    return Plan(_pipeline(rig, out, options, "live"), out)


def replay_plan(rig: Path, out: Path | None, bag: Path, options: RunOptions = _DEFAULTS) -> Plan:
    """Play ``bag`` through the pipeline; the run ends with the bag."""
    played = [topic.name for topic in Playlist(bag, load_rig(rig)).topics]
    nodes = _pipeline(rig, out, options, "replay", played)
    return _with_source(
        "contact_rig_bringup.replay", ("--bag", str(bag.resolve())), rig, out, nodes
    )


def simulated_plan(
    settings: SimSettings, out: Path | None, options: RunOptions = _DEFAULTS
) -> Plan:
    """Run the simulated rig in real time; the run ends with its last episode."""
    simulation, folder = Simulation(settings), tempfile.mkdtemp(prefix="contact_rig_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    rig = Path(folder, "rig.yaml")
    rig.write_text(simulation.rig_text, "utf-8")
    nodes = _pipeline(rig, out, options, "simulation", [topic.name for topic in simulation.topics])
    arguments = "--settings", json.dumps(asdict(settings))
    return _with_source("contact_rig_bringup.sim.node", arguments, rig, out, nodes)


def _pipeline(
    rig: Path, out: Path | None, options: RunOptions, source: str, played: Sequence[str] = ()
) -> tuple[Process, ...]:
    """Check what can be checked before anything starts, and list the nodes after the source."""
    settings = load_rig(rig)
    if out is not None:
        check_new(out)
        check_space(out, settings.record.reserve_mb)
    require_ros()
    if settings.sync.method == "message_filters":
        import_message_filters()
    common = "--rig", str(rig.resolve())
    nodes = [
        Process(SYNC, "contact_rig_sync.node", (*common, *_each("--after", [SOURCE]))),
        Process(EVENTS, "contact_rig_events.node", (*common, *_each("--after", [SOURCE, SYNC]))),
    ]
    if out is not None:
        arguments = (
            *(*common, "--out", str(out.resolve()), "--source", source),
            *("--recorder", choose_recorder(options.recorder)),
            *options.flags("taxonomy", "operator", "consent", "override", "purpose"),
            *_each("--after", [SOURCE, SYNC, EVENTS]),
            *_each("--expect", played),
        )
        nodes.append(Process(RECORDER, "contact_rig_bringup.recorder.node", arguments, vital=True))
    return tuple(nodes)


def _with_source(
    module: str, arguments: tuple[str, ...], rig: Path, out: Path | None, nodes: tuple[Process, ...]
) -> Plan:
    waits = _each("--wait-for", [node.name for node in nodes])
    source = Process(
        SOURCE,
        module,
        ("--rig", str(rig.resolve()), *arguments, *waits),
        vital=True,
        restarts=False,
    )
    # A source publishes joint commands, which must not reach a robot elsewhere on the network.
    return Plan((source, *nodes), out, {DISCOVERY: "LOCALHOST", **node_environment()})


def _each(flag: str, values: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for value in values for word in (flag, value))
