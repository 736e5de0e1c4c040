"""Contact events from force and touch: detectors, their fusion, and scoring.

A detector turns one channel into cues, and fusion turns the cues of one hand into events.

- `tuning/`: every tuned number, with its unit, its reason and its origin.
- `detector.py`: the interface of a detector, and the cues that it gives.
- `signals/`: the streaming signal processing that the detectors share.
- `payload/`: the weight and inertia of the tool on a wrench sensor.
- `detectors/`: the built-in detectors, by sensor.
- `registry.py`: which detector watches which channel.
- `fusion/`: from the cues of a hand to its events and its contact state.
- `proposer.py`: runs the detectors and the fusion, in the same way live and offline.
- `node.py`: the ROS node around the proposer.
- `csv_rows.py`: reads a CSV table of events or labels, as people save it.
- `truth.py`: reads true events from a CSV file.
- `scoring.py`: pairs proposed events with true ones, and scores them.
"""

from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.fusion.hand import ContactState, FingerState
from contact_rig_events.proposer import Proposer, propose
from contact_rig_events.scoring import Score, pool, score
from contact_rig_events.truth import read_truth

__all__ = [
    "ContactState",
    "Cue",
    "Detector",
    "FingerState",
    "Proposer",
    "Score",
    "Setup",
    "pool",
    "propose",
    "read_truth",
    "score",
]
