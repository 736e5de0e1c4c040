"""A recording's labels: the operator's marks, the detectors' proposals and reviewers' decisions.

``read_labels`` reads them all, and ``Review`` adds one reviewer's.
"""

from contact_rig_data.labels.decisions import Decision, ReviewError
from contact_rig_data.labels.disagreement_file import read_disagreements
from contact_rig_data.labels.disagreements import Disagreement, Side
from contact_rig_data.labels.items import Item
from contact_rig_data.labels.labels import Labels, read_labels
from contact_rig_data.labels.review import Review
from contact_rig_data.recording.episode_assembly import by_episode, episode_of, episodes_of
from contact_rig_data.recording.mark_file import MARK_FILE, MarkFile, read_marks

__all__ = [
    "MARK_FILE",
    "Decision",
    "Disagreement",
    "Item",
    "Labels",
    "MarkFile",
    "Review",
    "ReviewError",
    "Side",
    "by_episode",
    "episode_of",
    "episodes_of",
    "read_disagreements",
    "read_labels",
    "read_marks",
]
