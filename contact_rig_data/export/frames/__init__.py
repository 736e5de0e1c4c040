"""Step 4: turns one episode's samples into frames, a chunk of bounded size at a time.

- ``episode.py``: an episode's task, which reads the bag and puts the features of a chunk together.
- ``tracks.py``: the features of one channel: its value or image, its masks and its windows.
- ``resampling.py``: a channel's value at any time, from the samples that are in hand.

Neither the size of the bag's blocks nor that of the chunks changes a result.
"""
