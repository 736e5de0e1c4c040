"""Step 2: reads each bag once before anything is written, and keeps what the later steps need.

``bag.py`` runs the survey, and calls the others in about this order:

- ``samples.py``: which samples count, and which are masked. Making frames uses it too.
- ``scan.py``: the pass over the bag, and what each channel has in each episode.
- ``channel_profile.py``: what one channel is like: its columns, its rate, its gaps.
- ``gap_rules.py``: at which times a channel has a value, given those gaps.
- ``faults.py``: why an episode is unfit to train on.
- ``frame_grid.py``: the times of an episode's frames.
- ``initial_values.py``: what stands in for a channel until its first sample in an episode.
- ``zeros.py``: what force and touch read with no load.
- ``mounts.py``: how each sensor was mounted.
- ``details.py``: what the manifest says of each episode and recording.

A survey's results for an episode become part of its ``EpisodeTask``, whose ``repr`` names the
episode's finished part. So each of them must have a ``repr`` that shows all that decides a frame,
and that is the same in every run: no sets, no addresses, and no arrays that numpy would shorten.
"""
