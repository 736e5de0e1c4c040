"""Check that a session holds every message that its source published.

A replay and the simulated rig count what they publish, and report the totals on a topic of their
own. Real drivers do not, so a live session cannot be checked in this way.
"""

from dataclasses import dataclass

from contact_rig import topics
from contact_rig_data.recording.recording import Recording


@dataclass(frozen=True)
class Delivery:
    """What a source published, compared with what the bag holds.

    Attributes:
        published: How many messages the source published, on all topics.
        missing: For each topic that lost any, how many are not in the bag.
        max_late_ns: The furthest that the source fell behind real time.
    """

    published: int
    missing: dict[str, int]
    max_late_ns: int


def check_delivery(recording: Recording) -> Delivery | None:
    """Compare a bag with its source's last report. Returns None if there is no report."""
    reports = recording.decoded(topics.PUBLISHED)
    if not reports:
        return None
    report = reports[-1]
    published = dict(zip(report.topics, report.counts.tolist(), strict=True))
    missing = {}
    for topic, published_count in published.items():
        info = recording.reader.topics.get(topic)
        recorded_count = info.count if info else 0
        if recorded_count < published_count:
            missing[topic] = published_count - recorded_count
    return Delivery(sum(published.values()), missing, report.max_late_ns)
