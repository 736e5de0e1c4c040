"""Recording into a session folder, through rosbag2 or without it.

- ``backends``: what a writer of the bag must do, and the choice between the two.
- ``disk``: checks for free space, and estimates the time until the disk is full.
- ``selection``: which topics are recorded, and the checks that they are there and deliver.
- ``rosbag2``: the backend that runs rosbag2's own recorder.
- ``embedded``: the backend for machines without rosbag2.
- ``node``: the recorder node, which makes the session folder and drives a backend.
"""
