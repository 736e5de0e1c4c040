"""Event proposals on the public recordings, beside the best fixed threshold.

CONTACT_RIG_DATA=DIR python benchmarks/events_real.py
"""

import contextlib
import io
import os
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from events_baseline import best_threshold, crossings, departure

from contact_rig.events import Event
from contact_rig.rig import load_rig
from contact_rig.samples import Mask, Samples
from contact_rig_cli.main import main
from contact_rig_cli.reports import print_scores
from contact_rig_data.recording import Recording
from contact_rig_events import Proposer, pool, propose, read_truth, score


def events_of(recording: Recording, **settings: Any) -> list[Event]:
    """Propose a recording's events, with some of its rig's event settings changed."""
    rig = replace(recording.rig, events=replace(recording.rig.events, **settings))
    return propose(rig, recording.blocks(Proposer(rig).channels))


def labelled_recordings(folder: Path) -> list[tuple[Recording, list[Event]]]:
    """Return each recording of a data set with its true events."""
    rig = load_rig(folder / "rig.yaml")
    truth = read_truth(folder / "truth.csv")
    bags = sorted(path for path in folder.iterdir() if path.is_dir())
    return [(Recording(bag, rig), truth.get(bag.name, [])) for bag in bags]


def describe_events(events: Iterable[Event], recording: Recording) -> str:
    """List events on one line, with their times in seconds from the recording's start."""
    start_ns = cast(tuple[int, int], recording.reader.span)[0]
    return ", ".join(
        f"{event.hand} {event.kind} {(event.time_ns - start_ns) / 1e9:.2f}".strip()
        for event in events
    )


def import_recording(folder: Path, *words: str | Path) -> Recording:
    """Run ``contact-rig import`` with the given words, and open the session that it writes."""
    with contextlib.redirect_stdout(io.StringIO()):
        if main(["import", "--out", str(folder / "session"), *map(str, words)]):
            sys.exit(2)
    return Recording(folder / "session")


def franka(folder: Path) -> None:
    """Score the arm's contacts, with and without its external torque channel."""
    trials = labelled_recordings(folder)
    for title, ignore in (("external torque", ()), ("tracking error alone", ("arm_external",))):
        print(title)
        scores = pool(score(events_of(r, ignore=ignore), truth) for r, truth in trials)
        print_scores({kind: result for kind, result in scores.items() if result.f1 is not None})
    print("the best fixed threshold on external torque")
    print_scores(
        best_threshold([(*departure(r.read("arm_external"), "effort"), t) for r, t in trials])
    )


def uskin(folder: Path) -> None:
    """List the events proposed from the taxel pads, beside the labels."""
    for recording, truth in labelled_recordings(folder):
        found = describe_events(events_of(recording), recording) or "none"
        labels = describe_events(truth, recording) or "none"
        peak = max(
            departure(recording.read(pad), "normal")[1].max() for pad in ("left_tip", "right_tip")
        )
        print(f"{recording.path.name}: {found}; labels: {labels}; largest change {peak:.0f} counts")


def handovers(folder: Path) -> None:
    """List each handover's events, beside how many a fixed threshold on the grip finds."""
    for trial in sorted(folder.glob("sample_*")):
        words: list[str | Path] = ["--initial-state", "contact"]
        for hand in ("giver", "taker"):
            words += ["--channel", hand, "wrench", trial / f"Wrench_{hand}_saved.csv"]
            words += ["rate=120", f"hand={hand}"]
        with tempfile.TemporaryDirectory() as scratch:
            recording = import_recording(Path(scratch), *words)
            grips = [recording.read(hand) for hand in ("giver", "taker")]
            fixed = [len(crossings(s.time_ns, -s.values[:, 2], 3, 1.5)) for s in grips]
            found = describe_events(events_of(recording), recording)
            print(f"{trial.name}: {found}; 3 N threshold: {fixed}")


def largest_step(samples: Samples) -> float:
    """Return the largest mean change of brightness between frames, after the first 1.5 s."""
    frames = np.stack([picture.pixels()[::8, ::8] for picture in samples.payloads[37:]])
    return cast(float, np.abs(np.diff(frames.astype(float), axis=0)).mean(axis=(1, 2, 3)).max())


def balanced_accuracy(proposed: Mask, slipped: Mask) -> float:
    """Return the mean of the shares of trials with and without a slip that were judged right."""
    return cast(float, (proposed[slipped].mean() + (~proposed[~slipped]).mean()) / 2)


def gelsight(folder: Path) -> None:
    """Count the trials in which a slip is proposed, among those with and without one."""
    rows = []
    for trial in sorted(folder.glob("*/exp_*")):
        words: list[str | Path] = []
        for camera in (0, 2):
            words += ["--channel", f"gel_{camera}", "tactile_image", trial / f"camera_{camera}.avi"]
        with tempfile.TemporaryDirectory() as scratch:
            recording = import_recording(Path(scratch), *words)
            kinds = [event.kind for event in events_of(recording)]
            step = max(map(largest_step, recording.read_all().values()))
        rows.append(((trial / "slip.txt").exists(), "slip" in kinds, kinds.count("onset"), step))
    slipped, proposed, onsets, steps = map(np.array, zip(*rows, strict=True))
    print(f"one onset in {(onsets == 1).sum()} of {len(rows)} trials")
    for title, group in (("with", slipped), ("without", ~slipped)):
        print(f"a slip in {proposed[group].sum()} of the {group.sum()} trials {title} one")
    fixed = max(balanced_accuracy(steps >= step, slipped) for step in steps)
    ours = balanced_accuracy(proposed, slipped)
    print(f"balanced accuracy {ours:.3f}; best fixed threshold {fixed:.3f}")


SETS = {
    "franka_contacts": franka,
    "uskin_slip": uskin,
    "handover_wrenches": handovers,
    "gelsight_slip": gelsight,
}

if __name__ == "__main__":
    root = os.environ.get("CONTACT_RIG_DATA")
    if not root:
        sys.exit("Set CONTACT_RIG_DATA to the data folder.")
    for name in sys.argv[1:] or SETS:
        print(f"\n{name}")
        SETS[name](Path(root) / name)
