"""What all nodes share. Importing this package does not import rclpy.

availability.py: Whether ROS 2 and our messages are there. It can be imported without rclpy.
message_cache.py: Building our messages once, for a pip install.
interfaces.py: The classes and definitions of the installed message types.
transport.py: QoS, and publishing and subscribing with serialised messages.
runtime.py: The life of a node: its start, its loop of steps and its stop.
feed.py: The rig's live channels, as blocks of samples on the rig's clock.
"""
