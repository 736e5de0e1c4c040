"""LeRobot's format v2.1, which openpi and GR00T read.

Its rows and videos are those of v3.0. Only their paths and the files in ``meta`` differ:
``version2`` writes LeRobot's own, and ``trainer_keys`` those for the two trainers.
"""

from contact_rig_data.export.lerobot import Shortcut, write
from contact_rig_data.export.lerobot_v2.version2 import assemble, read

RELABELS_ROWS = True

__all__ = ["RELABELS_ROWS", "Shortcut", "assemble", "read", "write"]
