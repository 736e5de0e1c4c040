"""The topics that contact_rig itself publishes."""

from typing import NamedTuple


class Topic(NamedTuple):
    """A topic's name and type. A latched topic keeps its messages for late subscribers."""

    name: str
    msgtype: str
    latched: bool = False


PREFIX = "/contact_rig/"

FRAMES = Topic("/contact_rig/frames", "contact_rig_msgs/msg/FusedFrame")
EVENTS = Topic("/contact_rig/events", "contact_rig_msgs/msg/ContactEvent", True)
EVENT_UPDATES = Topic("/contact_rig/event_updates", "contact_rig_msgs/msg/ContactEvent", True)
CONTACT_STATE = Topic("/contact_rig/contact_state", "contact_rig_msgs/msg/ContactState")
CLOCK_MAPS = Topic("/contact_rig/clock_maps", "contact_rig_msgs/msg/ClockMap", True)
EPISODES = Topic("/contact_rig/episodes", "contact_rig_msgs/msg/EpisodeMark", True)
MARKS = Topic("/contact_rig/marks", "contact_rig_msgs/msg/Mark", True)
MARK_REQUESTS = Topic("/contact_rig/mark_requests", "contact_rig_msgs/msg/Mark")
REPLAY = Topic("/contact_rig/replay", "contact_rig_msgs/msg/Replay", True)
PUBLISHED = Topic("/contact_rig/published", "contact_rig_msgs/msg/Published", True)
SESSION = Topic("/contact_rig/session", "std_msgs/msg/String", True)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
SIM_CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
TRUTH = Topic("/sim/truth", "contact_rig_msgs/msg/ContactEvent", True)
