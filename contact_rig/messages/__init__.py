"""Serialised ROS messages to and from numpy arrays, with no need for ROS.

A channel finds its decoder in three steps. Its kind has an entry in ``contact_rig.rig.KINDS``.
That entry names a ``quantity``. ``quantities.DECODERS`` gives the decoder of that quantity. To add
a kind or a message type, start at ``quantities.py``.

Messages and their types:
    message.py             One serialised message, and many packed into one buffer.
    types.py               The standard message types. Builds, serialises and reads one message.
    schema.py              A type with the definition that a bag gives for it.

The fast reader, for messages of numbers:
    layout.py              Finds where the numbers lie in one message, and copies them out of many.
    field_path.py          Follows a channel's ``field`` key into a message.
    table.py               Sorts a block of messages by layout, and makes one table of them.

Decoding a channel:
    decoder.py             ``Decoder``, which the rest of the code uses, live and offline.
    quantities.py          The table that leads from a kind's quantity to its decoder.
    row_decoder.py         The interface of those decoders, and what they know of other topics.

Sensors:
    columns.py             Wrenches, twists, poses, IMUs and plain signals.
    wrench_block.py        Several wrenches in one message.
    taxels.py              Tactile arrays.
    hands.py               Hand keypoints and contact maps.
    picture.py             Images, and their conversion to RGB.
    compressed.py          JPEG, PNG and compressed depth.
    sound.py               Audio.

Joints and commands:
    measured_joints.py     The names and recent positions of the joints that a command drives.
    joints.py              Joint states, joint commands and jogs.
    trajectory.py          Follows joint trajectories over time, as a controller does.
    trajectory_decoder.py  Reads JointTrajectory messages, and schedules them.
    timeout.py             Stops a velocity or a force when its commands cease.

Poses from /tf:
    transforms.py          Reads the links in TFMessages.
    frame_tree.py          Finds the chain of links between two frames.
    tf_pose.py             Composes that chain into poses.
"""
