"""Turns bags into training sets: LeRobot, robomimic's HDF5 and RLDS. See docs/guides/export.md.

``run.export`` does what ``contact-rig export`` does, and ``run.py`` is the place to start reading.
An export goes through these steps:

1. ``selection.py``: choose the episodes of each bag.
2. ``survey/``: read each bag once, to measure its channels and judge its episodes.
3. ``planning/``: decide the dataset's layout, and which episodes to write, relabel or remove.
4. ``frames/``: read each episode again, and turn its samples into frames.
5. ``writing/``: write each episode in the chosen format, in a folder beside the dataset.
6. ``verification.py``: read the assembled dataset back, and compare it with the bags.
7. ``reporting/``: describe the dataset on its card and to the user.

The steps share these:

- ``settings.py``: the options of an export.
- ``errors.py``: the errors that stop one.
- ``dataset/``: what a dataset consists of, whatever its format.
- ``state_action/``: which numbers make the state and the action, and how they are computed.
- ``pictures.py``: image messages to pixels.
- ``workers/``: runs steps 2, 4, 5 and 6 in other processes or on a Ray cluster.
- ``formats.py``: what a format has to do, and how to add one. The formats themselves are
  ``lerobot``, ``lerobot_v2``, ``hdf5`` and ``rlds``.

Only a format may import its own libraries, such as pyarrow or h5py, because they are optional.
Nothing here imports scipy, so that the export of a bag that is already checked starts quickly.
"""
