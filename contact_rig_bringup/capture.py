"""Record the live rig for a while, and watch its proposals as they come."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

from contact_rig import topics
from contact_rig.events import Event
from contact_rig.messages.types import decode
from contact_rig_bringup.options import RunOptions
from contact_rig_bringup.plan import live_plan
from contact_rig_bringup.supervisor import supervise


def capture(
    rig: Path, out: Path, seconds: float, on_event: Callable[[Event | None], bool | None]
) -> None:
    """Record into the session ``out`` for ``seconds``, or until Ctrl-C.

    ``on_event`` is called with None once recording has begun, and then with each proposal. It
    ends the recording early by returning true.
    """
    plan = live_plan(Path(rig), Path(out), RunOptions(purpose="calibration"))
    from contact_rig.ros.runtime import started_node
    from contact_rig.ros.transport import RawSubscription

    os.environ.update(plan.environment)
    with started_node("contact_rig_guide", argparse.Namespace()) as runtime:
        session = RawSubscription(runtime.node, topics.SESSION.name)
        proposals = RawSubscription(runtime.node, topics.EVENTS.name)
        end: float | None = None

        def done() -> bool:
            nonlocal end
            if end is None:
                end = time.monotonic() + seconds if session.drain().data else None
                return end is not None and bool(on_event(None))
            messages = [decode(topics.EVENTS.msgtype, data) for data in proposals.drain().data]
            enough = [on_event(Event.from_message(message)) for message in messages]
            return any(enough) or time.monotonic() >= end

        supervise(plan, done=done)
