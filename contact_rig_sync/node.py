"""The synchroniser node: fused frames, clock mappings and channel health."""

# The docstring above is also the text of ``--help``.

import time
from collections import Counter
from collections.abc import Iterable

from contact_rig import topics
from contact_rig.processes import SYNC_NODE
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.feed import Feed
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.ros.transport import RawSubscription
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.align import Aligner, Frame, Status
from contact_rig_sync.align.stock import StockAligner
from contact_rig_sync.clocks.steps import CLOCK_STEP_NS, wall_offset_ns
from contact_rig_sync.clocks.timeline import RigTimeline
from contact_rig_sync.diagnostics import DiagnosticReport, OverloadWatch, encode_reports
from contact_rig_sync.health import ChannelMonitor, Watchdog, WatchdogState

# The numbers in this file were chosen by judgement.

# The longest that samples stay in their queues when no frame is due.
_MAX_SLEEP_NS = 40 * MILLISECOND
# How often each channel's status goes out on /diagnostics, if no watchdog calls for it sooner.
_REPORT_PERIOD_NS = SECOND
# How often the watchdogs are checked. It is short beside the half second that a stop takes to show.
_WATCHDOG_PERIOD_NS = 100 * MILLISECOND

# What the operator is told of a channel that has entered each state.
_STATE_ANNOUNCEMENTS: dict[WatchdogState, str] = {
    "stopped": "has stopped",
    "slow": "has slowed down",
    "ok": "is back",
    "unusable": "sends messages that no frame can use. Check its stamps, values and joint names",
}


