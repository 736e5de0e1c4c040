"""The session node: it takes the operator's marks, keeps them safe, and publishes them."""

import argparse
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message

from contact_rig import topics
from contact_rig.errors import ContactRigError
from contact_rig.marks import Mark
from contact_rig.processes import SESSION_NODE
from contact_rig.rig import load_rig
from contact_rig.ros.interfaces import message_class
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.ros.transport import RawPublisher, TopicOffer
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import load_taxonomy
from contact_rig.topics import Topic
from contact_rig_bringup.operator import names
from contact_rig_bringup.operator.clock import RigClock
from contact_rig_bringup.operator.desk import Desk
from contact_rig_bringup.operator.incidents import Incidents
from contact_rig_bringup.operator.logbook import Logbook
from contact_rig_bringup.operator.status import Status
from contact_rig_data.session import SESSION_FILE

_WAIT_S = 0.2
_MOST_HELD = 1000


class SessionNode:
    """Until the session is there, services refuse, and requests by topic are held."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, node, args = runtime, runtime.node, runtime.args
        rig, taxonomy = load_rig(args.rig), load_taxonomy(args.taxonomy)
        plan = load_plan(args.plan, taxonomy) if args.plan else None
        self._book = Logbook(taxonomy, rig.channels, plan, args.operator)
        outputs = {t.name: runtime.publisher(t) for t in (topics.MARKS, topics.EPISODES)}
        self._desk = Desk(self._book, lambda topic, data: outputs[topic].publish(data))
        self._clock = RigClock(node, rig.use_sim_time)
        self._incidents = Incidents(self._book.channels)
        self._held: deque[Mark] = deque(maxlen=_MOST_HELD)
        self._recording = args.out is None
        self._shown: tuple[bool, int] | None = None
        self._connect(node)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def step(self) -> None:
        """Handle one message or call, and whatever follows from it."""
        self._executor.spin_once(_WAIT_S if self._shown else 0)
        self._catch_up()

    def finish(self) -> None:
        """Take the requests that are still queued, and close the label file."""
        for _ in range(_MOST_HELD):
            self._executor.spin_once(0)
        self._catch_up()
        self._desk.close()
        if self._book.open:
            self._runtime.warn(f"Episode {self._book.open.index} was not ended.")

    def _connect(self, node: Any) -> None:
        profile = TopicOffer(names.STATUS.msgtype, latched=True).profile()
        profile.depth = 1
        status = message_class(names.STATUS.msgtype)
        self._status = RawPublisher(node.create_publisher(status, names.STATUS.name, profile))
        self._subscribe(topics.SESSION, self._on_session)
        self._subscribe(topics.MARK_REQUESTS, lambda m: self._held.append(Mark.from_message(m)))
        self._subscribe(topics.DIAGNOSTICS, self._incidents.read, raw=True)
        node.create_service(message_class(names.SERVICE_TYPE), names.SERVICE, self._on_mark)
        trigger = message_class("std_srvs/srv/Trigger")
        for name, request in names.TRIGGERS.items():
            node.create_service(
                trigger, f"{names.SERVICE}/{name}", partial(self._on_trigger, request)
            )

    def _subscribe(self, topic: Topic, callback: Callable[[Any], None], raw: bool = False) -> None:
        msgtype, profile = topic.msgtype, TopicOffer(topic.msgtype, latched=topic.latched).profile()
        node = self._runtime.node
        node.create_subscription(message_class(msgtype), topic.name, callback, profile, raw=raw)

    def _on_session(self, _: Any) -> None:
        out = self._runtime.args.out
        if not self._recording and (out / SESSION_FILE).is_file():
            self._desk.open(out)
            self._recording = True

    def _on_mark(self, request: Any, response: Any) -> Any:
        marks, response.message = self._submit(Mark.from_message(request.mark), request.ago_s)
        response.marks = [deserialize_message(m.encode(), type(request.mark)) for m in marks]
        response.accepted = bool(marks)
        return response

    def _on_trigger(self, request: Mark, _: Any, response: Any) -> Any:
        marks, response.message = self._submit(request)
        response.success = bool(marks)
        return response

    def _submit(self, request: Mark, ago_s: float = 0.0) -> tuple[list[Mark], str]:
        """The accepted marks and a receipt, or none and the reason."""
        if not self._recording:
            return [], "The recording has not started yet."
        if (now_ns := self._clock.now()) is None:
            return [], "The rig's clock has not started yet."
        try:
            marks = self._desk.submit(request, now_ns, ago_s)
        except ContactRigError as error:
            return [], str(error)
        return marks, self._desk.receipt(marks)

    def _catch_up(self) -> None:
        now_ns = self._clock.now()
        ready = self._recording and now_ns is not None
        while ready and (request := self._next_request()):
            marks, answer = self._submit(request)
            if not marks:
                self._runtime.warn(f"The mark '{request.describe()}' is refused. {answer}")
        if self._shown != (state := (ready, len(self._book.marks))):
            status = Status.of(self._book, ready, str(self._runtime.args.out or ""))
            self._status.publish(status.encode(now_ns or 0))
            self._shown = state

    def _next_request(self) -> Mark | None:
        if not self._held and self._book.open and not self._runtime.stopping:
            self._held += self._incidents.flags(self._book.groups[self._book.open.index][0].id)
        return self._held.popleft() if self._held else None


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="the session folder (default: only publish)")
    parser.add_argument(
        "--taxonomy", type=Path, help="the taxonomy file (default: the shipped one)"
    )
    parser.add_argument("--plan", type=Path, help="the session plan")
    parser.add_argument("--operator", default="", metavar="NAME", help="a pseudonym")


if __name__ == "__main__":
    raise SystemExit(run_node(SESSION_NODE, __doc__, SessionNode, _add_arguments))
