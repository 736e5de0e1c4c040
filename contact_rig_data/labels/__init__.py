"""A recording's labels: the operator's marks, the detectors' proposals and reviewers' decisions.

``read_labels`` reads them all, and ``Review`` adds one reviewer's. Marks and proposals are never
changed. Decisions are only ever appended to files, and are laid over them each time they are read.

What is stored:

- ``decisions``: what a reviewer can decide.
- ``label_files``: what all files of labels share: a version, a size limit, and events as JSON.
- ``review_files``: each reviewer's file of decisions.
- ``proposals``: the detectors' events, from the bag or from a cache.

What follows from it:

- ``spans``: lists of labelled spans, and how one is laid over another.
- ``disagreements``: places where labels differ, and the file that lists them.
- ``verdicts``: which verdicts are about the same event, and which events stand.
- ``episode_edits``: reviewers' spans, outcomes and discards, laid over the marked episodes.
- ``contact``: the contact states and the stretches of contact that events imply.
- ``labels``: all of that for one recording.

Reviewing:

- ``view``: what one reviewer sees.
- ``rules``: what a decision must satisfy to be saved.
- ``excerpts``: read a short stretch of some channels.
- ``snapping``: find the true time of an event that was marked late.
- ``review``: make decisions, and undo them.

Exchange with other tools. Some of these import ``contact_rig_events``, which is slow to load. Every
export reads labels, so none of the files above imports these:

- ``label_sets``: one party's labels, in the form that is compared, imported and exported.
- ``csv_file``: labels as CSV.
- ``studio_tasks``: labels as Label Studio's tasks.
- ``studio_export``: the folder of tasks and signals that Label Studio opens.
- ``label_import``: save the labels of a file as one decision.
"""

from contact_rig_data.labels.decisions import Decision, ReviewError
from contact_rig_data.labels.disagreements import Disagreement, Side, read_disagreements
from contact_rig_data.labels.labels import Labels, read_labels
from contact_rig_data.labels.review import Review
from contact_rig_data.labels.view import Item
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
