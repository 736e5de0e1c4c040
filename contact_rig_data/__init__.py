"""Bags and sessions, and everything that is done with them after recording. No ROS is needed.

The package is made of units, listed here from the files upwards. A unit imports only from the
layers before its own, and import-linter holds that. Each unit's own docstring lists its files. To
read data from Python, start with ``recording.Recording``.

1. ``bags``: read and write the serialised messages of bag files.
2. ``session``: a session's folder, which holds a bag and says how it was recorded.
3. ``recording``: a session or any bag, as channels of numpy samples on the rig's clock.
   ``importing``: make a session from CSV logs and videos.
4. ``labels``: the operator's marks, the detectors' proposals and reviewers' decisions.
   ``draft``: write a first rig file from what a bag holds.
5. ``agreement``: how well reviewers agree with one another.
   ``calibration``: the sensors' state at both ends of a session, and their drift.
   ``required``: whether a recording has the fields that training needs.
6. ``hands``: tracked human hands, and the objects that they touch.
7. ``checks``: whether a recording is whole, and whether its channels agree in time.
8. ``campaign``: coverage, consent, splits and statistics over many sessions.
   ``browse``: a recording's data, prepared for display.
9. ``export``: datasets for training.
10. ``preflight``: whether a rig is ready to record.
"""
