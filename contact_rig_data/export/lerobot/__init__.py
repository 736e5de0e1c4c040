"""LeRobot's format v3.0, written without LeRobot: Parquet for numbers, MP4 for pictures.

With the same codec, LeRobot's own writer takes twice the CPU and nearly three times the memory.
``lerobot_v2`` shares all of this package but ``version3`` and ``sarm``.
"""

from contact_rig_data.export.lerobot.jpeg import JpegShortcut as Shortcut
from contact_rig_data.export.lerobot.version3 import assemble, read
from contact_rig_data.export.lerobot.writing import write

RELABELS_ROWS = True

__all__ = ["RELABELS_ROWS", "Shortcut", "assemble", "read", "write"]
