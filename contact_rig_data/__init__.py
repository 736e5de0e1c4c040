"""Bags and sessions, and what is measured from them. Nothing here needs ROS."""
