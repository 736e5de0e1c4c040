"""The programs of the second-host test: ``python -m drivers.hosts sensor|listener``."""

import json
import sys
import time

from builders import MS, WRENCH, wrench
from graph import Graph

from contact_rig import topics

OFFSET_NS, DRIFT = -37_250 * MS, 500e-6
SPAN_NS = 7000 * MS


def sensor(graph):
    """500 Hz on a skewed clock. Each wrench holds its true time, in seconds and nanoseconds."""
    publisher, start_ns = graph.publisher("/wrench", WRENCH), time.time_ns()
    while graph.node.context.ok():
        time.sleep(0.002)
        true_ns = time.time_ns()
        stamp_ns = true_ns + OFFSET_NS + round(DRIFT * (true_ns - start_ns))
        publisher.publish(wrench(stamp_ns, [*divmod(true_ns, 10**9), 0, 0, 0, 0]))


def listener(graph):
    """Print the true and the mapped time of each sample in the fused frames."""
    frames, pairs = graph.collect(topics.FRAMES), []

    def enough():
        while frames:
            wrist = frames.pop(0).channels[0]
            rows = wrist.sample_values[::6], wrist.sample_values[1::6], wrist.sample_times_ns
            pairs.extend((int(s) * 10**9 + int(ns), t) for s, ns, t in zip(*rows, strict=True))
        return pairs and pairs[-1][0] - pairs[0][0] > SPAN_NS

    graph.spin_until(enough, "fused frames")
    print(json.dumps(pairs))


if __name__ == "__main__":
    graph = Graph()
    try:
        {"sensor": sensor, "listener": listener}[sys.argv[1]](graph)
    finally:
        graph.close()
