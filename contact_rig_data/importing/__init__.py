"""Turn CSV logs and videos into a session. ``docs/guides/import.md`` describes what is accepted.

Start with ``importer``, which calls the rest. In the order of the work:

- ``source``: one file that is to become one channel, and its options on the command line.
- ``units``: the units that logs use, their spellings, and their sizes in SI units.
- ``cells``: what the text of one cell means: a number, no value, or a column's heading.
- ``table``: find a CSV file's separator, its header and its rows of data.
- ``columns``: choose the column of times and the columns of values.
- ``joint_columns``: tell joint positions from velocities and efforts by the columns' names.
- ``times``: read the rows' times as exact nanoseconds.
- ``si_conversion``: convert values to SI units, and refuse those in an unstated other unit.
- ``encoders``: turn a row of values into the ROS message of its kind.
- ``log``: take one CSV log through all of the steps above.
- ``video``: turn a video's frames into compressed images.
- ``importer``: put all sources on one timeline, and write the session.
"""

from contact_rig_data.importing.importer import import_session
from contact_rig_data.importing.source import KINDS, Source, parse_source

__all__ = ["KINDS", "Source", "import_session", "parse_source"]
