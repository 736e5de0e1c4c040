"""LeRobot's format v3.0, written without LeRobot: Parquet for numbers, and MP4 for images.

With the same codec, LeRobot's own writer takes twice the CPU and nearly three times the memory.
The files, in the order of the work:

- ``paths``: where an episode's files lie.
- ``table``, ``video`` and ``depth``: how numbers, images and depth are stored.
- ``episodes``: write an episode, put it in its place, and read it back.
- ``column_statistics``, ``pixel_statistics`` and ``feature_statistics``: ``meta/stats.json``.
- ``info``: ``meta/info.json``.
- ``version3`` and ``sarm``: the other files in ``meta``. ``lerobot_v2`` shares all but these two.
"""

from contact_rig_data.export.lerobot.episodes import write
from contact_rig_data.export.lerobot.version3 import assemble, read
from contact_rig_data.export.lerobot.video import JpegShortcut as Shortcut

RELABELS_ROWS = True

__all__ = ["RELABELS_ROWS", "Shortcut", "assemble", "read", "write"]
