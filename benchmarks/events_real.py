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
    rig = replace(recording.rig, events=replace(recording.rig.events, **settings))
    return propose(rig, recording.blocks(Proposer(rig).channels))


def labelled(folder: Path) -> list[tuple[Recording, list[Event]]]:
    rig, truth = load_rig(folder / "rig.yaml"), read_truth(folder / "truth.csv")
    bags = sorted(path for path in folder.iterdir() if path.is_dir())
    return [(Recording(bag, rig), truth.get(bag.name, [])) for bag in bags]


def timeline(events: Iterable[Event], recording: Recording) -> str:
    start = cast(tuple[int, int], recording.reader.span)[0]
    return ", ".join(f"{e.hand} {e.kind} {(e.time_ns - start) / 1e9:.2f}".strip() for e in events)


def imported(folder: Path, *words: str | Path) -> Recording:
    with contextlib.redirect_stdout(io.StringIO()):
        if main(["import", "--out", str(folder / "session"), *map(str, words)]):
            sys.exit(2)
    return Recording(folder / "session")


def franka(folder: Path) -> None:
    trials = labelled(folder)
    for title, ignore in (("external torque", ()), ("tracking error alone", ("arm_external",))):
        print(title)
        scores = pool(score(events_of(r, ignore=ignore), truth) for r, truth in trials)
        print_scores({kind: result for kind, result in scores.items() if result.f1 is not None})
    print("the best fixed threshold on external torque")
    print_scores(
        best_threshold([(*departure(r.read("arm_external"), "effort"), t) for r, t in trials])
    )


def uskin(folder: Path) -> None:
    for recording, truth in labelled(folder):
        found, labels = (
            timeline(events, recording) or "none" for events in (events_of(recording), truth)
        )
        peak = max(
            departure(recording.read(pad), "normal")[1].max() for pad in ("left_tip", "right_tip")
        )
        print(f"{recording.path.name}: {found}; labels: {labels}; largest change {peak:.0f} counts")


def handovers(folder: Path) -> None:
    for trial in sorted(folder.glob("sample_*")):
        words: list[str | Path] = ["--initial-state", "contact"]
        for hand in ("giver", "taker"):
            words += ["--channel", hand, "wrench", trial / f"Wrench_{hand}_saved.csv"]
            words += ["rate=120", f"hand={hand}"]
        with tempfile.TemporaryDirectory() as scratch:
            recording = imported(Path(scratch), *words)
            grips = [recording.read(hand) for hand in ("giver", "taker")]
            fixed = [len(crossings(s.time_ns, -s.values[:, 2], 3, 1.5)) for s in grips]
            print(
                f"{trial.name}: {timeline(events_of(recording), recording)}; 3 N threshold: {fixed}"
            )


def largest_step(samples: Samples) -> float:
    """The largest mean change of brightness between frames, after the first second and a half."""
    frames = np.stack([picture.pixels()[::8, ::8] for picture in samples.payloads[37:]])
    return cast(float, np.abs(np.diff(frames.astype(float), axis=0)).mean(axis=(1, 2, 3)).max())


def balanced(said: Mask, slipped: Mask) -> float:
    return cast(float, (said[slipped].mean() + (~said[~slipped]).mean()) / 2)


def gelsight(folder: Path) -> None:
    rows = []
    for trial in sorted(folder.glob("*/exp_*")):
        words: list[str | Path] = [
            w
            for k in "02"
            for w in ("--channel", f"gel_{k}", "tactile_image", trial / f"camera_{k}.avi")
        ]
        with tempfile.TemporaryDirectory() as scratch:
            recording = imported(Path(scratch), *words)
            kinds = [event.kind for event in events_of(recording)]
            step = max(map(largest_step, recording.read_all().values()))
        rows.append(((trial / "slip.txt").exists(), "slip" in kinds, kinds.count("onset"), step))
    slipped, said, onsets, steps = map(np.array, zip(*rows, strict=True))
    print(f"one onset in {(onsets == 1).sum()} of {len(rows)} trials")
    for title, group in (("with", slipped), ("without", ~slipped)):
        print(f"a slip in {said[group].sum()} of the {group.sum()} trials {title} one")
    fixed = max(balanced(steps >= step, slipped) for step in steps)
    print(f"balanced accuracy {balanced(said, slipped):.3f}; best fixed threshold {fixed:.3f}")


SETS = {
    "franka_contacts": franka,
    "uskin_slip": uskin,
    "handover_wrenches": handovers,
    "gelsight_slip": gelsight,
}

if __name__ == "__main__":
    root = os.environ.get("CONTACT_RIG_DATA") or sys.exit(
        "Set CONTACT_RIG_DATA to the data folder."
    )
    for name in sys.argv[1:] or SETS:
        print(f"\n{name}")
        SETS[name](Path(root) / name)
