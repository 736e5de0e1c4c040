"""The synchroniser as a filter with message_filters' interface. It imports nothing from ROS."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import Channel, Rig
from contact_rig.rig.sections import SyncSettings
from contact_rig.samples import Samples
from contact_rig.units import from_s
from contact_rig_sync.align import Aligner, Frame

_IDLE_NS = from_s(0.05)
_CHOOSING_NS = from_s(2.0)


class LatencySynchronizer:
    """Stands in for ``message_filters.ApproximateTimeSynchronizer`` in an existing node.

    For each message of the reference input, callbacks get the nearest message of every input,
    after latency is removed. Messages keep their raw stamps.

    Args:
        fs: Input filters, such as ``message_filters.Subscriber``.
        queue_size: Accepted and unused: buffers are sized by ``buffer_s``.
        slop: Seconds. A set with a message further than this from the reference is skipped.
        latencies_ms: How late each input's stamps are.
        reference: The index of the input that paces the callbacks. By default the slowest,
            as measured over the first messages.
        max_wait_ms: How long to wait for an input beyond its latency.
        allow_headerless: Accepted and unused: an unstamped message takes its arrival time.
        clock: Gives arrival times in nanoseconds; pass the node's under ``use_sim_time``.

    Attributes:
        skipped: Per input, how many sets were skipped for lack of its message.
    """

    def __init__(
        self,
        fs: Sequence[Any],
        queue_size: int = 0,
        slop: float = math.inf,
        *,
        latencies_ms: Sequence[float] | None = None,
        reference: int | None = None,
        buffer_s: float = SyncSettings.buffer_s,
        max_wait_ms: float = SyncSettings.max_wait_ms,
        allow_headerless: bool = True,
        clock: Callable[[], int] = time.time_ns,
    ) -> None:
        latencies = [0.0] * len(fs) if latencies_ms is None else list(latencies_ms)
        if len(latencies) != len(fs) or not 0 <= (reference or 0) < len(fs):
            raise ConfigError(
                f"{len(fs)} inputs do not fit {len(latencies)} latencies and reference {reference}."
            )
        # To the aligner every input is a camera: a stream of payloads, matched by the nearest.
        self._channels = {
            str(i): Channel("camera", "/input", latency_ms=ms) for i, ms in enumerate(latencies)
        }
        self._settings = {"buffer_s": buffer_s, "max_wait_ms": max_wait_ms}
        self._slop_ns = math.inf if math.isinf(slop) else from_s(slop)
        self._clock, self._lock = clock, threading.RLock()
        self._waiting: list[list[tuple[int, int, Any]]] = [[] for _ in fs]
        self._aligner: Aligner | None = None
        self._awaited: tuple[str | None, int] = None, 0
        self._advanced_ns = 0
        self.callbacks: dict[int, tuple[Callable[..., None], tuple[Any, ...]]] = {}
        self._frame_callbacks: list[Callable[[Frame], None]] = []
        self.skipped = [0] * len(fs)
        if reference is not None:
            self._start(reference)
        self.input_connections = [f.registerCallback(self.add, i) for i, f in enumerate(fs)]

    def registerCallback(self, cb: Callable[..., None], *args: Any) -> int:
        """Call ``cb(message_0, ..., message_n, *args)`` for each complete set."""
        self.callbacks[connection := len(self.callbacks)] = cb, args
        return connection

    def registerFrameCallback(self, cb: Callable[[Frame], None]) -> None:
        """Call ``cb(frame)`` for every frame, complete or not.

        ``frame.channels[str(i)].sample_payloads`` holds every message of input i since the last.
        """
        self._frame_callbacks.append(cb)

    def add(self, message: Any, index: int) -> None:
        """Take one message of input ``index``."""
        stamp = getattr(getattr(message, "header", None), "stamp", None)
        with self._lock:
            now_ns = self._clock()
            stamp_ns = (nanoseconds(stamp) if stamp is not None else 0) or now_ns
            self._waiting[index].append((stamp_ns, now_ns, message))
            if self._aligner is None:
                self._choose_reference(now_ns)
            name, expected_ns = self._awaited
            overdue = abs(now_ns - self._advanced_ns) > _IDLE_NS
            if self._aligner and (
                overdue or (name in (None, str(index)) and now_ns >= expected_ns)
            ):
                self._advance(self._aligner, now_ns)

    def _choose_reference(self, now_ns: int) -> None:
        """Once all inputs have spoken twice, or after a while, take the one that spoke least."""
        first_ns = min(rows[0][1] for rows in self._waiting if rows)
        if min(map(len, self._waiting)) >= 2 or now_ns - first_ns > _CHOOSING_NS:
            spacing = [
                (rows[-1][0] - rows[0][0]) / (len(rows) - 1) if len(rows) > 1 else math.inf
                for rows in self._waiting
            ]
            self._start(spacing.index(max(spacing)))

    def _start(self, reference: int) -> None:
        settings = SyncSettings(reference=str(reference), **self._settings)  # type: ignore[arg-type]
        self._aligner = Aligner(Rig("filter", self._channels, sync=settings), stand_in=False)

    def _advance(self, aligner: Aligner, now_ns: int) -> None:
        for (name, channel), rows in zip(self._channels.items(), self._waiting, strict=True):
            if rows:
                stamps, received, messages = zip(*rows, strict=True)
                raw = np.array(stamps, np.int64), np.array(received, np.int64)
                no_values = np.empty((len(rows), 0))
                times = raw[0] - channel.latency_ns
                aligner.push(name, Samples(times, *raw, no_values, payloads=messages))
                rows.clear()
        frames = aligner.advance(now_ns)
        self._awaited, self._advanced_ns = aligner.awaited(), now_ns
        for frame in frames:
            self._signal(frame)

    def _signal(self, frame: Frame) -> None:
        for on_frame in self._frame_callbacks:
            on_frame(frame)
        messages = []
        for index, part in enumerate(frame.channels.values()):
            if part.status or part.nearest is None or abs(part.nearest.offset_ns) > self._slop_ns:
                self.skipped[index] += 1
            else:
                messages.append(part.nearest.payload)
        if len(messages) == len(frame.channels):
            for callback, args in self.callbacks.values():
                callback(*messages, *args)
