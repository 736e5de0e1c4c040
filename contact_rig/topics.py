"""The topics that contact_rig itself publishes or relies on, each with its message type.

The topics of sensors and commands are not here, because the rig file names them.
"""

from typing import NamedTuple


class Topic(NamedTuple):
    """A ROS topic.

    Attributes:
        name: Its full name.
        msgtype: Its message type, such as ``std_msgs/msg/String``.
        latched: Whether its publisher keeps the messages for subscribers that join later.
    """

    name: str
    msgtype: str
    latched: bool = False


# The start of the name of every topic that is our own.
PREFIX = "/contact_rig/"

# From the sync node: the fused frames, and how each device clock maps to the rig's clock.
FRAMES = Topic("/contact_rig/frames", "contact_rig_msgs/msg/FusedFrame")
CLOCK_MAPS = Topic("/contact_rig/clock_maps", "contact_rig_msgs/msg/ClockMap", latched=True)

# From the events node: new events, later versions of them, and what is in contact now.
EVENTS = Topic("/contact_rig/events", "contact_rig_msgs/msg/ContactEvent", latched=True)
EVENT_UPDATES = Topic(
    "/contact_rig/event_updates", "contact_rig_msgs/msg/ContactEvent", latched=True
)
CONTACT_STATE = Topic("/contact_rig/contact_state", "contact_rig_msgs/msg/ContactState")

# The operator's requests for marks, the marks that were accepted, and the starts and ends alone.
MARK_REQUESTS = Topic("/contact_rig/mark_requests", "contact_rig_msgs/msg/Mark")
MARKS = Topic("/contact_rig/marks", "contact_rig_msgs/msg/Mark", latched=True)
EPISODES = Topic("/contact_rig/episodes", "contact_rig_msgs/msg/EpisodeMark", latched=True)

# From the recorder: the description of the session that is being recorded.
SESSION = Topic("/contact_rig/session", "std_msgs/msg/String", latched=True)

# From the source node: a replay's offset from the wall clock, how many messages were published,
# and the simulated rig's true events.
REPLAY = Topic("/contact_rig/replay", "contact_rig_msgs/msg/Replay", latched=True)
PUBLISHED = Topic("/contact_rig/published", "contact_rig_msgs/msg/Published", latched=True)
TRUTH = Topic("/sim/truth", "contact_rig_msgs/msg/ContactEvent", latched=True)

# Standard ROS topics.
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
SIM_CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
