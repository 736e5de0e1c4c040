"""Devices for the drivers to talk to: a loopback server, a pty and named pipes."""

import io
import os
import select
import socket
import struct
import threading
import time
import tty
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
from PIL import Image

PAGE = (
    "<?xml version='1.0'?><netft><runrate>7000</runrate><cfgcalsn>FT00001</cfgcalsn>"
    "<scfgfu>N</scfgfu><scfgtu>Nmm</scfgtu><cfgcpf>1000</cfgcpf><cfgcpt>10</cfgcpt>"
    "<comrdte>Enabled</comrdte><comrdtrate>1000</comrdtrate></netft>"
)
CALIBRATION = """
image_width: 32
image_height: 24
camera_name: gel
camera_matrix: {rows: 3, cols: 3, data: [40, 0, 16, 0, 41, 12, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 0, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [40, 0, 16, 0, 0, 41, 12, 0, 0, 0, 1, 0]}
"""


def record(number, status=0, sample=None):
    """An RDT record at 1 kHz. Fx counts the records."""
    sample = 7 * number if sample is None else sample
    counts = number % 2**31, -2000, 3000, 40, -50, 60
    return struct.pack(">3I6i", number % 2**32, sample % 2**32, status, *counts)


class NetBox:
    """A Net F/T on 127.0.0.1. The test sends the records."""

    def __init__(self):
        box, self.page, self.commands, self._client = self, PAGE, [], None

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200 if self.path == "/netftapi2.xml" and box.page else 404)
                self.end_headers()
                self.wfile.write(box.page.encode())

            def log_message(self, *_):
                pass

        self._http = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._udp.bind(("127.0.0.1", 0))
        ports = f"port: {self._udp.getsockname()[1]}, http_port: {self._http.server_port}"
        self.keys = f"type: netft, address: 127.0.0.1, {ports}"

    def streaming(self):
        """Whether the last request was to start."""
        while select.select([self._udp], [], [], 0)[0]:
            data, self._client = self._udp.recvfrom(64)
            magic, command, count = struct.unpack(">HHI", data)
            assert (magic, count) == (0x1234, 0)
            self.commands.append(command)
        return self.commands[-1:] == [2]

    def send(self, *datagrams):
        for data in datagrams:
            self._udp.sendto(data, self._client)

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        self._udp.close()


class SerialPort:
    """A pty behind a link, which comes and goes as one in /dev/serial/by-id does."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self.path.symlink_to(os.ttyname(self._theirs))

    def write(self, data):
        with suppress(BlockingIOError):
            os.write(self._ours, data)

    def close(self):
        self.path.unlink()
        os.close(self._ours)
        os.close(self._theirs)


def anyskin(values):
    return struct.pack(f"<{len(values)}f", *values) + b"\r\n"


def jpeg(shade):
    data = io.BytesIO()
    Image.new("RGB", (32, 24), (shade, 0, 0)).save(data, "JPEG")
    return data.getvalue()


def video(frames, codec="mjpeg"):
    """A NUT stream of 32 x 24 frames, given as (microseconds, bytes)."""
    import av

    data = io.BytesIO()
    with av.open(data, "w", format="nut") as container:
        stream = container.add_stream(codec, width=32, height=24)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuyv422"
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1_000_000)
        for microseconds, frame in frames:
            packet = av.Packet(frame)
            packet.stream, packet.time_base, packet.is_keyframe = stream, stream.time_base, True
            packet.pts = packet.dts = microseconds
            container.mux(packet)
    return data.getvalue()


def ago(milliseconds):
    """A time in the past, as V4L2 gives it."""
    return time.monotonic_ns() // 1000 - 1000 * milliseconds


class Pipe:
    """A named pipe. Once its bytes are used up, a read hangs for as long as it stays open."""

    def __init__(self, path):
        self.path, self._end = path, None
        os.mkfifo(path)

    def offer(self, data):
        """Write to a reader, if there is one."""
        try:
            self._end = self._end or os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            return False
        return os.write(self._end, data) == len(data)

    def close(self):
        if self._end:
            os.close(self._end)
        self._end = None


def alsa_card(pipe):
    """A configuration in which ALSA's own file plugin captures from ``pipe``, as ``bench``."""
    path = pipe.path.with_suffix(".conf")
    plugin = f'type file slave.pcm {{ type null }} file "/dev/null" infile "{pipe.path}"'
    path.write_text(f"pcm.bench {{ {plugin} format raw }}\n")
    return str(path)


def pcm(first, count):
    return np.arange(first, first + count, dtype="<i2").tobytes()
