"""The synchroniser node: fused frames, clock mappings and channel health."""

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
from contact_rig_sync.clocks.follower import STEP_NS
from contact_rig_sync.clocks.system import wall_offset_ns
from contact_rig_sync.health import Monitor, Report, encode_reports
from contact_rig_sync.overload import OverloadWatch
from contact_rig_sync.stock import StockAligner
from contact_rig_sync.timeline import Timeline
from contact_rig_sync.watchdog import State, Watchdog

# The longest that samples stay in their queues when no frame is due.
_IDLE_NS = 40 * MILLISECOND
_REPORT_NS = SECOND
_WATCH_NS = 100 * MILLISECOND
_NEWS = {
    "stopped": "has stopped",
    "slow": "has slowed down",
    "ok": "is back",
    "unusable": "sends messages that no frame can use. Check its stamps, values and joint names",
}


class Synchroniser:
    """Sleeps until the channel that completes the next frame delivers, then reads them all."""

    def __init__(self, runtime: Runtime, rig: Rig) -> None:
        self._runtime, self._rig = runtime, rig
        self._timeline = Timeline(rig, fit=rig.channels)
        self._aligner = Aligner(rig) if rig.sync.method == "native" else StockAligner(rig)
        self._monitors = {name: Monitor(name, each, rig) for name, each in rig.channels.items()}
        self._statuses = {name: Counter[Status]() for name in rig.channels}
        self._watchdogs = {
            name: Watchdog(channel.rate_hz)
            for name, channel in rig.channels.items()
            if not channel.may_pause
        }
        self._source_end = RawSubscription(runtime.node, topics.PUBLISHED.name)
        self._watching = True
        self._wall_offset_ns = wall_offset_ns()
        self._frames = runtime.publisher(topics.FRAMES)
        self._maps = runtime.publisher(topics.CLOCK_MAPS)
        self._diagnostics = runtime.publisher(topics.DIAGNOSTICS)
        self._feed = Feed(runtime, rig, rig.channels, self._timeline)
        self._load = OverloadWatch(runtime, "sync", self._feed.inputs)
        self._report_ns = self._watch_ns = time.monotonic_ns() + _REPORT_NS

    def step(self) -> None:
        """Wait for the next frame or for a short time, and publish what is due."""
        self._wait()
        now_ns = self._feed.now()
        self._read(self._rig.channels)
        self._notice_clock_step()
        if self._feed.has_clock:
            self._publish(self._aligner.advance(now_ns))
        if self._watch(now_ns) or time.monotonic_ns() >= self._report_ns:
            self._report_ns = time.monotonic_ns() + _REPORT_NS
            self._report(now_ns)
        self._load.check()

    def finish(self) -> None:
        """Publish the frames that are still waiting."""
        self._read(self._rig.channels)
        self._publish(self._aligner.finish())

    def _notice_clock_step(self) -> None:
        """Stamps cannot tell a step forward from a stall, but the monotonic clock can."""
        offset_ns = wall_offset_ns()
        step_ns = offset_ns - self._wall_offset_ns
        self._wall_offset_ns = offset_ns
        if abs(step_ns) > STEP_NS and not self._rig.use_sim_time:
            self._aligner.start_segment()
            self._runtime.warn(
                f"This computer's clock stepped by {step_ns / SECOND:+.3f} s, which spoils an "
                "episode that is running. Let its time service slew the clock while you record."
            )

    def _wait(self) -> None:
        until_ns = time.monotonic_ns() + _IDLE_NS
        name, expected_ns = self._aligner.awaited()
        if name is not None and not expected_ns:
            self._feed.wait(name, 0, until_ns)
            self._read([name])
            name, expected_ns = self._aligner.awaited()
        self._feed.wait(name, expected_ns, until_ns)

    def _read(self, names: Iterable[str]) -> None:
        for name, samples in self._feed.poll(names):
            self._aligner.push(name, samples)
            self._monitors[name].push(samples)
            if name in self._watchdogs:
                self._watchdogs[name].push(samples)
        while self._timeline.fitted:
            self._maps.publish(self._timeline.fitted.pop(0).encode())

    def _publish(self, frames: list[Frame]) -> None:
        for frame in frames:
            self._frames.publish(frame.encode(self._rig, self._timeline.sigma_ns))
            for name, watchdog in self._watchdogs.items():
                status = frame.channels[name].status
                self._statuses[name][status] += 1
                watchdog.see_frame(frame.due_ns, status == Status.OK)

    def _report(self, now_ns: int) -> None:
        reports = [self._channel_report(name) for name in self._rig.channels]
        self._diagnostics.publish(encode_reports(reports, now_ns))

    def _watch(self, now_ns: int) -> bool:
        """Tell the operator of channels that stop, slow or return, unless the run is ending."""
        if time.monotonic_ns() < self._watch_ns:
            return False
        self._watch_ns = time.monotonic_ns() + _WATCH_NS
        self._watching &= not (self._runtime.stopping or self._source_end.drain().data)
        changed = {
            n: dog for n, dog in self._watchdogs.items() if self._watching and dog.check(now_ns)
        }
        for name, dog in changed.items():
            self._runtime.warn(f"Channel '{name}' {_NEWS[dog.state]}.")
        return bool(changed)

    def _channel_report(self, name: str) -> Report:
        piece = self._timeline.piece(name)
        counts = {
            "late_frames": self._statuses[name][Status.LATE],
            "invalid_frames": self._statuses[name][Status.GAP],
            "dropped": self._aligner.dropped(name),
            "unstamped": self._timeline.unstamped[name],
            **self._feed.faults(name),
            **({"clock_jumps": piece.segment} if piece else {}),
        }
        facts: dict[str, object] = {"drift_ppm": -1e6 * piece.drift} if piece else {}
        state: State = self._watchdogs[name].state if name in self._watchdogs else "ok"
        return self._monitors[name].report(state, counts, facts, self._feed.waiting_for(name))


def main() -> int:
    """Run the node."""
    return run_node(SYNC_NODE, __doc__, lambda r: Synchroniser(r, load_rig(r.args.rig)))


if __name__ == "__main__":
    raise SystemExit(main())
