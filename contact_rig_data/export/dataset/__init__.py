"""What a dataset consists of, whatever its format. Every step and every format uses these.

- ``layout.py``: the features that every episode has, and their names.
- ``episodes.py``: one episode's record and frames, and its place in a dataset.
- ``manifest.py``: ``contact_rig.json``, which stores the layout and the records.
"""
