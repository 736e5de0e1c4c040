"""Exports onto a disk that is too small: a real one, in a mount namespace of the test's own."""

import json
import subprocess
import sys

import known_bag as known
import pytest
from peers import isolated

NAMES = "wrist", "arm", "goal", "scene", "wide"
FORMATS = "hdf5", "rlds", "lerobot"
# Exports onto a tmpfs of each size, and then again with room. Prints what came of each.
SCRIPT = """
import contextlib, io, json, shutil, subprocess, sys
from pathlib import Path
from contact_rig_cli.main import main
from contact_rig_data.export import space

disk, shares, checked, words = json.loads(sys.argv[1])
out = Path(disk, "out")
if not checked:
    space._SHARE_NEEDED = 0

def export(size):
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)
    printed = io.StringIO()
    with contextlib.redirect_stderr(printed), contextlib.redirect_stdout(io.StringIO()):
        status = main([*words, "--out", str(out)])
    errors = [line for line in printed.getvalue().splitlines() if line.startswith("error")]
    return {"status": status, "errors": errors, "left": [p.name for p in Path(disk).iterdir()]}

subprocess.run(["mount", "-t", "tmpfs", "small", disk], check=True)
export("100m")
whole = shutil.disk_usage(disk).used
results = []
for share in shares:
    shutil.rmtree(out)
    results.append(export(int(share * whole)))
    if not out.exists():
        assert export("100m")["status"] == 0
print(json.dumps(results))
"""


@pytest.fixture
def onto_disks(tmp_path):
    """``onto_disks(form, shares)``: each disk is that share of the finished dataset's size."""
    words = known.known_bag(tmp_path / "in", NAMES, range(4))
    (disk := tmp_path / "disk").mkdir()

    def run(form, shares, checked=True, jobs=1):
        command = [*map(str, words), "--format", form, "--jobs", str(jobs), "--fps", "100"]
        task = json.dumps([str(disk), shares, checked, command])
        done = subprocess.run(
            isolated(sys.executable, "-c", SCRIPT, task), capture_output=True, text=True
        )
        assert done.returncode == 0 and not done.stderr, done.stderr[-3000:]
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("form", FORMATS)
def test_an_export_is_refused_beforehand_only_if_it_cannot_fit(onto_disks, form):
    shares = {"hdf5": [1.2, 2.1], "rlds": [0.5, 1.2], "lerobot": [0.5, 2]}[form]
    refused, fitting = onto_disks(form, shares)
    assert refused["status"] == 2 and not refused["left"]
    assert "The export needs about" in refused["errors"][0]
    assert fitting == {"status": 0, "errors": [], "left": ["out"]}


@pytest.mark.parametrize(
    ("form", "shares", "jobs"),
    [
        ("hdf5", [0.05, 0.48, 0.9, 1.1, 1.95], 1),
        ("hdf5", [0.6], 2),
        ("rlds", [0.2, 0.9], 1),
        ("lerobot", [0.1, 0.5, 0.95], 1),
    ],
)
def test_a_disk_that_fills_gives_one_line_and_the_export_resumes(onto_disks, form, shares, jobs):
    for result in onto_disks(form, shares, checked=False, jobs=jobs):
        (line,) = result["errors"]
        assert result["status"] == 2 and "out" not in result["left"]
        assert "No space left on device" in line and "Make room" in line
