"""Building contact_rig_msgs for a pip install, which has no colcon workspace.

ROS 2 messages need compiled libraries that match the ROS 2, the Python and the numpy in use. The
first node to start builds them with CMake into the user's cache. Later ones load them from there.
"""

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

# The files of the message package that a build depends on.
_SOURCE_PATTERNS = ("CMakeLists.txt", "package.xml", "msg/*.msg", "srv/*.srv")
# Where a build puts its Python modules, inside its install prefix.
_PYTHON_FOLDER = "python"
# How many of the last lines of a failed build's log the error shows. Chosen by judgement.
_LOG_TAIL_LINES = 15


def use_cached_messages() -> None:
    """Make our messages importable here and in child processes, building them if need be.

    Raises:
        SetupError: If a build tool is absent, the build fails, or the cache cannot be used.
    """
    prefix = _install_prefix()
    try:
        _build_once(prefix)
        _load(prefix)
    except OSError as error:
        raise SetupError(
            f"Cannot use {prefix} for {PACKAGE}: {error}. Delete it, or set XDG_CACHE_HOME."
        ) from error


def _install_prefix() -> Path:
    """Return the folder of this environment's build.

    Its name is a hash of all that the build depends on. So one build serves every environment
    with the same definitions, ROS 2, Python and numpy, and any change gives a new build.
    """
    rclpy_folder = Path(importlib.import_module("rclpy").__file__ or "").parent
    rclpy_versions = sorted(path.name for path in rclpy_folder.parent.glob("*rclpy-*-info"))
    environment = (
        os.environ.get("ROS_DISTRO"),
        rclpy_versions,
        sysconfig.get_config_var("SOABI"),
        np.__version__,
    )
    digest = hashlib.sha256(repr(environment).encode())
    for pattern in _SOURCE_PATTERNS:
        for path in sorted(interface_folder().glob(pattern)):
            digest.update(path.name.encode() + path.read_bytes())
    return cache_folder("messages") / digest.hexdigest()[:16]


def _build_once(prefix: Path) -> None:
    """Build into ``prefix`` unless that is done. Processes that start together share one build."""
    done = prefix / "done"
    if done.exists():
        return
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():  # Another process may have built it while this one waited.
            _build(prefix)
            done.touch()


def _build(prefix: Path) -> None:
    """Configure, compile and install the messages with CMake, and keep its output in a log."""
    environment = os.environ | {
        "PATH": _prepended("PATH", sysconfig.get_path("scripts")),
        "AMENT_PREFIX_PATH": _prepended("AMENT_PREFIX_PATH", sys.prefix),
        "CMAKE_PREFIX_PATH": _prepended("CMAKE_PREFIX_PATH", sys.prefix),
    }
    _check_build_tools(environment["PATH"])
    print(f"Building {PACKAGE} once, in {prefix}. It takes a minute or so.", file=sys.stderr)
    options = [
        f"-DCMAKE_INSTALL_PREFIX={prefix}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DPYTHON_INSTALL_DIR={_PYTHON_FOLDER}",
        "-DCMAKE_INSTALL_RPATH=$ORIGIN;$ORIGIN/../../lib",
        "-DBUILD_TESTING=OFF",
    ]
    if shutil.which("ninja", path=environment["PATH"]):
        options.append("-GNinja")
    jobs = str(os.cpu_count() or 1)
    log = prefix / "build.log"
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch, log.open("w") as output:
        configure = ["cmake", "-S", str(interface_folder()), "-B", scratch, *options]
        install = ["cmake", "--build", scratch, "--target", "install", "-j", jobs]
        for command in (configure, install):
            status = subprocess.call(command, env=environment, stdout=output, stderr=output)
            if status != 0:
                lines = log.read_text(errors="replace").splitlines()
                tail = "\n".join(lines[-_LOG_TAIL_LINES:])
                raise SetupError(f"Building {PACKAGE} failed. The end of {log}:\n{tail}")


def _check_build_tools(search_path: str) -> None:
    """Raise ``SetupError``, naming the Debian packages to install, if a build tool is absent."""
    found_by_package = {
        "g++": shutil.which(os.environ.get("CXX", "c++"), path=search_path),
        "cmake": shutil.which("cmake", path=search_path),
        "python3-dev": Path(sysconfig.get_path("include"), "Python.h").exists(),
    }
    absent = " ".join(package for package, found in found_by_package.items() if not found)
    if absent:
        raise SetupError(f"{PACKAGE} has to be built once. On Debian and Ubuntu, install {absent}.")


def _load(prefix: Path) -> None:
    """Make the build in ``prefix`` usable in this process and in those that it starts."""
    # It is too late to change this process's library path. But ROS 2 opens type support by its
    # bare name, which finds a library that is already loaded.
    for library in sorted(prefix.glob("lib/*typesupport*.so")):
        ctypes.CDLL(str(library))

    os.environ["AMENT_PREFIX_PATH"] = _prepended("AMENT_PREFIX_PATH", prefix)
    os.environ["LD_LIBRARY_PATH"] = _prepended("LD_LIBRARY_PATH", prefix / "lib")
    os.environ["PYTHONPATH"] = _prepended("PYTHONPATH", prefix / _PYTHON_FOLDER)
    sys.path.insert(0, str(prefix / _PYTHON_FOLDER))

    # The unbuilt source folder may already have been imported, as an empty namespace package.
    stale_modules = [name for name in sys.modules if name.partition(".")[0] == PACKAGE]
    for name in stale_modules:
        del sys.modules[name]
    importlib.invalidate_caches()


def _prepended(variable: str, folder: Path | str) -> str:
    """Return the value of an environment variable that lists paths, with ``folder`` in front."""
    entries = [str(folder), os.environ.get(variable)]
    return os.pathsep.join(entry for entry in entries if entry)
