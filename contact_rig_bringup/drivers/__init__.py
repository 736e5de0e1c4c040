"""Nodes for devices that often lack a ROS 2 driver. Only ``node`` imports ROS."""
