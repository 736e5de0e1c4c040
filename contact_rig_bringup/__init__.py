"""What runs on the rig: the processes of a run, the sources of data, and the recorder.

Starting a run:

- ``environment``: the variables that nodes run with, and private ROS domains.
- ``plan``: the options of a run, and the list of processes that it consists of.
- ``restarts``: decides what follows when one of those processes ends.
- ``supervisor``: runs a plan for the ``contact-rig`` command.
- ``launching``: runs a plan for ``ros2 launch``.

Where the data comes from:

- ``drivers``: our own drivers for real sensors.
- ``sim``: the simulated rig.
- ``playlist``: chooses what a replay publishes from a bag.
- ``replay``: the node that plays a bag.
- ``source``: publishes the messages of a replay or a simulation in real time.
- ``read_ahead``: makes those messages in a background thread.

Where it goes:

- ``operator``: the session node, which takes the operator's marks, and its clients.
- ``recorder``: the node that writes the session folder.

Short recordings that serve other commands:

- ``graph``: surveys and samples the topics of the live ROS graph.
- ``capture``: records the taps for a latency calibration.
- ``preflight``: records a rest and a trial, and has them judged.
"""
