"""How much data a SIGKILL of every process loses, and whether an acknowledged mark ever is.

./rig run python benchmarks/crash_loss.py [--kills N] [--recorder NAME]
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.marks import Mark
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig.ros.runtime import started_node
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig_bringup.environment import node_environment, private_domain
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_bringup.recorder.backends import RECORDERS, choose_recorder
from contact_rig_cli.output import print_table
from contact_rig_data.recording import Recording

WRENCH = Topic("/wrench", message_types.WRENCH)
IMAGE = Topic("/image", message_types.IMAGE)
# The wrench's rate, and whether there is a 30 fps raw QVGA camera too.
RIGS = {"100 Hz wrench": (100, False), "1 kHz wrench": (1000, False), "and camera": (1000, True)}


def publish_sensors(
    publishers: dict[Topic, Any], rate_hz: int, camera: bool, stop: threading.Event
) -> None:
    """Publish the wrench at ``rate_hz``, and images at 30 fps if asked, until ``stop`` is set."""
    zero = build("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0)
    wrench = build("geometry_msgs/msg/Wrench", force=zero, torque=zero)
    size = {"height": 240, "width": 320, "step": 960, "data": np.zeros(240 * 960, np.uint8)}
    count = 0
    began_s = time.monotonic()
    while not stop.wait(max(0.0, began_s + count / rate_hz - time.monotonic())):
        now = header(time.time_ns())
        publishers[WRENCH].publish(encode(WRENCH.msgtype, header=now, wrench=wrench))
        if camera and count % (rate_hz // 30) == 0:
            picture = encode(IMAGE.msgtype, header=now, encoding="rgb8", is_bigendian=0, **size)
            publishers[IMAGE].publish(picture)
        count += 1


def mark_for(client: MarkClient, seconds: float) -> set[int]:
    """Make marks back to back, and return the IDs that were acknowledged."""
    client.wait()
    end_s = time.monotonic() + seconds
    ids: set[int] = set()
    while time.monotonic() < end_s:
        time.sleep(0.05)
        ids.update(mark.id for mark in client.mark(Mark("note", text="a mark")).marks)
    return ids


def kill_all(process: subprocess.Popen[str]) -> int:
    """Kill a process and its children, and return the time at which they stopped, in ns.

    All are frozen first, so that none sees another die.
    """
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    pids = [*map(int, children), process.pid]
    killed_ns = time.time_ns()
    for signal_number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            os.kill(pid, signal_number)
    process.wait()
    return killed_ns


def trial(folder: Path, rate_hz: int, camera: bool, recorder: str) -> tuple[float, int, int]:
    """Record and kill once. Return the seconds lost, the marks acknowledged, and those lost."""
    rig = folder / "rig.yaml"
    out = folder / "out"
    stop = threading.Event()
    text = f"name: r\nchannels:\n  w: {{kind: wrench, topic: /wrench, rate_hz: {rate_hz}}}\n"
    if camera:
        text += "  c: {kind: camera, topic: /image, rate_hz: 30}\n"
    rig.write_text(text)
    command = [sys.executable, "-m", "contact_rig_cli", "record", f"--rig={rig}", f"--out={out}"]
    command += [f"--recorder={recorder}", "--override=a benchmark"]
    with started_node("driver", argparse.Namespace()) as runtime, MarkClient() as client:
        publishers = {topic: runtime.publisher(topic) for topic in (WRENCH, IMAGE)}
        driver = threading.Thread(target=publish_sensors, args=(publishers, rate_hz, camera, stop))
        driver.start()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        try:
            assert process.stderr and any("Recording to" in line for line in process.stderr)
            acknowledged = mark_for(client, random.uniform(0.5, 2.5))
        finally:
            killed_ns = kill_all(process)
            stop.set()
            driver.join()
    recording = Recording(out)
    last_ns = min(int(samples.stamp_ns[-1]) for samples in recording.read_all().values())
    missing = acknowledged - {mark.id for mark in recording.marks()}
    return (killed_ns - last_ns) / SECOND, len(acknowledged), len(missing)


def main() -> None:
    """Kill a recording of each rig several times, and print what was lost."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10, help="for each rig")
    parser.add_argument("--recorder", choices=RECORDERS, default="auto")
    args = parser.parse_args()
    rows = []
    recorder = choose_recorder(args.recorder)
    for name, (rate_hz, camera) in RIGS.items():
        results = []
        for _ in range(args.kills):
            with tempfile.TemporaryDirectory() as folder, private_domain() as domain:
                os.environ.update(domain | node_environment())
                results.append(trial(Path(folder), rate_hz, camera, recorder))
        lost_s, marks, missing = np.array(results).T
        rows.append(
            [
                name,
                len(lost_s),
                f"{np.median(lost_s):.2f}",
                f"{lost_s.max():.2f}",
                int(marks.sum()),
                int(missing.sum()),
            ]
        )
    print(f"The {recorder} recorder\n")
    print_table(["rig", "kills", "median s lost", "most s lost", "marks", "marks lost"], rows)


if __name__ == "__main__":
    main()
