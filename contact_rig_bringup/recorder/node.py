"""The recorder node, which makes the session folder and has the bag written into it.

It goes through these stages:

1. It waits for the rig's topics. Nothing is written yet, so a refusal leaves no folder behind.
2. It makes the folder, with the session's provenance, and starts a backend on the bag.
3. Once the backend has subscribed and every sensor has delivered, it announces the session on
   ``/contact_rig/session``. Only then do a source node play and the session node accept marks.
4. It watches the disk until it is told to stop. It then closes the bag, and stores the
   calibration snapshots.

When it is restarted after a crash, it goes on at once in the same session, with a further bag.
"""

import argparse
import time
from pathlib import Path

from contact_rig import topics
from contact_rig.errors import ChannelError, ContactRigError, RunError
from contact_rig.files.atomic import check_new_folder
from contact_rig.processes import RECORDER_NODE
from contact_rig.rig import load_rig
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.taxonomy import load_taxonomy
from contact_rig.units import MEGABYTE
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_bringup.recorder.backends import RECORDERS, RecorderBackend, choose_recorder
from contact_rig_bringup.recorder.disk import DiskGauge, check_space, free_bytes
from contact_rig_bringup.recorder.embedded import EmbeddedRecorder
from contact_rig_bringup.recorder.selection import FirstMessageCheck, RecordedTopics
from contact_rig_data.calibration import write_snapshots
from contact_rig_data.campaign.inheritance import (
    hand_down_consent,
    hand_down_discards,
    replay_provenance,
)
from contact_rig_data.preflight import NoPassError, PreflightPass, find_pass
from contact_rig_data.recording import Recording
from contact_rig_data.session import BAG_FOLDER, SESSION_FILE, Provenance, Session
from contact_rig_sync.diagnostics import OK, WARN, DiagnosticReport, encode_reports

_HELP = "The recorder node. It makes the session folder only once the rig is there to be recorded."

# The four times below were chosen by judgement.

# The pause between two steps. Messages wait in their queues meanwhile, and are written in batches.
_STEP_PERIOD_S = 0.05
# The time for the last messages to pass from the middleware to the backend before it is closed.
_LAST_MESSAGES_S = 0.3
# How often the state of the disk is published on /diagnostics.
_DISK_REPORT_PERIOD_S = 1
# The operator is warned this long before the disk is full, in time to finish or to free space.
_DISK_WARNING_S = 600


