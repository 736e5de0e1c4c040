"""Read any ROS bag, and write rosbag2 MCAP, with no ROS installed."""

from contact_rig_data.bags.reader import Reader
from contact_rig_data.bags.storage import TopicInfo
from contact_rig_data.bags.writer import Writer

__all__ = ["Reader", "TopicInfo", "Writer"]
