"""The locked versions against the requirements, and what ``./rig`` makes of them."""

import importlib.machinery
import importlib.util
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "requirements"
ROS_FILES = {"kilted": "ros", "jazzy": "jazzy"}
NOT_SHARED = ("benchmarks", *ROS_FILES.values())
PYTHONS = ("3.10", "3.11", "3.12", "3.13")


def read(path, python):
    """The requirements in a file that apply to this version of Python on Linux, by name."""
    machine = {"python_version": python, "python_full_version": f"{python}.0"}
    machine["sys_platform"] = "linux"
    found = {}
    for line in path.read_text("utf-8").splitlines():
        if not line or line.startswith(("#", " ")):
            continue
        requirement = Requirement(line.removesuffix("\\"))
        if requirement.marker is None or requirement.marker.evaluate(machine):
            name = canonicalize_name(requirement.name)
            assert name not in found, f"{path.name} has {name} twice"
            found[name] = requirement.specifier
    return found


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("wheels", ROS_FILES)
def test_the_lock_covers_every_requirement(wheels, python):
    locked = {}
    for name, (pin,) in read(FOLDER / f"{wheels}.txt", python).items():
        assert pin.operator == "==" and "*" not in pin.version, name
        locked[name] = pin.version
    paths = [path for path in FOLDER.glob("*.in") if path.stem not in NOT_SHARED]
    paths += [FOLDER / f"{ROS_FILES[wheels]}.{suffix}" for suffix in ("in", "lock")]
    unmet = []
    for path in paths:
        for name, allowed in read(path, python).items():
            if name not in locked or locked[name] not in allowed:
                unmet.append(f"{name}{allowed} of {path.name}")
    assert unmet == [], "run requirements/renew"


def test_the_gui_extra_refuses_the_pyqt_releases_that_crash():
    allowed = read(FOLDER / "gui.in", "3.12")["pyqt5"]
    releases = ["5.15.10", "5.15.11", "5.15.12", "5.15.13"]
    assert list(allowed.filter(releases)) == ["5.15.10", "5.15.11"]


@pytest.mark.parametrize(("numpy", "scipy"), [("1.26.3", "1.11.4"), ("2.1.0", "1.14.1")])
def test_a_ros_install_keeps_its_own_packages(numpy, scipy, monkeypatch, tmp_path):
    loader = importlib.machinery.SourceFileLoader("rig_script", str(ROOT / "rig"))
    script = importlib.util.module_from_spec(importlib.util.spec_from_loader(loader.name, loader))
    loader.exec_module(script)
    monkeypatch.setattr(script, "DISTRO", "jazzy")
    monkeypatch.setattr(script, "HOME", tmp_path)
    monkeypatch.setattr(script, "ask", lambda python, code: numpy)

    allowed = read(script.locked_versions(), "3.12")

    assert allowed["numpy"] == f"=={numpy}"
    assert scipy in allowed["scipy"]
    assert ("26.0.0" in allowed["pyarrow"]) == numpy.startswith("2.")  # It needs numpy 2.
    assert "5.15.10" in allowed["pyqt5"] and "5.15.13" not in allowed["pyqt5"]
    assert allowed.keys() >= read(FOLDER / "core.in", "3.12").keys()
