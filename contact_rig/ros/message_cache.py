"""contact_rig_msgs for a pip install: built once into the user's cache, and loaded from there."""

import ctypes
import fcntl
import hashlib
import importlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from contact_rig.errors import SetupError
from contact_rig.files.folders import cache_folder
from contact_rig.messages.types import PACKAGE, interface_folder

_SOURCES = ("CMakeLists.txt", "package.xml", "msg/*.msg", "srv/*.srv")
_PYTHON_FOLDER = "python"


def use_cached_messages() -> None:
    """Make the messages importable here and in child processes, building them if need be."""
    prefix = _prefix()
    done = prefix / "done"
    try:
        if not done.exists():
            prefix.mkdir(parents=True, exist_ok=True)
            with (prefix / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not done.exists():
                    _build(prefix)
                    done.touch()
        _load(prefix)
    except OSError as error:
        raise SetupError(
            f"Cannot use {prefix} for {PACKAGE}: {error}. Delete it, or set XDG_CACHE_HOME."
        ) from error


def _sources() -> list[Path]:
    return [path for pattern in _SOURCES for path in sorted(interface_folder().glob(pattern))]


def _prefix() -> Path:
    """One build serves every environment with the same definitions, ROS 2, Python and numpy."""
    rclpy = Path(importlib.import_module("rclpy").__file__ or "").parent
    builds = sorted(path.name for path in rclpy.parent.glob("*rclpy-*-info"))
    versions = builds, sysconfig.get_config_var("SOABI"), np.__version__
    digest = hashlib.sha256(repr((os.environ.get("ROS_DISTRO"), *versions)).encode())
    for path in _sources():
        digest.update(path.name.encode() + path.read_bytes())
    return cache_folder("messages") / digest.hexdigest()[:16]


def _with(variable: str, folder: Path | str) -> str:
    return os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def _build(prefix: Path) -> None:
    environment = os.environ | {
        "PATH": _with("PATH", sysconfig.get_path("scripts")),
        **{name: _with(name, sys.prefix) for name in ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH")},
    }
    _check_tools(environment["PATH"])
    print(f"Building {PACKAGE} once, in {prefix}. It takes a minute or so.", file=sys.stderr)
    options = [
        f"-DCMAKE_INSTALL_PREFIX={prefix}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DPYTHON_INSTALL_DIR={_PYTHON_FOLDER}",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN;$ORIGIN/../../lib",
        "-DBUILD_TESTING=OFF",
        *["-GNinja"] * bool(shutil.which("ninja", path=environment["PATH"])),
    ]
    log = prefix / "build.log"
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch, log.open("w") as output:
        for command in (
            ["cmake", "-S", str(interface_folder()), "-B", scratch, *options],
            ["cmake", "--build", scratch, "--target", "install", "-j", str(os.cpu_count() or 1)],
        ):
            if subprocess.call(command, env=environment, stdout=output, stderr=output):
                tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
                raise SetupError(f"Building {PACKAGE} failed. The end of {log}:\n{tail}")


def _check_tools(path: str) -> None:
    needs = {
        "g++": shutil.which(os.environ.get("CXX", "c++"), path=path),
        "cmake": shutil.which("cmake", path=path),
        "python3-dev": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    absent = " ".join(name for name, found in needs.items() if not found)
    if absent:
        raise SetupError(f"{PACKAGE} has to be built once. On Debian and Ubuntu, install {absent}.")


def _load(prefix: Path) -> None:
    """ROS 2 opens type support by bare name, which finds a library that is already loaded."""
    for library in sorted(prefix.glob("lib/*typesupport*.so")):
        ctypes.CDLL(str(library))
    for variable, folder in {
        "AMENT_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": prefix / "lib",
        "PYTHONPATH": prefix / _PYTHON_FOLDER,
    }.items():
        os.environ[variable] = _with(variable, folder)
    sys.path.insert(0, str(prefix / _PYTHON_FOLDER))
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]  # The unbuilt source folder, imported as a namespace package.
    importlib.invalidate_caches()
