"""What feeds the load benchmark: a Net F/T on loopback, and a node that plays a simulated session.

Run as a module, this is that node. It gives the messages fresh stamps, as live drivers would.
"""

import argparse
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from contact_rig.messages.message import Message
from contact_rig.processes import SOURCE_NODE
from contact_rig.rig import load_rig
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.netft_protocol import RDT_RECORD
from contact_rig_bringup.sim.cdr import restamp
from contact_rig_bringup.source import PacedSource, add_source_arguments
from contact_rig_data.recording import Recording

# The rate at which each emulated box streams.
BOX_HZ = 7000
# A header's stamp in CDR: seconds and nanoseconds.
_STAMP = struct.Struct("<iI")
# What the box's settings page tells the driver: its rate, its units and its counts per unit.
_SETTINGS = {"runrate": BOX_HZ, "scfgfu": "N", "scfgtu": "Nm", "cfgcpf": 10**6, "cfgcpt": 10**7}


class _BoxSettingsPage(BaseHTTPRequestHandler):
    """Serves the box's settings as XML."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        tags = "".join(f"<{tag}>{value}</{tag}>" for tag, value in _SETTINGS.items())
        self.wfile.write(f"<netft>{tags}</netft>".encode())

    def log_message(self, *_: object) -> None:
        pass


def _stream(http: HTTPServer, link: socket.socket) -> None:
    """Wait for the driver, and then send one datagram for each record, as the box does."""
    threading.Thread(target=http.serve_forever, daemon=True).start()
    link.connect(link.recvfrom(64)[1])
    noise = np.random.default_rng(0).normal(0, 30_000, (BOX_HZ, 6)).astype(int).tolist()
    pack = struct.Struct(">3I6i").pack
    began_s = time.monotonic()
    sent = 0
    assert len(pack(*[0] * 9)) == RDT_RECORD.itemsize
    while True:
        time.sleep(0.002)
        due = int((time.monotonic() - began_s) * BOX_HZ)
        try:
            for number in range(sent + 1, due + 1):
                link.send(pack(number, number, 0, *noise[number % BOX_HZ]))
        except ConnectionRefusedError:
            return
        sent = due


@contextmanager
def net_box() -> Iterator[str]:
    """Start a box that streams noise from its own process, and yield its ``driver`` keys."""
    with (
        HTTPServer(("127.0.0.1", 0), _BoxSettingsPage) as http,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link,
    ):
        link.bind(("127.0.0.1", 0))
        process = get_context("fork").Process(target=_stream, args=(http, link), daemon=True)
        process.start()
        try:
            ports = f"port: {link.getsockname()[1]}, http_port: {http.server_port}"
            yield f"type: netft, address: 127.0.0.1, {ports}"
        finally:
            process.kill()


def _make_source(runtime: Runtime) -> PacedSource:
    """Return the node that plays the bag's channels with fresh stamps."""
    recording = Recording(runtime.args.bag)
    reader = recording.reader
    names = [channel.topic for channel in recording.rig.channels.values()]
    messages = list(reader.messages(names))

    def play(start_ns: int) -> Iterator[Message]:
        shift_ns = start_ns - messages[0].time_ns
        for topic, time_ns, data in messages:
            seconds, rest = _STAMP.unpack_from(data, 4)
            yield Message(
                topic, time_ns + shift_ns, restamp(data, seconds * SECOND + rest + shift_ns)
            )

    played = [Topic(name, reader.topics[name].schema.msgtype) for name in names]
    return PacedSource(runtime, load_rig(runtime.args.rig), played, play)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bag", type=Path, required=True)
    add_source_arguments(parser)


if __name__ == "__main__":
    raise SystemExit(run_node(SOURCE_NODE, __doc__, _make_source, _add_arguments))
