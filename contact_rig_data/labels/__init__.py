"""A session's marks, on disk and in the bag, and the labelled episodes that they describe."""

from contact_rig_data.labels.assembly import by_episode, episode_of, episodes_of
from contact_rig_data.labels.mark_file import MARK_FILE, MarkFile, read_marks

__all__ = ["MARK_FILE", "MarkFile", "by_episode", "episode_of", "episodes_of", "read_marks"]
