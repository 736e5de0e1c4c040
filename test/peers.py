"""Other people's readers and trainers, each in the environment that ``.ci/readers`` made for it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

ENVIRONMENTS = {
    "lerobot": "torch",
    "lerobot_v2": "lerobot_v2",
    "robomimic": "torch",
    "tensorflow_datasets": "tensorflow",
}
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "WANDB_MODE": "disabled",
    "NO_GCE_CHECK": "true",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "OMP_NUM_THREADS": "1",
}
PRELUDE = """\
import gc
gc.set_threshold(100_000)  # Collecting as often as usual slows the import of torch by a fifth.
import sys, numpy
def reply(**values):
    numpy.savez("reply.npz", **{key: numpy.asarray(value) for key, value in values.items()})
"""


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def in_namespaces(*spaces):
    """The start of a command line that runs the rest as root of new namespaces, such as --net."""
    if not shutil.which("unshare"):
        unavailable("needs unshare to make a namespace")
    prefix = [shutil.which("unshare"), "--map-root-user", *spaces]
    if (trial := subprocess.run([*prefix, "true"], capture_output=True, text=True)).returncode:
        unavailable(f"cannot make a namespace: {trial.stderr.strip()}")
    return prefix


def isolated(*command):
    """``command`` in a network namespace that has loopback alone. Its children end with it."""
    if not shutil.which("ip"):
        unavailable("needs ip to make a network namespace")
    no_dns = "{ test ! -e /etc/resolv.conf || mount --bind /dev/null /etc/resolv.conf; }"
    script = f'{shutil.which("ip")} link set lo up && {no_dns} && "$@"; exit $?'
    prefix = in_namespaces("--net", "--pid", "--mount-proc", "--kill-child")
    return [*prefix, "sh", "-c", script, "sh", *map(str, command)]


def python_of(reader):
    root = os.environ.get("CONTACT_RIG_READERS") or Path.home() / ".cache/contact_rig/readers"
    python, stamp = Path(root, ENVIRONMENTS[reader], "bin", "python"), Path(root, "done")
    if not (python.exists() and stamp.exists() and stamp.read_text()):
        unavailable(f"needs {reader} in {root}: run .ci/readers")
    return python.absolute()


def peer_command(reader, words, cwd):
    """Run a command line, such as ``lerobot-train ...``, where ``reader`` is installed.

    ``words`` are the program and its arguments, and ``cwd`` is the folder that it runs in. It has
    no network and an empty home. It has to succeed; the result holds its ``stdout`` and ``stderr``.
    """
    path = os.pathsep.join([str(python_of(reader).parent), os.defpath])
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            isolated(*words),
            env={"PATH": path, "HOME": home, "LC_ALL": "C.UTF-8", **OFFLINE},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 0, f"{reader} failed:\n{done.stderr[-4000:]}"
    return done


@pytest.fixture(scope="session")
def peer():
    """``peer(reader, script, *arguments)`` runs Python source where ``reader`` is installed.

    The script finds its arguments in ``sys.argv[1:]``; paths have to be absolute. It ends with
    ``reply(name=value, ...)``, and those values are returned as a dict of numpy arrays.
    """

    def run(reader, script, *arguments):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "script.py").write_text(PRELUDE + script, "utf-8")
            peer_command(reader, ["python", "-I", "script.py", *arguments], folder)
            with np.load(Path(folder, "reply.npz")) as values:
                return dict(values)

    return run
