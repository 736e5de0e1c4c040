"""Record the live rig for a calibration, and report the proposed events as they come.

``contact-rig calibrate latency`` uses this to count the operator's taps, and to stop when there
are enough.
"""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

from contact_rig import topics
from contact_rig.events import Event
from contact_rig.messages.types import decode
from contact_rig_bringup.plan import RunOptions, live_plan
from contact_rig_bringup.supervisor import supervise


def capture(
    rig: Path, out: Path, seconds: float, on_event: Callable[[Event | None], bool | None]
) -> None:
    """Record a calibration session until the time is up, ``on_event`` ends it, or Ctrl-C.

    Args:
        rig: The rig file.
        out: The new session folder.
        seconds: The longest that it records, counted from when recording has begun.
        on_event: Called with None once recording has begun, and then with each proposed event. It
            ends the recording by returning true.

    Raises:
        ContactRigError: If the run is refused, or a node fails.
    """
    plan = live_plan(Path(rig), Path(out), RunOptions(purpose="calibration"))
    # These need rclpy. Where it is absent, making the plan has already said how to get it.
    from contact_rig.ros.runtime import started_node
    from contact_rig.ros.transport import RawSubscription

    os.environ.update(plan.environment)
    with started_node("contact_rig_guide", argparse.Namespace()) as runtime:
        session_announcements = RawSubscription(runtime.node, topics.SESSION.name)
        proposals = RawSubscription(runtime.node, topics.EVENTS.name)
        end_s: float | None = None  # None until recording has begun.

        def is_done() -> bool:
            nonlocal end_s
            if end_s is None:
                if not session_announcements.drain().data:
                    return False
                end_s = time.monotonic() + seconds
                return bool(on_event(None))
            has_enough = False
            for data in proposals.drain().data:
                if on_event(Event.from_message(decode(topics.EVENTS.msgtype, data))):
                    has_enough = True
            return has_enough or time.monotonic() >= end_s

        supervise(plan, done=is_done)
