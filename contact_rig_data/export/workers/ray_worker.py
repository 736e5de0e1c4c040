"""What runs on a Ray node: a check that the node is fit for a task, and then the task.

This module's code is sent to the node with each task. It must import nothing of ours at the top,
because its job is to say clearly that a node has no contact_rig, or another one.
"""

import hashlib
import pickle
from importlib import import_module
from pathlib import Path
from typing import Any

# The packages whose code a task may run.
_PACKAGES = ("contact_rig", "contact_rig_sync", "contact_rig_events", "contact_rig_data")


def software_version() -> str:
    """Return the release with a digest of its sources, as two checkouts of a release may differ."""
    digest = hashlib.sha256()
    for package in _PACKAGES:
        folder = Path(str(import_module(package).__file__)).parent
        for path in sorted(folder.rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{import_module('contact_rig').__version__} (sources {digest.hexdigest()[:8]})"


def run_if_fit(wanted_version: str, paths: list[str], call: bytes | None) -> tuple[str, Any]:
    """Run a task, if this node has the right software and sees the task's files.

    Args:
        wanted_version: The ``software_version`` of the process that runs the export.
        paths: The files and folders that the task needs.
        call: A function and its one argument, pickled. None only checks the node.

    Returns:
        Why the node is unfit, as the rest of a sentence about it, and None. Or else empty text and
        the function's result.
    """
    install = f"Install contact_rig {wanted_version}, with the same extras, on every node."
    try:
        version = software_version()
        if version != wanted_version:
            return f"has contact_rig {version}. {install}", None
        for path in paths:
            if not _is_visible(Path(path)):
                cure = "Every node must have the bags and the output folder at the same paths."
                return f"cannot see {path}. {cure}", None
        if call is None:
            return "", None
        function, task = pickle.loads(call)
    except ImportError as error:
        return f"cannot import {error.name}. {install}", None
    return "", function(task)


def _is_visible(path: Path) -> bool:
    try:
        path.stat()
    except OSError:
        return False
    return True
