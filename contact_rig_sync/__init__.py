"""Everything about time: which samples are valid, when they happened, and frames that fuse them.

Only ``node`` needs ROS. The rest takes blocks of numpy samples, and is the same live and offline.

- ``clocks``: maps stamps to the rig's clock, and gives each sample its time.
- ``validity``: the one verdict on what is a gap and what is unusable, and achieved rates.
- ``commands``: what commands drive, and whether the robot follows them.
- ``latency``: measures how late each channel's stamps are.
- ``align``: fuses channels into frames.
- ``filter``: the aligner with message_filters' interface, for use in one's own node.
- ``diagnostics``: the statuses that our nodes publish on ``/diagnostics``.
- ``health``: watches a live channel's rate, gaps and silences.
- ``node``: the sync node, which publishes frames, clock mappings and health.
"""
