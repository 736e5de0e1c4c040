"""Recording into a session folder, through rosbag2 or without it."""
