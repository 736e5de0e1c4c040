"""What runs on the rig: the process plan, the sources and the recorder."""
