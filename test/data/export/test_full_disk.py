"""Exports onto a disk that is too small: a real one, in a mount namespace of the test's own."""

import json
import subprocess
import sys
from functools import cache

import known_bag as known
import pytest
from peers import isolated

NAMES = "wrist", "arm", "goal", "scene", "wide"
# Enough frames to outweigh the files that describe a dataset, which the estimate leaves out.
FPS = {"hdf5": 40, "rlds": 40, "lerobot": 100}
# Each disk's size is a share of the finished dataset's. These tell the export their true size: one
# is too small, and one is just large enough.
HONEST = {"hdf5": [1.2, 2.1], "rlds": [0.5, 1.2], "lerobot": [0.5, 2]}
# These fill up during the export, which has the given number of workers. One that says "enough"
# has lost its room to another program, so even the trials of the estimate may not fit. One that
# says "nothing" is like a network file system that does not tell its size.
FILLING = [
    ("hdf5", 0.05, "enough", 1),
    ("hdf5", 0.48, "nothing", 1),
    ("hdf5", 0.9, "nothing", 1),
    ("hdf5", 1.1, "nothing", 1),
    ("hdf5", 1.95, "nothing", 1),
    ("hdf5", 0.6, "nothing", 2),
    ("rlds", 0.2, "enough", 1),
    ("rlds", 0.9, "nothing", 1),
    ("lerobot", 0.1, "enough", 1),
    ("lerobot", 0.5, "nothing", 1),
    ("lerobot", 0.95, "nothing", 1),
]
# Exports onto a tmpfs of each size, and after one that filled up again with room. Prints what came
# of each.
SCRIPT = """
import contextlib, io, json, shutil, subprocess, sys
from pathlib import Path
from contact_rig_cli.main import main

disk, disks, words = json.loads(sys.argv[1])
out = Path(disk, "out")
true_usage = shutil.disk_usage

def export(size, says="truth", jobs=1):
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)
    usage = true_usage(disk)
    if says != "truth":
        room = 3 * whole if says == "enough" else 0
        usage = usage._replace(total=room, free=room)
    shutil.disk_usage = lambda _: usage
    printed = io.StringIO()
    with contextlib.redirect_stderr(printed), contextlib.redirect_stdout(io.StringIO()):
        status = main([*words, "--jobs", str(jobs), "--out", str(out)])
    errors = [line for line in printed.getvalue().splitlines() if line.startswith("error")]
    return {"status": status, "errors": errors, "left": [p.name for p in Path(disk).iterdir()]}

subprocess.run(["mount", "-t", "tmpfs", "small", disk], check=True)
export("100m")
whole = true_usage(disk).used
results = []
for share, says, jobs in disks:
    shutil.rmtree(out, ignore_errors=True)
    results.append(export(int(share * whole), says, jobs))
    if says != "truth":
        results[-1]["status_with_room"] = export("100m")["status"]
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def results_of(tmp_path_factory):
    """``results_of(form)[share, says, jobs]``. One process tries all of a format's disks."""
    folder = tmp_path_factory.mktemp("full_disk")
    words = known.known_bag(folder / "in", NAMES, range(4))
    (disk := folder / "disk").mkdir()

    @cache
    def run(form):
        disks = [(share, "truth", 1) for share in HONEST[form]]
        disks += [case[1:] for case in FILLING if case[0] == form]
        command = [*map(str, words), "--format", form, "--fps", str(FPS[form])]
        task = json.dumps([str(disk), disks, command])
        done = subprocess.run(
            isolated(sys.executable, "-c", SCRIPT, task), capture_output=True, text=True
        )
        assert done.returncode == 0 and not done.stderr, done.stderr[-3000:]
        return dict(zip(disks, json.loads(done.stdout), strict=True))

    return run


@pytest.mark.parametrize("form", HONEST)
def test_an_export_is_refused_beforehand_only_if_it_cannot_fit(results_of, form):
    refused, fitting = (results_of(form)[share, "truth", 1] for share in HONEST[form])
    assert refused["status"] == 2 and not refused["left"]
    assert "The export needs about" in refused["errors"][0]
    assert fitting == {"status": 0, "errors": [], "left": ["out"]}


@pytest.mark.parametrize(("form", "share", "says", "jobs"), FILLING)
def test_a_disk_that_fills_gives_one_line_and_the_export_resumes(
    results_of, form, share, says, jobs
):
    result = results_of(form)[share, says, jobs]
    (line,) = result["errors"]
    assert result["status"] == 2 and "out" not in result["left"]
    assert "No space left on device" in line and "Make room" in line
    assert result["status_with_room"] == 0