class RecorderNode:
    """The program of the recorder node.

    Raises:
        ContactRigError: If the session folder is taken, or its disk is too full.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._args = runtime.args
        self._rig = load_rig(self._args.rig)
        self._out: Path = self._args.out
        self._is_resuming = runtime.restarts > 0 and (self._out / SESSION_FILE).exists()
        if not self._is_resuming:
            check_new_folder(self._out)
            check_space(self._out, self._rig.record.reserve_mb)
        # The recording that is being replayed, if any.
        self._original = Recording(self._args.original) if self._args.original else None

        self._session_publisher = runtime.publisher(topics.SESSION)
        self._disk_watch = _DiskWatch(runtime, self._out, self._rig.record.reserve_mb)
        played = self._args.expect
        self._topics = RecordedTopics(runtime.node, self._rig, played)
        self._first_messages = FirstMessageCheck(runtime.node, self._rig, is_live=not played)
        self._backend: RecorderBackend | None = None
        self._session_to_announce: Session | None = None

    def step(self) -> None:
        """Take the next step towards recording, or record.

        Raises:
            ContactRigError: If the rig cannot be recorded, or the disk is nearly full.
        """
        time.sleep(_STEP_PERIOD_S)
        if self._backend is None:
            if not self._runtime.stopping and (self._is_resuming or self._topics.are_published()):
                self._start_recording()
            return
        self._backend.step()
        self._disk_watch.check()
        if self._session_to_announce and self._is_ready_to_announce():
            self._session_publisher.publish(self._session_to_announce.encode())
            self._session_to_announce = None
            self._runtime.log_return()
            print(f"Recording to {self._out}", flush=True)

    def finish(self) -> None:
        """Close the bag, if there is one, and store the calibration snapshots."""
        if self._backend is None:
            return
        time.sleep(_LAST_MESSAGES_S)
        self._backend.close()
        if self._original:
            hand_down_discards(self._original, self._out)
        try:
            write_snapshots(self._out)
        except ContactRigError as error:
            self._runtime.warn(f"The calibration snapshots are not stored. {error}")

    def _is_ready_to_announce(self) -> bool:
        if not self._topics.are_subscribed():
            return False
        return self._is_resuming or self._first_messages.has_passed()

    def _start_recording(self) -> None:
        """Make the session folder, or find it again after a crash, and start a bag in it."""
        if self._is_resuming:
            file = self._out / SESSION_FILE
            session = Session.parse(read_yaml_text(file), str(file))
            bag = self._out / f"{BAG_FOLDER}_{self._runtime.restarts}"
        else:
            self._check_no_other_recorder()
            self._report_absent_topics()
            session = self._describe_session()
            bag = session.create(self._out)
            if self._original:
                hand_down_consent(self._original, self._out)
            self._warn_of_omissions(session)
        self._session_to_announce = session
        self._backend = self._open_backend(session.provenance.recorder, bag)

    def _open_backend(self, recorder: str, bag: Path) -> RecorderBackend:
        if recorder == "embedded":
            return EmbeddedRecorder(self._runtime, bag, self._topics.streams, self._topics.commands)
        # Deferred, because only a ROS 2 install has rosbag2_py.
        from contact_rig_bringup.recorder.rosbag2 import Rosbag2Recorder

        return Rosbag2Recorder(self._runtime, bag, self._topics.streams, self._rig)

    def _check_no_other_recorder(self) -> None:
        if self._runtime.restarts:
            return  # The graph may still hold this node's own predecessor.
        if self._runtime.node.count_publishers(topics.SESSION.name) > 1:
            raise ChannelError(
                "Another contact_rig is recording in this ROS domain. Stop it first."
            )

    def _report_absent_topics(self) -> None:
        """Name the topics that are not waited for and are not there, in case one is misspelt."""
        node = self._runtime.node
        for topic in self._rig.record.topics:
            if not node.count_publishers(topic):
                self._runtime.warn(f"Nothing publishes {topic} yet. It is recorded if it appears.")
        for name, channel in self._rig.commands.items():
            # With a controller listening, the topic's name is surely right.
            if not (node.count_publishers(channel.topic) or node.count_subscribers(channel.topic)):
                print(f"Command '{name}' is recorded once {channel.topic} appears.", flush=True)

    def _describe_session(self) -> Session:
        """Return the content of a new session's ``session.yaml``."""
        args = self._args
        provenance = Provenance(
            source=args.source,
            recorder=choose_recorder(args.recorder),
            purpose=args.purpose,
            operator=args.operator,
            consent=args.consent,
            preflight=self._find_preflight_pass(),
            override=args.override,
        )
        if self._original:
            provenance = replay_provenance(provenance, self._original)
        taxonomy = load_taxonomy(args.taxonomy) if args.taxonomy else None
        return Session(provenance, self._rig, taxonomy)

    def _find_preflight_pass(self) -> PreflightPass | None:
        """Return the rig's pass, for a production session that is not a replay.

        Raises:
            NoPassError: If a live rig has none, and no reason for an override was given.
        """
        args = self._args
        if args.purpose != "production" or args.source == "replay":
            return None
        try:
            return find_pass(self._rig)
        except NoPassError:
            if args.source == "live" and not args.override:
                raise
            return None

    def _warn_of_omissions(self, session: Session) -> None:
        """Name the provenance that nobody gave, if this is real data for a dataset."""
        if self._args.source != "live" or self._args.purpose != "production":
            return
        if omissions := session.omissions():
            self._runtime.warn(f"The session's provenance lacks: {'; '.join(omissions)}.")


class _DiskWatch:
    """Reports the free space on ``/diagnostics``, and warns when it is about to run out."""

    def __init__(self, runtime: Runtime, out: Path, reserve_mb: float) -> None:
        self._runtime = runtime
        self._out = out
        self._gauge = DiskGauge(reserve_mb)
        self._publisher = runtime.publisher(topics.DIAGNOSTICS)
        self._next_report_s = 0.0
        self._was_low = False

    def check(self) -> None:
        """Take a reading. Raise ``RunError`` if recording must stop now, which closes the bag."""
        free = free_bytes(self._out)
        now_s = time.monotonic()
        self._gauge.add(now_s, free)
        free_mb = free / MEGABYTE
        if self._gauge.must_stop:
            raise RunError(
                f"Recording has stopped, with {free_mb:.0f} MB left on the disk. "
                f"{self._out} is closed and whole."
            )
        if now_s >= self._next_report_s:
            self._next_report_s = now_s + _DISK_REPORT_PERIOD_S
            self._report(free_mb, self._gauge.seconds_left)

    def _report(self, free_mb: float, left_s: float | None) -> None:
        is_low = left_s is not None and left_s < _DISK_WARNING_S
        text = f"the disk is full in about {left_s:.0f} s" if is_low else "ok"
        values: dict[str, object] = {"free_mb": free_mb, "seconds_left": left_s}
        report = DiagnosticReport("(disk)", "", WARN if is_low else OK, text, values)
        self._publisher.publish(encode_reports([report], time.time_ns()))
        if is_low and not self._was_low:
            self._runtime.warn(f"At this rate {text}.")
        self._was_low = is_low


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the new session folder")
    parser.add_argument("--recorder", choices=RECORDERS, default="auto")
    parser.add_argument("--taxonomy", type=Path)
    parser.add_argument("--operator", default="")
    parser.add_argument("--consent", default="")
    parser.add_argument("--override", default="")
    parser.add_argument("--purpose", default="production")
    parser.add_argument("--original", type=Path, help="the bag that is being replayed")
    parser.add_argument("--source", default="live", help="what the session says it came from")
    parser.add_argument(
        "--expect", action="append", default=[], metavar="TOPIC", help="wait for it, and record it"
    )


if __name__ == "__main__":
    raise SystemExit(run_node(RECORDER_NODE, _HELP, RecorderNode, _add_arguments))
