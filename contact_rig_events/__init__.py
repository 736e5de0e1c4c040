"""Contact events from force and touch: detectors, their fusion, and scoring."""

from contact_rig_events.cue import Cue
from contact_rig_events.detector import Detector, Setup
from contact_rig_events.proposer import Proposer, propose
from contact_rig_events.scoring import Score, pool, score
from contact_rig_events.state import ContactState, FingerState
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
