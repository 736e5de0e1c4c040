"""The aligner as a filter with message_filters' interface, for use in one's own node.

To the aligner every input is a camera: a stream of payloads, of which a frame names the nearest.
The payloads here are the messages themselves. There is no timer. Messages are queued as they come,
and the aligner runs when one arrives that may complete a frame. Nothing here imports ROS.
"""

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
from contact_rig.units import MILLISECOND, SECOND, from_s
from contact_rig_sync.align import Aligner, Frame, Status

# After this long any message runs the aligner, since the awaited input may have died. This and the
# next were chosen by judgement.
_MAX_IDLE_NS = 50 * MILLISECOND
# The reference is chosen after this long, even if an input has not yet shown its rate.
_MAX_CHOOSING_NS = 2 * SECOND

# A message that the aligner has not had yet: its stamp, its arrival time, and the message.
_Queued = tuple[int, int, Any]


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
        buffer_s: How long a message is kept while no frame takes it.
        max_wait_ms: How long to wait for an input beyond its latency.
        allow_headerless: Accepted and unused: an unstamped message takes its arrival time.
        clock: Gives arrival times in nanoseconds; pass the node's under ``use_sim_time``.

    Attributes:
        skipped: Per input, how many sets were skipped for lack of its message.
        callbacks: Each callback and its extra arguments, by the number of its connection.
        input_connections: What each input's ``registerCallback`` returned.

    Raises:
        ConfigError: ``latencies_ms`` or ``reference`` does not fit the number of inputs.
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
        self.skipped = [0] * len(fs)
        self.callbacks: dict[int, tuple[Callable[..., None], tuple[Any, ...]]] = {}
        self._frame_callbacks: list[Callable[[Frame], None]] = []
        self._channels = {
            str(index): Channel("camera", "/input", latency_ms=latency_ms)
            for index, latency_ms in enumerate(latencies)
        }
        self._buffer_s = buffer_s
        self._max_wait_ms = max_wait_ms
        self._slop_ns = math.inf if math.isinf(slop) else from_s(slop)
        self._clock = clock
        self._lock = threading.RLock()
        self._queues: list[list[_Queued]] = [[] for _ in fs]
        # There is no aligner until the reference is known.
        self._aligner = None if reference is None else self._make_aligner(reference)
        # When the aligner last ran, and what it then said that it would wait for.
        self._last_run_ns = 0
        self._awaited: tuple[str | None, int] = (None, 0)
        # This comes last, because an input may deliver at once from another thread.
        self.input_connections = [
            source.registerCallback(self.add, index) for index, source in enumerate(fs)
        ]

    def registerCallback(self, cb: Callable[..., None], *args: Any) -> int:
        """Call ``cb(message_0, ..., message_n, *args)`` for each complete set.

        Returns:
            The number of the connection, which is its key in ``callbacks``.
        """
        connection = len(self.callbacks)
        self.callbacks[connection] = (cb, args)
        return connection

    def registerFrameCallback(self, cb: Callable[[Frame], None]) -> None:
        """Call ``cb(frame)`` for every frame, complete or not.

        ``frame.channels[str(i)].sample_payloads`` holds every message of input i since the last.
        """
        self._frame_callbacks.append(cb)

    def add(self, message: Any, index: int) -> None:
        """Take one message of input ``index``, and call the callbacks of the sets it completes."""
        stamp = getattr(getattr(message, "header", None), "stamp", None)
        stamp_ns = 0 if stamp is None else nanoseconds(stamp)
        with self._lock:
            now_ns = self._clock()
            self._queues[index].append((stamp_ns or now_ns, now_ns, message))
            if self._aligner is None:
                reference = self._slowest_input(now_ns)
                if reference is None:
                    return
                self._aligner = self._make_aligner(reference)

            awaited_name, expected_ns = self._awaited
            may_complete_frame = now_ns >= expected_ns and awaited_name in (None, str(index))
            if may_complete_frame or abs(now_ns - self._last_run_ns) > _MAX_IDLE_NS:
                self._run(self._aligner, now_ns)

    def _slowest_input(self, now_ns: int) -> int | None:
        """Return the index of the slowest input, or None while it is too early to tell."""
        have_all_shown_a_rate = all(len(queue) >= 2 for queue in self._queues)
        first_arrival_ns = min(queue[0][1] for queue in self._queues if queue)
        if not have_all_shown_a_rate and now_ns - first_arrival_ns <= _MAX_CHOOSING_NS:
            return None
        periods_ns = [_mean_period_ns(queue) for queue in self._queues]
        return periods_ns.index(max(periods_ns))

    def _make_aligner(self, reference: int) -> Aligner:
        settings = SyncSettings(
            reference=str(reference), buffer_s=self._buffer_s, max_wait_ms=self._max_wait_ms
        )
        return Aligner(Rig("filter", self._channels, sync=settings), stand_in=False)

    def _run(self, aligner: Aligner, now_ns: int) -> None:
        """Give the aligner the queued messages, and deliver the frames that are due."""
        for (name, channel), queue in zip(self._channels.items(), self._queues, strict=True):
            if queue:
                aligner.push(name, _as_samples(queue, channel.latency_ns))
                queue.clear()
        frames = aligner.advance(now_ns)
        self._awaited = aligner.awaited()
        self._last_run_ns = now_ns
        for frame in frames:
            self._deliver(frame)

    def _deliver(self, frame: Frame) -> None:
        """Call the frame callbacks, and also the others if every input has a message in time."""
        for frame_callback in self._frame_callbacks:
            frame_callback(frame)
        messages = []
        for index, part in enumerate(frame.channels.values()):
            nearest = part.nearest
            if part.status != Status.OK or not nearest or abs(nearest.offset_ns) > self._slop_ns:
                self.skipped[index] += 1
            else:
                messages.append(nearest.payload)
        if len(messages) == len(frame.channels):
            for callback, args in self.callbacks.values():
                callback(*messages, *args)


def _mean_period_ns(queue: list[_Queued]) -> float:
    """Return the mean time between the stamps of queued messages; infinite with fewer than two."""
    if len(queue) < 2:
        return math.inf
    first_stamp_ns = queue[0][0]
    last_stamp_ns = queue[-1][0]
    return (last_stamp_ns - first_stamp_ns) / (len(queue) - 1)


def _as_samples(queue: list[_Queued], latency_ns: int) -> Samples:
    """Return queued messages as samples that have no values, and the messages as payloads."""
    stamps_ns, arrivals_ns, messages = zip(*queue, strict=True)
    stamp_ns = np.array(stamps_ns, np.int64)
    return Samples(
        time_ns=stamp_ns - latency_ns,
        stamp_ns=stamp_ns,
        receive_ns=np.array(arrivals_ns, np.int64),
        values=np.empty((len(queue), 0)),
        payloads=messages,
    )
