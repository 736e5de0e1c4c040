"""The names of the rig's ROS nodes, and the signals that stop their processes."""

import signal

SOURCE_NODE = "contact_rig_source"  # The simulated rig, or the replay of a bag.
SYNC_NODE = "contact_rig_sync"
EVENTS_NODE = "contact_rig_events"
SESSION_NODE = "contact_rig_session"
RECORDER_NODE = "contact_rig_recorder"
PANELS_NODE = "contact_rig_panels"

# Ctrl-C, a request to terminate, and a closed terminal all ask for an orderly stop.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
