"""Whether a session holds every message that its source published."""

from dataclasses import dataclass

from contact_rig import topics
from contact_rig_data.recording.recording import Recording


@dataclass(frozen=True)
class Delivery:
    """``missing`` gives, per topic, how many published messages are not in the bag."""

    published: int
    missing: dict[str, int]
    max_late_ns: int


def check_delivery(recording: Recording) -> Delivery | None:
    """None unless a replay or the simulated rig reported what it published."""
    totals = recording.decoded(topics.PUBLISHED)
    if not totals:
        return None
    sent = dict(zip(totals[-1].topics, totals[-1].counts.tolist(), strict=True))
    stored = {name: info.count for name, info in recording.reader.topics.items()}
    short = {name: count - stored.get(name, 0) for name, count in sent.items()}
    missing = {name: count for name, count in short.items() if count > 0}
    return Delivery(sum(sent.values()), missing, totals[-1].max_late_ns)
