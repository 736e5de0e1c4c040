"""Read any ROS bag, and write rosbag2 MCAP, with no ROS installed.

A bag is one file, or a folder of files that follow one another in time and are called *splits*.
This package handles only serialised messages. ``contact_rig.messages`` decodes them.

What every storage format uses:

- ``limits``: the sizes past which a bag is refused.
- ``stretches``: messages held as arrays, a few megabytes at a time.
- ``storage``: what the reader needs from one file, and ``TopicInfo``.

The storage formats:

- ``mcap_format``: how an MCAP file is laid out. Read it before the next four.
- ``mcap_chunks``: from chunks to the position of each message in them.
- ``mcap_summary``: open a closed file quickly, from the summary at its end.
- ``mcap_scan``: open a cut or damaged file, by reading all of it.
- ``mcap_storage``: read the wanted topics and times from an MCAP file.
- ``sqlite_storage``: rosbag2's SQLite files.
- ``ros1_storage``: ROS 1 bags.

Whole bags:

- ``files``: which files make up a bag, and in which order.
- ``unpacking``: files and messages that rosbag2 has compressed.
- ``reader``: ``Reader``, which joins the files of a bag.
- ``writer``: ``Writer``, which makes a rosbag2 folder.
"""

from contact_rig_data.bags.reader import Reader
from contact_rig_data.bags.storage import TopicInfo
from contact_rig_data.bags.writer import Writer

__all__ = ["Reader", "TopicInfo", "Writer"]
