"""The numbers that a policy sees and gives. See docs/concepts/state-and-action.md.

Nothing here reads a bag, so preflight can describe them and a live observer can compute them.

- ``vectors.py``: the entry point, which chooses the state, the history and the action together.
- ``state.py``: which numbers make the state and the history.
- ``action.py``: which numbers make the action, and in what order.
- ``gripper_goals.py``: what a gripper's action is before its first goal.
- ``observation.py``: computes all those numbers from the channels' values.
"""
