"""The Monitor: the live rig's signals, events and health.

From a message's arrival to its place on the screen:

- ``chart_plan``: which charts a rig gets, and which commands lie over which channels.
- ``traces``: the last seconds of a channel, reduced to the points that a plot can show.
- ``streams``: the worker that reads the rig's topics, and what it keeps of each channel.
- ``judge``: the verdict on each channel, and on the rig as a whole.
- ``plot``: a rolling plot that strokes only what is new in each frame.
- ``chart``: the card that holds a plot and its legend.
- ``tiles``: the cards of cameras, taxel arrays and events.
- ``table``: the table with a row for each channel.
- ``panel``: lays all these out, and refreshes them.

Every ``now_s`` is a reading of ``time.monotonic()``. Every ``_ns`` time is on the rig's clock.
"""

from contact_rig_rqt.monitor.panel import MonitorPanel

__all__ = ["MonitorPanel"]
