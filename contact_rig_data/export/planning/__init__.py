"""Step 3: takes the surveys of all the bags, and decides what the export will do.

Whatever is wrong with the bags is found here, before anything is written.

- ``plan.py``: has the bags selected and surveyed, and makes a task of each episode to write.
- ``appending.py``: how an episode relates to those that the dataset already has.
- ``channels.py``: the dataset's channels, and whether each bag fits them.
- ``features.py``: the layout of a new dataset, and whether each bag fits its state and action.
- ``goal_units.py``: the unit of the grippers' goals, from all the bags.
- ``shared_zeros.py``: the zeros of force and touch, made to mean the same in every episode.
"""
