"""The three Qt panels, Monitor, Session and Review, and their rqt plugins.

Each entry uses only those above it:

- ``qt``: the one place that imports Qt.
- ``theme``: the light and the dark colours.
- ``widgets``: the base of the widgets that paint themselves, titled cards, and layouts.
- ``image_view``: shows a camera, gel or depth image.
- ``taxel_map``: shows a taxel array as a heat map.
- ``live/``: what the two panels that listen to a running rig share.
- ``monitor/``: the Monitor, which shows the live signals and their health.
- ``session/``: the Session panel, from which the operator runs a recording.
- ``review/``: Review, which edits the labels of a finished recording. It needs no ROS.
- ``window``: runs a panel in a window of its own.
- ``panels``: the process that ``--gui`` starts, with the Monitor and the Session panel.
- ``plugins``: the panels as rqt plugins.

Sizes that end in ``_PX`` are in Qt's logical pixels, and those that end in ``_LINES`` are in
heights of a line of text. Unless a comment gives another reason, sizes and the small offsets in
drawing code were chosen by eye.
"""

RIG_VARIABLE = "CONTACT_RIG_FILE"
"""The environment variable that names the rig file for plugins that get no arguments.

rqt passes no arguments to the plugins that it loads from a perspective.
"""
