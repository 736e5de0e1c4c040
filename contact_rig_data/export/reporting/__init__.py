"""Step 7: describes a dataset to those who will use it.

- ``card.py``: the sections of its README on the state, the action and the verdicts.
- ``report.py``: what an export returns and prints, and its warnings on the whole dataset.
- ``training_advice.py``: the lines on how to train, which an export prints last.
"""
