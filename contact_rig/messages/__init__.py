"""ROS messages to and from numpy, with no ROS."""
