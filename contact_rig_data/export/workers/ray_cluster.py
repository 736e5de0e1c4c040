"""Runs an export's tasks on a running Ray cluster. See docs/guides/export-cluster.md.

Before each stage, every node is checked: it must have the same contact_rig as this process, and see
the same files. Each task repeats that check, for the sake of nodes that join later.
"""

import os
import pickle
import re
import socket
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import is_dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from contact_rig.errors import ContactRigError, RunError, SetupError
from contact_rig_data.export.workers import ray_worker
from contact_rig_data.export.workers.stages import Executor, ResultT, TaskT

# How often a task runs again after its worker has died. Chosen by judgement.
_RETRIES = 3
# How many tasks are handed to Ray beyond those that its CPUs can run. It keeps the nodes busy
# without every task being held in memory at once. Chosen by judgement.
_QUEUED_TASKS = 64
# How long to wait for the head to accept a connection. Chosen by judgement.
_CONNECT_TIMEOUT_S = 5
# The highest TCP port.
_MAX_PORT = 65535
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:]+)\]|(?P<host>[\w.-]+)):(?P<port>[0-9]{1,5})")


@contextmanager
def connect(address: str) -> Iterator[Executor]:
    """Join the cluster whose head is at ``HOST:PORT``, and yield an executor that uses it.

    A cluster is never started or searched for.

    Raises:
        SetupError: The address is not valid, Ray is not installed, or the cluster cannot be joined.
    """
    head = _parse_address(address)
    if find_spec("ray") is None:
        raise SetupError('--ray needs Ray: pip install "contact_rig[ray]".')
    try:
        socket.create_connection(head, _CONNECT_TIMEOUT_S).close()
    except (OSError, UnicodeError) as error:
        raise SetupError(
            f"No Ray cluster answers at {address}: {error}. Start one with 'ray start --head', "
            "or leave out --ray to use this machine's cores."
        ) from error
    ray = _import_ray()
    with redirect_stdout(sys.stderr):  # Ray prints news of its workers, which would spoil --json.
        try:
            _join(ray, address)
            yield _RayExecutor(ray)
        finally:
            ray.shutdown()


def _parse_address(address: str) -> tuple[str, int]:
    """Return the host and the port."""
    match = _ADDRESS.fullmatch(address)
    if not match or not 1 <= int(match["port"]) <= _MAX_PORT:
        raise SetupError(
            f"--ray takes the HOST:PORT of a running cluster's head, such as head:6379, not "
            f"'{address}'. Run the export on one of the cluster's machines."
        )
    return match["ipv6"] or match["host"], int(match["port"])


def _import_ray() -> Any:
    """Import Ray, which is an optional extra, with its usage reporting switched off."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")  # The port is known to be open.
    import ray.util.scheduling_strategies

    return ray


def _join(ray: Any, address: str) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            ray.init(address, logging_level="ERROR", log_to_driver=False)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise SetupError(
            f"Cannot join a Ray cluster at {address}: {_first_line(error)} This machine has to be "
            "one of its nodes, with the same versions of Ray and Python."
        ) from error


class _RayExecutor:
    """Runs tasks on the cluster that this process has joined. ``ray`` is the imported module."""

    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._version = ray_worker.software_version()
        # The module's code travels with each task, so it runs even on a node without contact_rig.
        ray.cloudpickle.register_pickle_by_value(ray_worker)
        self._run_if_fit = ray.remote(max_retries=_RETRIES)(ray_worker.run_if_fit)

    def run(
        self, function: Callable[[TaskT], ResultT], tasks: Sequence[TaskT]
    ) -> Iterator[tuple[int, ResultT]]:
        """Check the nodes, and then yield each task's position and result as it ends."""
        task_paths = [_paths_in(task) for task in tasks]
        self._check_nodes(sorted({path for paths in task_paths for path in paths}))
        spread = self._run_if_fit.options(name=function.__name__, scheduling_strategy="SPREAD")
        unstarted = enumerate(tasks)
        positions: dict[Any, int] = {}  # Of the started tasks, by Ray's reference to their result.
        for _ in tasks:
            cpus = int(self._ray.cluster_resources().get("CPU", 0))
            room = max(0, _QUEUED_TASKS + cpus - len(positions))
            for position, task in islice(unstarted, room):
                call = pickle.dumps((function, task))
                positions[spread.remote(self._version, task_paths[position], call)] = position
            (ended,), _ = self._ray.wait(list(positions))
            yield positions.pop(ended), self._result(ended, "A Ray worker")

    def _check_nodes(self, paths: list[str]) -> None:
        """Raise ``SetupError`` unless there is a node with a CPU, and all such nodes are fit."""
        affinity = self._ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
        node_names = {}
        for node in self._ray.nodes():
            if node["Alive"] and node["Resources"].get("CPU", 0) >= 1:
                on_node = self._run_if_fit.options(
                    num_cpus=0, scheduling_strategy=affinity(node["NodeID"], soft=True)
                )
                reference = on_node.remote(self._version, paths, None)
                name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
                node_names[reference] = name
        if not node_names:
            raise SetupError("No node of the Ray cluster offers a CPU. Start one with --num-cpus.")
        for reference, name in node_names.items():
            self._result(reference, f"The Ray node {name}")

    def _result(self, reference: Any, worker: str) -> Any:
        """Wait for a task's result. ``worker`` begins the error's sentence if its node is unfit."""
        errors = self._ray.exceptions
        try:
            why_unfit, result = self._ray.get(reference)
        except errors.RayTaskError as error:
            if isinstance(error.cause, ContactRigError | OSError):
                raise error.cause from None
            raise
        except errors.RayError as error:
            raise RunError(
                f"Ray gave up on a task: {_first_line(error)} Run the export again to resume it."
            ) from error
        if why_unfit:
            raise SetupError(f"{worker} {why_unfit}")
        return result


def _paths_in(task: Any) -> list[str]:
    """Return the paths among a task's arguments and in the fields of those that are dataclasses.

    A path that does not exist yet stands for its folder.
    """
    arguments = task if isinstance(task, tuple) else (task,)
    values = list(arguments)
    for argument in arguments:
        if is_dataclass(argument):
            values += vars(argument).values()
    paths = [value for value in values if isinstance(value, Path)]
    return [str(path if path.exists() else path.parent) for path in paths]


def _first_line(error: Exception) -> str:
    """Return the first line of an error's text, as a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".:") + "."