class SyncNode:
    """Reads all of a rig's channels, and publishes frames, clock mappings and their health.

    It has no callback for each message, which would cost more than the message itself. It sleeps
    until the channel that completes the next frame delivers, and then reads all channels in blocks.
    It is the only node that fits device clocks; the others follow the mappings that it publishes.

    Args:
        runtime: The ROS node to run on, which calls ``step`` in a loop and then ``finish``.
        rig: The channels and the ``sync`` settings.
    """

    def __init__(self, runtime: Runtime, rig: Rig) -> None:
        self._runtime = runtime
        self._rig = rig
        self._timeline = RigTimeline(rig, fit=rig.channels)
        self._aligner = Aligner(rig) if rig.sync.method == "native" else StockAligner(rig)
        self._monitors = {
            name: ChannelMonitor(name, channel, rig) for name, channel in rig.channels.items()
        }
        self._status_counts = {name: Counter[Status]() for name in rig.channels}
        self._watchdogs = {
            name: Watchdog(channel.rate_hz)
            for name, channel in rig.channels.items()
            if not channel.may_pause
        }
        # A replay or the simulated rig says here that it has sent its last message.
        self._source_end = RawSubscription(runtime.node, topics.PUBLISHED.name)
        self._is_run_ending = False
        self._wall_offset_ns = wall_offset_ns()

        self._frame_publisher = runtime.publisher(topics.FRAMES)
        self._clock_map_publisher = runtime.publisher(topics.CLOCK_MAPS)
        self._diagnostics_publisher = runtime.publisher(topics.DIAGNOSTICS)
        self._feed = Feed(runtime, rig, rig.channels, self._timeline)
        self._overload = OverloadWatch(runtime, "sync", self._feed.inputs)
        # These two are on the monotonic clock. The watchdogs start with the first report.
        self._next_report_ns = time.monotonic_ns() + _REPORT_PERIOD_NS
        self._next_watchdog_check_ns = self._next_report_ns

    def step(self) -> None:
        """Wait for the next frame or for a short time, and publish what is due."""
        self._sleep_until_frame()
        # Take the time first: the aligner relies on having all that was received by then.
        now_ns = self._feed.now()
        self._read(self._rig.channels)
        self._notice_clock_step()
        if self._feed.has_clock:
            self._publish_frames(self._aligner.advance(now_ns))
        has_state_changed = self._check_watchdogs(now_ns)
        if has_state_changed or time.monotonic_ns() >= self._next_report_ns:
            self._publish_reports(now_ns)
        self._overload.check()

    def finish(self) -> None:
        """Read the last samples, and publish the frames that are still waiting."""
        self._read(self._rig.channels)
        self._publish_frames(self._aligner.finish())

    def _sleep_until_frame(self) -> None:
        """Sleep until the next frame can be made, or for ``_MAX_SLEEP_NS``."""
        until_ns = time.monotonic_ns() + _MAX_SLEEP_NS
        name, expected_ns = self._aligner.awaited()
        if name is not None and not expected_ns:
            # Only the reference's next sample tells the frame's time, and so what else it needs.
            self._feed.wait(name, 0, until_ns)
            self._read([name])
            name, expected_ns = self._aligner.awaited()
        self._feed.wait(name, expected_ns, until_ns)

    def _read(self, names: Iterable[str]) -> None:
        """Take in what has arrived on some channels, and publish any new clock pieces."""
        for name, samples in self._feed.poll(names):
            self._aligner.push(name, samples)
            self._monitors[name].push(samples)
            if name in self._watchdogs:
                self._watchdogs[name].push(samples)
        while self._timeline.fitted:
            piece = self._timeline.fitted.pop(0)
            self._clock_map_publisher.publish(piece.encode())

    def _notice_clock_step(self) -> None:
        """Warn and start a new segment if the computer's clock has stepped.

        Stamps cannot tell a step forward from a stall, but the monotonic clock can.
        """
        offset_ns = wall_offset_ns()
        step_ns = offset_ns - self._wall_offset_ns
        self._wall_offset_ns = offset_ns
        if abs(step_ns) > CLOCK_STEP_NS and not self._rig.use_sim_time:
            self._aligner.start_segment()
            self._runtime.warn(
                f"This computer's clock stepped by {step_ns / SECOND:+.3f} s, which spoils an "
                "episode that is running. Let its time service slew the clock while you record."
            )

    def _publish_frames(self, frames: list[Frame]) -> None:
        """Publish frames, and note each watched channel's status in them."""
        for frame in frames:
            self._frame_publisher.publish(frame.encode(self._rig, self._timeline.sigma_ns))
            for name, watchdog in self._watchdogs.items():
                status = frame.channels[name].status
                self._status_counts[name][status] += 1
                watchdog.see_frame(frame.due_ns, status == Status.OK)

    def _check_watchdogs(self, now_ns: int) -> bool:
        """Tell the operator of channels that stop, slow or return, and return whether any did."""
        if time.monotonic_ns() < self._next_watchdog_check_ns:
            return False
        self._next_watchdog_check_ns = time.monotonic_ns() + _WATCHDOG_PERIOD_NS
        if self._runtime.stopping or self._source_end.drain().data:
            self._is_run_ending = True
        if self._is_run_ending:  # All channels stop then, which is no fault.
            return False

        has_state_changed = False
        for name, watchdog in self._watchdogs.items():
            if watchdog.check(now_ns):
                self._runtime.warn(f"Channel '{name}' {_STATE_ANNOUNCEMENTS[watchdog.state]}.")
                has_state_changed = True
        return has_state_changed

    def _publish_reports(self, now_ns: int) -> None:
        """Publish every channel's status on /diagnostics."""
        self._next_report_ns = time.monotonic_ns() + _REPORT_PERIOD_NS
        reports = [self._channel_report(name) for name in self._rig.channels]
        self._diagnostics_publisher.publish(encode_reports(reports, now_ns))

    def _channel_report(self, name: str) -> DiagnosticReport:
        """Gather a channel's counts of faults from all parts of the node into its status."""
        counts = {
            "late_frames": self._status_counts[name][Status.LATE],
            "invalid_frames": self._status_counts[name][Status.GAP],
            "dropped": self._aligner.dropped(name),
            "unstamped": self._timeline.unstamped[name],
            **self._feed.faults(name),
        }
        facts: dict[str, object] = {}
        if piece := self._timeline.piece(name):
            counts["clock_jumps"] = piece.segment
            facts["drift_ppm"] = -1e6 * piece.drift  # Positive if the device's clock runs fast.
        state: WatchdogState = self._watchdogs[name].state if name in self._watchdogs else "ok"
        return self._monitors[name].report(state, counts, facts, self._feed.waiting_for(name))


def main() -> int:
    """Run the node until it is told to stop, and return its exit status."""
    return run_node(
        SYNC_NODE, __doc__, lambda runtime: SyncNode(runtime, load_rig(runtime.args.rig))
    )


if __name__ == "__main__":
    raise SystemExit(main())
