import json
import shutil
import stat
import subprocess
import sys
import tempfile
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import known_bag as known
import pytest
from graph import PATIENCE_S
from peers import isolated, unavailable
from ray_cluster import ADDRESS, UMASKS, Cluster

from contact_rig import __version__
from contact_rig.errors import SetupError
from contact_rig_data.export.workers.ray_cluster import connect


@pytest.fixture(scope="module")
def cluster():
    if not (find_spec("ray") and shutil.which("nsenter")):
        unavailable("needs ray and nsenter")
    # The paths of Ray's sockets have to be short.
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        Cluster(Path(folder)).running() as nodes,
    ):
        yield nodes


def digests(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    return {path.relative_to(folder): sha256(path.read_bytes()).hexdigest() for path in files}


def refusal(cluster, tmp_path, out=None, bags=None):
    words = known.known_bag((bags or tmp_path) / "in", ["arm"], [0])
    out = (out or tmp_path) / "out"
    status, err = cluster.run(*words, "--format", "rlds", "--out", out, "--ray", ADDRESS)
    assert status == 2 and "Traceback" not in err and not out.exists(), err
    return err.splitlines()[-1]


def test_two_nodes_write_what_one_process_does_though_a_worker_is_killed(cluster, cli, tmp_path):
    words = known.known_bag(tmp_path / "in", ["wrist", "arm", "goal", "wide"], range(24))
    words += "--format", "rlds", "--json", "--out"
    local, remote = tmp_path / "local" / "set", tmp_path / "remote" / "set"
    export = cluster.command(*words, remote, "--ray", ADDRESS)
    parts = remote.with_name(".set.partial") / "parts"
    killed = cluster.kill_a_worker(parts, tmp_path / "in", export)
    out, err = export.communicate(timeout=PATIENCE_S)
    assert export.returncode == 0 and killed, err
    assert json.loads(out.replace(str(remote), str(local))) == cli(*words, local).json
    assert digests(remote.parent) == digests(local.parent)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in remote.glob("*.tfrecord-*")}
    assert modes == {0o666 & ~umask for umask in UMASKS}
    assert cluster.unroutable_packets() == 0


@pytest.fixture(scope="module")
def small_bag(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small") / "in"
    return known.known_bag(folder, ["arm", "goal", "scene", "near"], range(2))


@pytest.mark.parametrize("form", ["lerobot", "hdf5"])
def test_the_other_formats_are_the_same_too(cluster, cli, tmp_path, small_bag, form):
    words = *small_bag, "--format", form, "--out"
    assert cli(*words, tmp_path / "local" / "set").status == 0  # The nodes reuse its check.
    status, err = cluster.run(*words, tmp_path / "remote" / "set", "--ray", ADDRESS)
    assert status == 0, err
    assert digests(tmp_path / "remote") == digests(tmp_path / "local")


def test_a_task_that_fails_or_always_dies_gives_an_error_of_ours(cluster):
    script = f"""
import os
from contact_rig.errors import ContactRigError
from contact_rig_data.export.formats import load_format
from contact_rig_data.export.workers.ray_cluster import connect

with connect("{ADDRESS}") as executor:
    for function, task in (load_format, "hdf"), (os._exit, 1):
        try:
            list(executor.run(function, [task]))
        except ContactRigError as error:
            print(repr(error))
"""
    _, err = cluster.python("-c", script).communicate(timeout=PATIENCE_S)
    assert "ExportError(\"There is no format 'hdf'." in err
    assert "RunError('Ray gave up on a task" in err and "Traceback" not in err


@pytest.mark.parametrize("hidden", ["bags", "out"])
def test_a_path_that_a_node_cannot_see_is_named(cluster, tmp_path, hidden):
    error = refusal(cluster, tmp_path, **{hidden: cluster.private})
    assert "The Ray node" in error and f"cannot see {cluster.private}/" in error


def test_a_node_with_other_code_is_named(cluster, tmp_path):
    (extra := cluster.sources[1] / "contact_rig_data" / "newer.py").write_text("NEW = True\n")
    try:
        error = refusal(cluster, tmp_path)
    finally:
        extra.unlink()
    assert "The Ray node" in error and f"has contact_rig {__version__} (sources" in error


def test_a_node_without_our_code_is_named(cluster, tmp_path):
    trial = subprocess.run([sys.executable, "-Ic", "import contact_rig"], capture_output=True)
    if trial.returncode == 0:
        pytest.skip("contact_rig is installed in this Python, so every node has it")
    source = cluster.sources[1]
    aside = source.rename(source.with_name("aside"))
    try:
        error = refusal(cluster, tmp_path)
    finally:
        aside.rename(source)
    assert "The Ray node" in error and "cannot import contact_rig." in error


def test_an_address_where_nothing_listens_is_refused(tmp_path):
    words = known.known_bag(tmp_path / "in", ["arm"], [0])
    words += "--format", "hdf5", "--out", tmp_path / "out", "--ray", ADDRESS
    command = isolated(sys.executable, "-m", "contact_rig_cli", *words)
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 2 and f"No Ray cluster answers at {ADDRESS}" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("address", ["", "auto", "local", "ray://localhost:1", "localhost:70000"])
def test_a_cluster_is_neither_started_nor_searched_for(address):
    with pytest.raises(SetupError, match="HOST:PORT"), connect(address):
        pass
