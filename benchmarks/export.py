"""An export's CPU time beside LeRobot's streaming writer, and its memory at ten times the length.

./rig run python benchmarks/export.py [--seconds N] [--only cpu|memory] [--format NAME]

Ours is the whole command: start-up, reading, writing and verifying. It is measured after ``check``,
as in the guide, and also on a bag that was never checked, where it does that work too. LeRobot's
is only from ``create`` to ``finalize``, given the JPEG frames and ready rows of numbers. It runs in
the environment that .ci/readers makes.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import export_scene as scene
import numpy as np

from contact_rig_cli.output import format_number, print_table
from contact_rig_data.export.formats import FORMATS

_USAGE = """
import json, re, time
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.process_time() - began, int(peak) * 1024 / 1e6]))
"""
_OURS = """
import sys
from contact_rig_cli.main import main
began = 0
assert main(sys.argv[1:]) == 0
"""
_LEROBOT = """
import io, json, sys, time
from pathlib import Path
import numpy as np
from PIL import Image
from lerobot.configs import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset

source, out, frames, options = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4]
films = {d.name: [f.read_bytes() for f in sorted(d.iterdir())] for d in source.iterdir()}
shapes = {"observation.state": (6,), "action": (6,), "observation.wrist.window": (34, 6)}
features = {k: {"dtype": "float32", "shape": shape, "names": None} for k, shape in shapes.items()}
video = {"dtype": "video", "shape": (480, 640, 3), "names": ["height", "width", "channels"]}
features |= {key: dict(video) for key in films}
random, began = np.random.default_rng(0), time.process_time()
dataset = LeRobotDataset.create(
    "local/benchmark", 30, features, out, streaming_encoding=True,
    rgb_encoder=RGBEncoderConfig(**json.loads(options)),
)
for i in range(frames):
    frame = {key: random.random(shape, np.float32) for key, shape in shapes.items()}
    frame |= {k: np.asarray(Image.open(io.BytesIO(f[i % len(f)]))) for k, f in films.items()}
    # Fed faster than it encodes, it would drop frames. Sleeping costs no CPU.
    while any(q.full() for q in dataset.writer._streaming_encoder._frame_queues.values()):
        time.sleep(0.02)
    dataset.add_frame(frame | {"task": "press"})
dataset.save_episode()
dataset.finalize()
"""


def _run_script(python: Path | str, script: str, folder: Path, *words: object) -> list[float]:
    """Run a script in a process of its own, and return its CPU seconds and peak megabytes."""
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "SVT_LOG": "1"}
    isolation = [] if python == sys.executable else ["-I"]  # LeRobot must not see our packages.
    done = subprocess.run(
        [python, *isolation, "-c", script + _USAGE, *map(str, words)],
        env=os.environ | offline | {"XDG_CACHE_HOME": str(folder / "cache")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return list(json.loads(done.stdout.splitlines()[-1]))


def _export(bag: Path, out: Path, format_name: str, *options: str) -> list[float]:
    """Run our export, and return its CPU seconds and peak megabytes."""
    words = "export", bag, "--format", format_name, "--out", out, "--task", "press", *options
    return _run_script(sys.executable, _OURS, out.parent, *words)


def _video_figures(out: Path, frames: int) -> list[str]:
    """Return, as text, the videos' megabytes and their PSNR in RGB against the bag's images."""
    size = 0
    errors = []
    for camera in scene.CAMERAS:
        (path,) = (out / "videos" / f"observation.images.{camera}").rglob("*.mp4")
        size += path.stat().st_size
        count = 0
        with av.open(str(path)) as container:
            for count, frame in enumerate(container.decode(video=0), 1):
                if count % 7 == 0:
                    found = frame.to_ndarray(format="rgb24").astype(np.float32)
                    errors.append(((found - scene.pixels(camera, count - 1)) ** 2).mean())
        if count != frames:
            sys.exit(f"{path} has {count} frames, not {frames}.")
    return [format_number(size, 1, 1e6), format_number(10 * np.log10(255**2 / np.mean(errors)), 2)]


def _lerobot(folder: Path, out: Path, frames: int, options: dict[str, object]) -> list[float]:
    """Run LeRobot's writer on the same images, and return its CPU seconds and peak megabytes."""
    root = os.environ.get("CONTACT_RIG_READERS") or Path.home() / ".cache/contact_rig/readers"
    python = Path(root, "torch/bin/python")
    if not python.exists():
        sys.exit(f"LeRobot is not in {root}: run .ci/readers.")
    for camera in scene.CAMERAS:
        image_folder = folder / "jpeg" / f"observation.images.{camera}"
        image_folder.mkdir(parents=True, exist_ok=True)
        for frame in range(scene.LOOP):
            (image_folder / f"{frame:03}.jpg").write_bytes(scene.jpeg(camera, frame))
    return _run_script(python, _LEROBOT, folder, folder / "jpeg", out, frames, json.dumps(options))


