"""A real Ray cluster of two nodes, in namespaces that reach nothing and end with the test."""

import json
import math
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from graph import PATIENCE_S
from peers import isolated

from contact_rig.messages.types import interface_folder

ADDRESS = "127.0.0.1:6379"
UMASKS = 0o022, 0o027
"""Each node has its own, so the mode of a file tells which node wrote it."""
PACKAGES = [f"contact_rig{suffix}" for suffix in ("", "_sync", "_events", "_data", "_cli")]
NODES = f"""
import ctypes, os, subprocess, sys
from ray.cluster_utils import Cluster

cluster, small = Cluster(), dict(object_store_memory=80_000_000, include_log_monitor=False)
cluster.add_node(gcs_server_port=6379, include_dashboard=False, no_monitor=True, **small)
os.environ["PYTHONPATH"] = os.path.abspath("second")
os.umask({UMASKS[1]})
assert ctypes.CDLL(None).unshare(0x20000) == 0  # CLONE_NEWNS
subprocess.run(["mount", "-t", "tmpfs", "none", "private"], check=True)
cluster.add_node(**small)
print("ready", flush=True)
sys.stdin.read()
os._exit(0)
"""
# Runs each line of its input as a command in a child process, and prints the exit status. The
# children are forked, which spares each of them the seconds that importing Ray takes.
COMMANDS = f"""
import json, os, signal, sys
import ray
import contact_rig_cli.commands.export
from contact_rig_cli.main import main

for line in sys.stdin:
    if not os.fork():
        signal.alarm({math.ceil(PATIENCE_S)})
        os.dup2(os.open("command.err", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(main(json.loads(line)))
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


class Cluster:
    """Each node runs its own copy of our code, and only the head sees into ``private``."""

    def __init__(self, folder):
        self.folder, self.private = folder, folder / "private"
        self.sources = folder / "head", folder / "second"
        self.private.mkdir()
        # Without this file, Ray's head asks the clouds' metadata services where it runs.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        for source in self.sources:
            for name in PACKAGES:
                shutil.copytree(Path(import_module(name).__file__).parent, source / name)
            shutil.copytree(interface_folder(), source / "contact_rig_msgs")
        self._variables = {k: v for k, v in os.environ.items() if k.endswith("LIBRARY_PATH")} | {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
            "PYTHONPATH": str(self.sources[0]),
            "OMP_NUM_THREADS": "1",
            "RAY_TMPDIR": str(folder),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system: keep to loopback.
        }

    @contextmanager
    def running(self):
        """The first process ends with its standard input, and all the others with it."""
        command, log = isolated(sys.executable, "-c", NODES), self.folder / "start.log"
        with (
            log.open("w") as errors,
            self._spawn(command, stdin=subprocess.PIPE, stderr=errors) as holder,
        ):
            assert "ready\n" in holder.stdout, log.read_text()
            self._holder = holder.pid
            with self.python("-c", COMMANDS, stdin=subprocess.PIPE) as self._commands:
                yield self

    def run(self, *words):
        """Run ``contact-rig`` on the head, and return its exit status and its standard error."""
        print(json.dumps(list(map(str, words))), file=self._commands.stdin, flush=True)
        status = self._commands.stdout.readline()
        assert status, self._commands.stderr.read()
        return int(status), (self.folder / "command.err").read_text()

    def command(self, *words):
        """Start ``contact-rig`` on the head."""
        return self.python("-m", "contact_rig_cli", *words)

    def python(self, *words, stdin=None):
        spaces = "--user", "--net", "--mount", f"--pid=/proc/{self._holder}/ns/pid_for_children"
        enter = "nsenter", f"--target={self._holder}", *spaces, "--preserve-credentials"
        program = sys.executable, *map(str, words)
        command = [*enter, f"--wd={self.folder}", *program]
        return self._spawn(command, stdin=stdin, stderr=subprocess.PIPE)

    def kill_a_worker(self, parts, bag, export):
        """Kill one of this cluster's workers in mid-episode: with a part or the bag open."""
        while export.poll() is None:
            workers = list(self._workers()) if any(parts.glob("*")) else []
            for process in workers * 50:
                with suppress(OSError):
                    if _has_open(process, parts, bag):
                        os.kill(pid := int(process.name), signal.SIGSTOP)
                        caught = _has_open(process, parts, bag)
                        os.kill(pid, signal.SIGKILL if caught else signal.SIGCONT)
                        if caught:
                            return True
            time.sleep(0.005)
        return False

    def unroutable_packets(self):
        """How often something in the cluster has tried an address beyond loopback."""
        names, counts = Path(f"/proc/{self._holder}/net/snmp").read_text().splitlines()[:2]
        return int(counts.split()[names.split().index("OutNoRoutes")])

    def _spawn(self, command, **pipes):
        where = {"env": self._variables, "cwd": self.folder, "umask": UMASKS[0]}
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **where, **pipes)

    def _workers(self):
        ours = Path(f"/proc/{self._holder}/ns/net").readlink()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                inside = (process / "ns/net").readlink() == ours
                if inside and (process / "cmdline").read_bytes().startswith(b"ray::"):
                    yield process


def _has_open(process, *folders):
    for link in (process / "fd").iterdir():
        with suppress(OSError):
            if str(link.readlink()).startswith(tuple(map(str, folders))):
                return True
    return False
