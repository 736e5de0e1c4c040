"""The process plan: which nodes a run consists of, and the command line of each.

A run has feeders, which are our drivers or one source node (a replay or the simulated rig). The
pipeline follows them: the sync node, the events node, the session node and the recorder. The
launch files and the supervisor both start the same plan.

The nodes keep their own order, so all may be started at once and told to stop at once:

- A source is given the pipeline's nodes with ``--wait-for``, and plays once they have subscribed.
- Each pipeline node is given all that come before it with ``--after``. When told to stop, it goes
  on until they have gone.

Making a plan also refuses whatever can be refused before a process starts.
"""

import atexit
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from contact_rig.errors import ConfigError, SetupError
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
from contact_rig.yaml_syntax import yaml_text
from contact_rig_bringup.environment import THIS_MACHINE, node_environment
from contact_rig_bringup.playlist import Playlist
from contact_rig_bringup.recorder.backends import choose_recorder
from contact_rig_bringup.recorder.disk import check_space
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_data.session.folder import check_meshes
from contact_rig_sync.align.stock import import_message_filters

# How long the nodes get to stop before they are forced to. They stop one after another, and the
# last has a bag to close. Chosen by judgement.
STOP_TIMEOUT_S = 30


@dataclass(frozen=True)
class RunOptions:
    """How a run is recorded, beyond what the rig file says.

    These are the options of ``contact-rig record``, and the arguments of the launch files.

    Attributes:
        recorder: ``auto``, ``rosbag2`` or ``embedded``.
        taxonomy: The taxonomy file; None for the default one.
        plan: The file of the session plan, which lists the episodes to collect.
        operator: The operator's pseudonym.
        consent: A reference to the operator's consent, such as a form's number.
        override: Why a live rig is recorded without a preflight pass.
        purpose: What the session is for. Only ``production`` needs a preflight pass.
        gui: Where to open the panels; empty for nowhere. Without rqt, ``rqt`` is a window too.
        theme: The colours of that window.
        original: The bag that is replayed. ``replay_plan`` sets it.

    Raises:
        ConfigError: If ``operator`` does not look like a pseudonym.
    """

    recorder: str = "auto"
    taxonomy: Path | None = None
    plan: Path | None = None
    operator: str = ""
    consent: str = ""
    override: str = ""
    purpose: Literal["production", "preflight", "calibration"] = "production"
    gui: Literal["", "window", "rqt"] = ""
    theme: str = "system"
    original: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w-]{0,32}", self.operator):
            raise ConfigError(
                f"The operator '{self.operator}' is stored with the data, so give a pseudonym of "
                "up to 32 letters, digits, _ and -, such as op_07."
            )

    def as_arguments(self, *names: str) -> list[str]:
        """Return ``--name=value`` for each named option that is set, with paths made absolute."""
        arguments = []
        for name in names:
            value = getattr(self, name)
            if isinstance(value, Path):
                value = value.resolve()
            if value:
                arguments.append(f"--{name}={value}")
        return arguments


DEFAULT_OPTIONS = RunOptions()


@dataclass(frozen=True)
class NodeProcess:
    """The process of one node.

    Attributes:
        name: The node's name.
        module: The module that is run with ``python -m``.
        arguments: What follows the module on the command line.
        vital: Whether the run ends when this process has ended for good.
        restarts: Whether it is started again after a crash.
        viewer: Whether it only shows the run. A viewer may end in any way at any time, and
            neither the run nor the session's journal takes note.
    """

    name: str
    module: str
    arguments: tuple[str, ...]
    vital: bool = False
    restarts: bool = True
    viewer: bool = False

    @property
    def command(self) -> list[str]:
        """The whole command line."""
        return [sys.executable, "-m", self.module, *self.arguments]


@dataclass(frozen=True)
class ProcessPlan:
    """All the processes of a run.

    Attributes:
        processes: They may be started in any order, and may all be told to stop at once.
        out: The session folder, or None if nothing is recorded.
        environment: The variables to add to each process's environment.
    """

    processes: tuple[NodeProcess, ...]
    out: Path | None = None
    environment: dict[str, str] = field(default_factory=node_environment)


