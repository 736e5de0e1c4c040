"""Step 5: writes the episodes, such that a dataset appears whole or not at all.

- ``staging.py``: the folder beside the dataset in which it is made, and from which it is published.
- ``disk_space.py``: refuses an export that the disk cannot hold.
- ``parts.py``: writes each episode to a folder of its own, and numbers them for the format to join.
"""
