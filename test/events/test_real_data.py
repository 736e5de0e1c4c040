"""Accuracy on public recordings, with the default settings."""

from dataclasses import replace

import numpy as np
import pytest

from contact_rig.rig import load_rig
from contact_rig_data.recording import Recording
from contact_rig_events import Proposer, pool, propose, read_truth, score


def trials(folder, rig=None):
    rig, truth = rig or load_rig(folder / "rig.yaml"), read_truth(folder / "truth.csv")
    for bag in sorted(path for path in folder.iterdir() if path.is_dir()):
        yield (
            propose(rig, Recording(bag, rig).blocks(Proposer(rig).channels)),
            truth.get(bag.name, []),
        )


@pytest.mark.parametrize("ignore", ["", "arm_external"])
def test_franka_contacts(data, tmp_path, ignore):
    folder, rig = data("franka_contacts"), tmp_path / "rig.yaml"
    rig.write_text((folder / "rig.yaml").read_text() + f"events: {{ignore: [{ignore}]}}\n")
    scores = pool(score(*trial) for trial in trials(folder, load_rig(rig)))
    assert scores["onset"].true == 122
    assert min(scores["onset"].f1, scores["release"].f1) >= 0.97
    assert scores["onset"].error_ms() <= 25


def test_uskin_slip(data):
    found = list(trials(data("uskin_slip")))
    assert [[e.kind for e in events] for events, _ in found] == [[], [], ["slip", "release"]]
    (slip, release), (label, drop) = found[2]
    assert label.time_ns - 4e8 <= slip.time_ns <= slip.detected_ns < label.end_ns
    assert abs(release.time_ns - drop.time_ns) <= 1.5e8


def test_taps_are_contacts_and_no_regrasps(data):
    scores = pool(score(*trial) for trial in trials(data("tap_test")))
    assert [result.f1 for result in scores.values()] == [1, 1, None, None]


@pytest.mark.parametrize("trial", ["sample_new", "sample_old"])
def test_handover_wrenches(data, cli, tmp_path, trial):
    words = ["--out", tmp_path / "s", "--initial-state", "contact"]
    for hand in ("giver", "taker"):
        file = data("handover_wrenches") / trial / f"Wrench_{hand}_saved.csv"
        words += ["--channel", hand, "wrench", file, "rate=120", f"hand={hand}"]
    assert cli("import", *words).status == 0
    events = cli("events", tmp_path / "s", "--json").json["events"]
    assert [f"{e['hand']} {e['kind']}" for e in events] == [
        "giver release", "giver onset", "taker onset", "giver release", "taker release",
    ]  # fmt: skip


class VideoFrame:
    def __init__(self, frame):
        self._frame = frame

    def pixels(self):
        return self._frame.to_ndarray(format="rgb24")


def test_gelsight_slip(data, bench):
    av = pytest.importorskip("av")
    right = {True: [], False: []}
    for trial in sorted(data("gelsight_slip").glob("*/exp_*")):
        channels = {}
        for path in trial.glob("*.avi"):
            with av.open(str(path)) as video:
                frames = tuple(map(VideoFrame, video.decode(video=0)))
            samples = bench.samples(np.arange(len(frames)) / 25, [], [], payloads=frames)
            channels[path.stem] = "tactile_image", samples
        kinds, slipped = [e.kind for e in bench.events(**channels)], (trial / "slip.txt").exists()
        assert kinds.count("onset") == 1, trial
        right[slipped].append(("slip" in kinds) == slipped)
    assert (np.mean(right[True]) + np.mean(right[False])) / 2 >= 0.8


@pytest.mark.parametrize("skipped", [0, 40, 60])
@pytest.mark.parametrize("pads", [["left_tip"], ["right_tip"], ["left_tip", "right_tip"]])
def test_the_uskin_drop_with_a_later_start_or_one_pad(data, pads, skipped):
    folder = data("uskin_slip")
    rig = load_rig(folder / "rig.yaml")
    rig = replace(rig, channels={name: rig.channels[name] for name in pads})
    channels = Recording(folder / "02-22-08-10-01", rig).read_all(pads)
    events = propose(rig, [(name, samples[skipped:]) for name, samples in channels.items()])
    assert [event.kind for event in events] == ["slip", "release"]