def live_plan(rig: Path, out: Path | None, options: RunOptions = DEFAULT_OPTIONS) -> ProcessPlan:
    """Plan a run of the live rig: our drivers, for the channels that have one, and the pipeline.

    Args:
        rig: The rig file.
        out: The new session folder, or None to record nothing.
        options: How the run is recorded.

    Raises:
        ContactRigError: If a file is not valid, ``out`` cannot be used, or software is missing.
    """
    drivers = [
        _driver_process(rig, name, index)
        for index, (name, channel) in enumerate(load_rig(rig).channels.items())
        if channel.driver
    ]
    pipeline = _pipeline(rig, out, options, "live", [driver.name for driver in drivers])
    return ProcessPlan((*drivers, *pipeline), out)


def replay_plan(
    rig: Path, out: Path | None, bag: Path, options: RunOptions = DEFAULT_OPTIONS
) -> ProcessPlan:
    """Plan a run that plays a bag through the pipeline, and ends with the bag.

    Args:
        rig: The rig file.
        out: The new session folder, or None to record nothing.
        bag: The bag or the session to play.
        options: How the run is recorded.

    Raises:
        ContactRigError: As for ``live_plan``, or if the bag does not fit the rig.
    """
    playlist = Playlist(bag, load_rig(rig))
    options = replace(options, original=bag)
    # A session's marks are replayed too, so its taxonomy carries over. The recorder takes the rest
    # of the provenance from the original.
    if playlist.session and playlist.session.taxonomy and not options.taxonomy:
        taxonomy_file = _scratch_file(yaml_text(asdict(playlist.session.taxonomy)))
        options = replace(options, taxonomy=taxonomy_file)
    pipeline = _pipeline(rig, out, options, "replay", [SOURCE_NODE], playlist.topics)
    arguments = ["--bag", str(bag.resolve())]
    return _plan_with_source("contact_rig_bringup.replay", arguments, rig, out, pipeline)


def simulated_plan(
    settings: SimSettings, out: Path | None, options: RunOptions = DEFAULT_OPTIONS
) -> ProcessPlan:
    """Plan a run of the simulated rig in real time, which ends with its last episode.

    Args:
        settings: What to simulate.
        out: The new session folder, or None to record nothing.
        options: How the run is recorded.

    Raises:
        ContactRigError: As for ``live_plan``.
    """
    simulation = Simulation(settings, requests=True)
    rig = _scratch_file(simulation.rig_text)
    pipeline = _pipeline(rig, out, options, "simulation", [SOURCE_NODE], simulation.topics)
    arguments = ["--settings", json.dumps(asdict(settings))]
    return _plan_with_source("contact_rig_bringup.sim.node", arguments, rig, out, pipeline)


def _driver_process(rig: Path, channel: str, index: int) -> NodeProcess:
    """Return the process of one channel's driver. ``index`` is the channel's place in the rig."""
    is_valid_node_name = re.fullmatch(r"[A-Za-z]\w*", channel, re.ASCII)
    name = f"contact_rig_driver_{channel if is_valid_node_name else index}"
    renaming = ("--ros-args", "-r", f"__node:={name}")
    arguments = ("--rig", str(rig.resolve()), f"--channel={channel}", *renaming)
    return NodeProcess(name, "contact_rig_bringup.drivers.node", arguments)


def _plan_with_source(
    module: str,
    arguments: Sequence[str],
    rig: Path,
    out: Path | None,
    pipeline: Sequence[NodeProcess],
) -> ProcessPlan:
    """Return the plan in which the source node ``module``, given ``arguments``, feeds the rest."""
    wait_for = _repeated_option("--wait-for", [node.name for node in pipeline if not node.viewer])
    all_arguments = ("--rig", str(rig.resolve()), *arguments, *wait_for)
    source = NodeProcess(SOURCE_NODE, module, all_arguments, vital=True, restarts=False)
    # A source publishes commands, which must not reach a robot elsewhere on the network.
    return ProcessPlan((source, *pipeline), out, THIS_MACHINE | node_environment())