def compare_cpu(folder: Path, bag: Path, seconds: int) -> None:
    """Print the CPU time, memory and video quality of both writers, with each codec."""
    frames = seconds * scene.FPS
    cpu_times_s = []
    rows = []

    def add_row(name: str, usage: list[float], out: Path) -> None:
        cpu_s, peak_mb = usage
        cpu_times_s.append(cpu_s)
        figures = [format_number(cpu_s), format_number(peak_mb, 0)]
        rows.append([name, *figures, *_video_figures(out, frames)])

    unchecked = _export(bag, folder / "first", "lerobot")  # Its result of check stays in the cache.
    add_row("ours, default (H.264)", _export(bag, folder / "a", "lerobot"), folder / "a")
    add_row("LeRobot, default (AV1)", _lerobot(folder, folder / "b", frames, {}), folder / "b")
    add_row("ours, AV1", _export(bag, folder / "c", "lerobot", "--codec", "av1"), folder / "c")
    features = json.loads((folder / "a/meta/info.json").read_text())["features"]
    info = features["observation.images.scene"]["info"]
    same = {"vcodec": "h264"} | {
        key: info[f"video.{key}"] for key in ("g", "crf", "preset", "extra_options")
    }
    add_row("LeRobot, our H.264", _lerobot(folder, folder / "d", frames, same), folder / "d")
    add_row("ours, never checked", unchecked, folder / "first")
    print_table(["writer", "CPU s", "peak MB", "video MB", "PSNR dB"], rows)
    ours, theirs, ours_av1, theirs_h264, _ = cpu_times_s
    print(f"LeRobot's CPU over ours: {theirs / ours:.2f} with defaults (target: 5 or more),")
    print(f"{theirs / ours_av1:.2f} with both on AV1, {theirs_h264 / ours:.2f} with both on H.264.")


def compare_memory(folder: Path, bag: Path, seconds: int, format_name: str) -> None:
    """Print our export's peak memory on the bag, and on one ten times as long."""
    scene.write_bag(folder / "long", 10 * seconds)
    rows = []
    for length, source in ((seconds, bag), (10 * seconds, folder / "long")):
        _run_script(sys.executable, _OURS, folder, "check", source)
        cpu, peak = _export(source, folder / "out", format_name)
        rows.append([format_name, length, format_number(cpu), format_number(peak, 0)])
        shutil.rmtree(folder / "out")
    print_table(["format", "episode s", "CPU s", "peak MB (target: 500 or less)"], rows)


def main() -> None:
    """Write the bag, and run the comparisons that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="the bag's length")
    parser.add_argument("--only", choices=("cpu", "memory"))
    parser.add_argument("--format", choices=FORMATS, default="lerobot", help="for memory")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as name:
        folder = Path(name)
        scene.write_bag(folder / "bag", args.seconds)
        if args.only != "memory":
            compare_cpu(folder, folder / "bag", args.seconds)
        if args.only != "cpu":
            compare_memory(folder, folder / "bag", args.seconds, args.format)


if __name__ == "__main__":
    main()
