"""The vocabulary that every part of contact_rig shares.

What a person writes before recording:
    rig/: The rig file, and the table of the kinds of channel.
    taxonomy/: The labels that a session may use.
    session_plan.py: The episodes to collect, in order.
    yaml_syntax.py, yaml_schema.py: Reading those YAML files, with errors that give the line.

From messages to numbers:
    topics.py, processes.py: The names of our own topics and nodes.
    ros/: Running a node, subscribing and publishing. Nothing else here imports rclpy.
    messages/: Decoding serialised messages, with no need for ROS.
    samples.py: A block of decoded samples, which every algorithm takes.
    units.py: Nanoseconds, and conversions to them.
    receive_clock.py: Mapping receive times to the rig's clock.
    angles.py, quaternions.py: Joint angles that wrap, and rotations.
    blending.py: Interpolating between two samples.

What is said about a recording:
    marks.py: The entries of the label log.
    episodes.py: Episodes and their labels.
    events.py: Contact events.
    incidents.py: The journal of nodes that crashed.

For all of them:
    errors.py: The errors that a user can act on.
    files/: Reading text, and writing files and logs safely.
    spans.py: Stretches of time.
    wording.py, progress.py: Numbers and lists in messages, and the progress bar.
"""

__version__ = "0.2.0"