def _pipeline(
    rig: Path,
    out: Path | None,
    options: RunOptions,
    source: Literal["live", "replay", "simulation"],
    feeders: Sequence[str],
    played: Sequence[Topic] = (),
) -> list[NodeProcess]:
    """Check that the run can start, and return the processes that follow the feeders.

    Args:
        rig: The rig file.
        out: The new session folder, or None for a run without the recorder.
        options: How the run is recorded.
        source: Where the data comes from, as the session's provenance will say.
        feeders: The names of the nodes that publish the data.
        played: The topics of a source node, which the recorder waits for.
    """
    has_operator = source != "replay"  # A replay brings its marks with it.
    if has_operator and not options.taxonomy:
        options = replace(options, taxonomy=DEFAULT_FILE)
    _check_can_start(rig, out, options)

    nodes: list[NodeProcess] = []

    def add_node(name: str, module: str, *own_arguments: str, vital: bool = False) -> None:
        after = _repeated_option("--after", [*feeders, *(node.name for node in nodes)])
        arguments = ("--rig", str(rig.resolve()), *own_arguments, *after)
        nodes.append(NodeProcess(name, module, arguments, vital=vital))

    out_option = [] if out is None else ["--out", str(out.resolve())]
    add_node(SYNC_NODE, "contact_rig_sync.node")
    add_node(EVENTS_NODE, "contact_rig_events.node")
    if has_operator:
        add_node(
            SESSION_NODE,
            "contact_rig_bringup.operator.node",
            *out_option,
            *options.as_arguments("taxonomy", "plan", "operator"),
        )
    if out is not None:
        add_node(
            RECORDER_NODE,
            "contact_rig_bringup.recorder.node",
            *out_option,
            *options.as_arguments(
                "taxonomy", "operator", "consent", "override", "purpose", "original"
            ),
            *("--source", source),
            *("--recorder", choose_recorder(options.recorder)),
            *_repeated_option("--expect", [topic.name for topic in played]),
            vital=True,
        )
    if options.gui:
        _check_qt_starts()
        nodes.append(_panels_process(rig, options, has_operator))
    return nodes


def _panels_process(rig: Path, options: RunOptions, has_operator: bool) -> NodeProcess:
    """Return the process that shows the Monitor and, for an operator, the Session panel."""
    arguments = ["--rig", str(rig.resolve()), *options.as_arguments("theme")]
    if options.gui == "rqt":
        arguments.append("--rqt")
    if not has_operator:
        arguments.append("--monitor-only")
    return NodeProcess(PANELS_NODE, "contact_rig_rqt.panels", tuple(arguments), viewer=True)


def _check_can_start(rig_file: Path, out: Path | None, options: RunOptions) -> None:
    """Raise now what a node would otherwise raise once every process had started."""
    rig = load_rig(rig_file)
    taxonomy = load_taxonomy(options.taxonomy)
    if options.plan:
        load_plan(options.plan, taxonomy)
    if out is not None:
        check_new_folder(out)
        check_meshes(rig)
        check_space(out, rig.record.reserve_mb)
    require_ros()
    if rig.sync.method == "message_filters":
        import_message_filters()


def _check_qt_starts() -> None:
    """Raise ``SetupError`` if the panels could not open.

    Qt may abort its process where it has no display, so it is tried in a process of its own.
    """
    command = [sys.executable, "-m", "contact_rig_rqt.window"]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if trial.returncode:
        _, _, reason = trial.stderr.rpartition("error: ")
        raise SetupError(reason.strip() or "Qt cannot start.")


def _scratch_file(text: str) -> Path:
    """Write a YAML file for the nodes to read. It is removed when this process exits."""
    folder = tempfile.mkdtemp(prefix="contact_rig_")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder, "settings.yaml")
    path.write_text(text, "utf-8")
    return path


def _repeated_option(option: str, values: Iterable[str]) -> list[str]:
    """Return the arguments that give an option once for each value: ``--after a --after b``."""
    arguments = []
    for value in values:
        arguments += [option, value]
    return arguments
