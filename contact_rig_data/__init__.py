"""Bags and sessions, and what is measured from them. Nothing here needs ROS.

The units, from the files upwards. Each imports only from the lines above its own.

- ``bags``: read and write bag files.
- ``session``: a session's folder and its description.
- ``recording``: a session or a bag as channels of samples. ``importing``: sessions from logs.
- ``labels``: marks, proposals and reviews. ``draft``: a rig file drafted from a bag.
- ``agreement``: between reviewers. ``calibration``: of sensors. ``required``: fields to train on.
- ``hands``: tracked hands and the objects that they touch.
- ``checks``: whether a recording is whole and agrees in time.
- ``campaign``: many sessions together. ``browse``: a recording for display.
- ``export``: datasets for training.
- ``preflight``: whether a rig is ready to record.
"""
