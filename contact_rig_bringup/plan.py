"""The processes of a run. The launch files and the supervisor both start this one plan."""

import atexit
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from contact_rig.errors import SetupError
from contact_rig.files.atomic import check_new_folder
from contact_rig.processes import (
    EVENTS_NODE,
    PANELS_NODE,
    RECORDER_NODE,
    SESSION_NODE,
    SOURCE_NODE,
    SYNC_NODE,
)
from contact_rig.rig import load_rig
from contact_rig.ros.availability import require_ros
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import DEFAULT_FILE, load_taxonomy
from contact_rig.topics import Topic
from contact_rig_bringup.environment import THIS_MACHINE, node_environment
from contact_rig_bringup.options import RunOptions
from contact_rig_bringup.playlist import Playlist
from contact_rig_bringup.recorder.choice import choose_recorder
from contact_rig_bringup.recorder.disk import check_space
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_data.bags.writer import yaml_text
from contact_rig_data.session.meshes import check_meshes
from contact_rig_sync.align.stock import import_message_filters

# Nodes stop one after another, and the last has a bag to close.
STOP_TIMEOUT_S = 30
_DEFAULTS = RunOptions()


@dataclass(frozen=True)
class Process:
    """A node's process. The run cannot go on without a ``vital`` one.

    A ``viewer`` may end in any way at any time, and neither the run nor its journal takes note.
    """

    name: str
    module: str
    arguments: tuple[str, ...]
    vital: bool = False
    restarts: bool = True
    viewer: bool = False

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
    """Run our drivers, and fuse and record all channels. Without ``out`` nothing is recorded."""
    drivers = [
        _driver(rig, name, index)
        for index, (name, channel) in enumerate(load_rig(rig).channels.items())
        if channel.driver
    ]
    nodes = _pipeline(rig, out, options, "live", [driver.name for driver in drivers])
    return Plan((*drivers, *nodes), out)


def replay_plan(rig: Path, out: Path | None, bag: Path, options: RunOptions = _DEFAULTS) -> Plan:
    """Play ``bag`` through the pipeline; the run ends with the bag.

    A session's marks are replayed too, so its taxonomy carries over. The recorder takes the
    rest from the original.
    """
    playlist = Playlist(bag, load_rig(rig))
    options = replace(options, original=bag)
    if playlist.session and playlist.session.taxonomy and not options.taxonomy:
        taxonomy = _scratch_file(yaml_text(asdict(playlist.session.taxonomy)))
        options = replace(options, taxonomy=taxonomy)
    nodes = _pipeline(rig, out, options, "replay", [SOURCE_NODE], playlist.topics)
    return _with_source(
        "contact_rig_bringup.replay", ("--bag", str(bag.resolve())), rig, out, nodes
    )


def simulated_plan(
    settings: SimSettings, out: Path | None, options: RunOptions = _DEFAULTS
) -> Plan:
    """Run the simulated rig in real time; the run ends with its last episode."""
    simulation = Simulation(settings, requests=True)
    rig = _scratch_file(simulation.rig_text)
    nodes = _pipeline(rig, out, options, "simulation", [SOURCE_NODE], simulation.topics)
    arguments = "--settings", json.dumps(asdict(settings))
    return _with_source("contact_rig_bringup.sim.node", arguments, rig, out, nodes)


def _pipeline(
    rig: Path,
    out: Path | None,
    options: RunOptions,
    source: str,
    feeders: Sequence[str],
    played: Sequence[Topic] = (),
) -> tuple[Process, ...]:
    """The nodes that follow ``feeders``. Each is to outlast all that come before it."""
    operated = source != "replay"
    options = replace(options, taxonomy=options.taxonomy or (DEFAULT_FILE if operated else None))
    _check(rig, out, options)
    nodes: list[Process] = []

    def add(name: str, module: str, *arguments: str) -> None:
        after = _each("--after", [*feeders, *(node.name for node in nodes)])
        words = ("--rig", str(rig.resolve()), *arguments, *after)
        nodes.append(Process(name, module, words, vital=name == RECORDER_NODE))

    folder = () if out is None else ("--out", str(out.resolve()))
    add(SYNC_NODE, "contact_rig_sync.node")
    add(EVENTS_NODE, "contact_rig_events.node")
    if operated:
        flags = options.flags("taxonomy", "plan", "operator")
        add(SESSION_NODE, "contact_rig_bringup.operator.node", *folder, *flags)
    if folder:
        flags = options.flags("taxonomy", "operator", "consent", "override", "purpose", "original")
        flags += "--source", source, "--recorder", choose_recorder(options.recorder)
        expected = _each("--expect", [topic.name for topic in played])
        add(RECORDER_NODE, "contact_rig_bringup.recorder.node", *folder, *flags, *expected)
    return (*nodes, _panels(rig, options, operated)) if options.gui else tuple(nodes)


def _panels(rig: Path, options: RunOptions, operated: bool) -> Process:
    """Qt may abort where it has no display, so a process of its own finds that out first."""
    command = [sys.executable, "-m", "contact_rig_rqt.window"]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if trial.returncode:
        raise SetupError(trial.stderr.rpartition("error: ")[2].strip() or "Qt cannot start.")
    words = ["--rig", str(rig.resolve()), *options.flags("theme")]
    words += ["--rqt"] * (options.gui == "rqt") + ["--monitor-only"] * (not operated)
    return Process(PANELS_NODE, "contact_rig_rqt.panels", tuple(words), viewer=True)


def _check(rig: Path, out: Path | None, options: RunOptions) -> None:
    """Refuse what can be refused before any process starts."""
    settings, taxonomy = load_rig(rig), load_taxonomy(options.taxonomy)
    if options.plan:
        load_plan(options.plan, taxonomy)
    if out is not None:
        check_new_folder(out)
        check_meshes(settings)
        check_space(out, settings.record.reserve_mb)
    require_ros()
    if settings.sync.method == "message_filters":
        import_message_filters()


def _driver(rig: Path, channel: str, index: int) -> Process:
    allowed = re.fullmatch(r"[A-Za-z]\w*", channel, re.ASCII)
    name = f"contact_rig_driver_{channel if allowed else index}"
    words = (
        "--rig",
        str(rig.resolve()),
        f"--channel={channel}",
        "--ros-args",
        "-r",
        f"__node:={name}",
    )
    return Process(name, "contact_rig_bringup.drivers.node", words)


def _scratch_file(text: str) -> Path:
    """A file for the nodes to read, which lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="contact_rig_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, "settings.yaml")
    path.write_text(text, "utf-8")
    return path


def _with_source(
    module: str, arguments: tuple[str, ...], rig: Path, out: Path | None, nodes: tuple[Process, ...]
) -> Plan:
    waits = _each("--wait-for", [node.name for node in nodes if not node.viewer])
    source = Process(
        SOURCE_NODE,
        module,
        ("--rig", str(rig.resolve()), *arguments, *waits),
        vital=True,
        restarts=False,
    )
    # A source publishes commands, which must not reach a robot elsewhere on the network.
    return Plan((source, *nodes), out, THIS_MACHINE | node_environment())


def _each(flag: str, values: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for value in values for word in (flag, value))
