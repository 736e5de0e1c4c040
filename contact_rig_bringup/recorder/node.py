"""The recorder node. It makes the session folder only once the rig is there to be recorded."""

import argparse
import time
from pathlib import Path
from typing import Protocol

from contact_rig import topics
from contact_rig.errors import ChannelError, ContactRigError, RunError
from contact_rig.files.atomic import check_new_folder
from contact_rig.processes import RECORDER_NODE
from contact_rig.rig import load_rig
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.taxonomy import load_taxonomy
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_bringup.recorder.choice import RECORDERS, choose_recorder
from contact_rig_bringup.recorder.disk import MEGABYTE, DiskGauge, check_space, free_bytes
from contact_rig_bringup.recorder.embedded import EmbeddedRecorder
from contact_rig_bringup.recorder.selection import Selection
from contact_rig_data.calibration import write_snapshots
from contact_rig_data.campaign.inheritance import hand_down_consent, hand_down_discards, inherited
from contact_rig_data.preflight import NoPassError, PreflightPass, find_pass
from contact_rig_data.recording import Recording
from contact_rig_data.session import BAG_FOLDER, SESSION_FILE, Provenance, Session
from contact_rig_sync.diagnostics import OK, WARN, DiagnosticReport, encode_reports

_POLL_S = 0.05
# Time for the last messages to pass from the middleware to the writer.
_DRAIN_S = 0.3
_LOW_DISK_S = 600


class Backend(Protocol):
    """What writes the bag."""

    def step(self) -> None: ...
    def close(self) -> None: ...


class Recorder:
    """Waits for the topics, starts the bag, and then announces the session.

    After a restart it goes on at once, in the same session, with a further bag.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._args = runtime, runtime.args
        self._rig, self._out = load_rig(self._args.rig), self._args.out
        self._resumed = runtime.restarts > 0 and (self._out / SESSION_FILE).exists()
        if not self._resumed:
            check_new_folder(self._out)
            check_space(self._out, self._rig.record.reserve_mb)
        self._original = Recording(self._args.original) if self._args.original else None
        self._description = runtime.publisher(topics.SESSION)
        self._diagnostics = runtime.publisher(topics.DIAGNOSTICS)
        self._selection = Selection(runtime.node, self._rig, self._args.expect)
        self._disk = DiskGauge(self._rig.record.reserve_mb)
        self._backend: Backend | None = None
        self._unannounced: Session | None = None
        self._report_s, self._warned = 0.0, False

    def step(self) -> None:
        """Take the next step towards recording, or record."""
        time.sleep(_POLL_S)
        if self._backend is None:
            if not self._runtime.stopping and (self._resumed or self._selection.is_up()):
                self._backend = self._start()
            return
        self._backend.step()
        self._watch_disk()
        if (
            self._unannounced
            and self._selection.is_subscribed()
            and (self._resumed or self._selection.delivers())
        ):
            self._description.publish(self._unannounced.encode())
            self._unannounced = None
            self._runtime.log_return()
            print(f"Recording to {self._out}", flush=True)

    def finish(self) -> None:
        """Close the bag, and store the calibration snapshots."""
        if self._backend is not None:
            time.sleep(_DRAIN_S)
            self._backend.close()
            if self._original:
                hand_down_discards(self._original, self._out)
            try:
                write_snapshots(self._out)
            except ContactRigError as error:
                self._runtime.warn(f"The calibration snapshots are not stored. {error}")

    def _start(self) -> Backend:
        if self._resumed:
            file = self._out / SESSION_FILE
            session = Session.parse(read_yaml_text(file), str(file))
            bag = self._out / f"{BAG_FOLDER}_{self._runtime.restarts}"
        else:
            session = self._new_session()
            bag = session.create(self._out)
            if self._original:
                hand_down_consent(self._original, self._out)
            production = (self._args.source, self._args.purpose) == ("live", "production")
            if production and (absent := session.omissions()):
                self._runtime.warn(f"The session's provenance lacks: {'; '.join(absent)}.")
        self._unannounced = session
        if session.provenance.recorder == "embedded":
            return EmbeddedRecorder(
                self._runtime, bag, self._selection.streams, self._selection.commands
            )
        from contact_rig_bringup.recorder.rosbag2 import Rosbag2Recorder

        return Rosbag2Recorder(self._runtime, bag, self._selection.streams, self._rig)

    def _new_session(self) -> Session:
        node = self._runtime.node
        if not self._runtime.restarts and node.count_publishers(topics.SESSION.name) > 1:
            raise ChannelError(
                "Another contact_rig is recording in this ROS domain. Stop it first."
            )
        for topic in self._rig.record.topics:
            if not node.count_publishers(topic):
                self._runtime.warn(f"Nothing publishes {topic} yet. It is recorded if it appears.")
        for name, channel in self._rig.commands.items():
            # With a controller listening, the topic's name is surely right.
            if not node.count_publishers(channel.topic) + node.count_subscribers(channel.topic):
                print(f"Command '{name}' is recorded once {channel.topic} appears.", flush=True)
        args = self._args
        people = args.operator, args.consent
        recorder = choose_recorder(args.recorder)
        provenance = Provenance(
            args.source, recorder, args.purpose, *people, self._pass(), args.override
        )
        if self._original:
            provenance = inherited(provenance, self._original)
        return Session(
            provenance, self._rig, load_taxonomy(args.taxonomy) if args.taxonomy else None
        )

    def _pass(self) -> PreflightPass | None:
        """Production on a live rig needs one, or a reason."""
        args = self._args
        if args.purpose != "production" or args.source == "replay":
            return None
        try:
            return find_pass(self._rig)
        except NoPassError:
            if args.source == "live" and not args.override:
                raise
            return None

    def _watch_disk(self) -> None:
        free, now_s = free_bytes(self._out), time.monotonic()
        self._disk.add(now_s, free)
        if self._disk.must_stop:
            raise RunError(
                f"Recording has stopped, with {free / MEGABYTE:.0f} MB left on the disk. "
                f"{self._out} is closed and whole."
            )
        if now_s >= self._report_s:
            self._report_s = now_s + 1
            self._report_disk(free, self._disk.seconds_left)

    def _report_disk(self, free: int, left_s: float | None) -> None:
        low = left_s is not None and left_s < _LOW_DISK_S
        text = f"the disk is full in about {left_s:.0f} s" if low else "ok"
        values: dict[str, object] = {"free_mb": free / MEGABYTE, "seconds_left": left_s}
        report = DiagnosticReport("(disk)", "", WARN if low else OK, text, values)
        self._diagnostics.publish(encode_reports([report], time.time_ns()))
        if low and not self._warned:
            self._runtime.warn(f"At this rate {text}.")
        self._warned = low


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the new session folder")
    parser.add_argument("--recorder", choices=RECORDERS, default="auto")
    parser.add_argument("--taxonomy", type=Path)
    for name in ("operator", "consent", "override"):
        parser.add_argument(f"--{name}", default="")
    parser.add_argument("--purpose", default="production")
    parser.add_argument("--original", type=Path, help="the bag that is being replayed")
    parser.add_argument("--source", default="live", help="what the session says it came from")
    parser.add_argument(
        "--expect", action="append", default=[], metavar="TOPIC", help="wait for it, and record it"
    )


if __name__ == "__main__":
    raise SystemExit(run_node(RECORDER_NODE, __doc__, Recorder, _add_arguments))
