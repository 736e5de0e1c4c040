"""Talks to an ATI Net F/T box: its settings page over HTTP, and its samples over UDP.

The page ``netftapi2.xml`` tells how to turn the box's counts into forces and torques. The samples
come by ATI's Raw Data Transfer (RDT): we send a request, and the box streams records until we ask
it to stop. Nothing here changes a setting of the box.

RDT is spoken directly, and not through a library, in order to take arrival times from the kernel
and to convert records in blocks.
"""

import math
import select
import socket
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from xml.etree import ElementTree

import numpy as np

from contact_rig.errors import RunError, choices
from contact_rig.rig.driver_settings import Driver
from contact_rig.samples import Floats
from contact_rig.units import SECOND

_SETTINGS_PAGE = "/netftapi2.xml"
# No more of the page is read than this, in case the address is that of some other server.
_MAX_PAGE_BYTES = 256 * 1024

_POUND_FORCE_N = 4.4482216152605  # By definition.
_KILOGRAM_FORCE_N = 9.80665  # By definition.
# The box's units of force. Names are in lower case and without hyphens.
_NEWTONS_PER_UNIT = {
    "n": 1.0,
    "kn": 1e3,
    "lbf": _POUND_FORCE_N,
    "klbf": 1e3 * _POUND_FORCE_N,
    "kgf": _KILOGRAM_FORCE_N,
    "gf": _KILOGRAM_FORCE_N / 1e3,
}
# The same for torque, where both Nm and N-m occur.
_NEWTON_METRES_PER_UNIT = {
    "nm": 1.0,
    "nmm": 1e-3,
    "knm": 1e3,
    "lbfin": 0.0254 * _POUND_FORCE_N,
    "lbfft": 0.3048 * _POUND_FORCE_N,
    "kgfcm": _KILOGRAM_FORCE_N / 100,
}
# The page's tags that a recording should keep, with the name of each on /diagnostics.
_FACT_NAMES = {
    "cfgcalsn": "serial",
    "mfgdigver": "firmware",
    "comrdtrate": "output_rate_hz",
    "cfgcpf": "counts_per_force",
    "cfgcpt": "counts_per_torque",
    "scfgfu": "force_unit",
    "scfgtu": "torque_unit",
    "cfgmr": "ranges",
    "cfgtfx": "tool_transform",
    "setbias": "bias",
    "setuserfilter": "filter",
}

# One record of RDT. ``record`` numbers the records that are sent, and ``sample`` the box's internal
# samples. ``counts`` are the force and then the torque. A datagram holds one or more records.
RDT_RECORD = np.dtype(
    [("record", ">u4"), ("sample", ">u4"), ("status", ">u4"), ("counts", ">i4", 6)]
)
# A request is RDT's fixed header, a command, and how many records to send. 0 is without end.
_START_REQUEST = struct.pack(">HHI", 0x1234, 2, 0)
_STOP_REQUEST = struct.pack(">HHI", 0x1234, 0, 0)  # The command 2 starts, and 0 stops.

# Linux's option to give each datagram its time of arrival. The socket module has no name for it.
_SO_TIMESTAMPNS = 35
_TIMESPEC = struct.Struct("@ll")
# The socket's buffer is asked to be this large, so that a busy moment loses nothing at 7 kHz. The
# kernel grants no more than net.core.rmem_max.
_RECEIVE_BUFFER_BYTES = 8 * 1024 * 1024
# More than an Ethernet frame can carry.
_MAX_DATAGRAM_BYTES = 2048
# A call takes no more than this, so that it returns even while a backlog lasts. By judgement.
_MAX_DATAGRAMS = 2000
# A silent box is waited for this long, so that the worker can see that it should stop.
_RECEIVE_TIMEOUT_S = 0.1

# A datagram's bytes, and when it arrived on the system clock, in nanoseconds.
Datagram = tuple[bytes, int]


@dataclass(frozen=True)
class NetFtSettings:
    """The box's active configuration.

    Attributes:
        si_per_count: (6,) the newtons or newton metres of one count, for each value of a record.
        clock_field: The field of a record that tells its time: ``sample`` or ``record``.
        clock_rate_hz: How fast that field counts.
        facts: The settings that a recording should keep, in the box's own words.
    """

    si_per_count: Floats
    clock_field: str
    clock_rate_hz: float
    facts: dict[str, str]


def fetch_settings(driver: Driver) -> NetFtSettings:
    """Ask the box at the driver's address for its settings.

    Raises:
        OSError: If the box cannot be reached.
        RunError: If it does not answer with a usable page.
    """
    try:
        with closing(HTTPConnection(driver.address, driver.http_port, driver.timeout_s)) as http:
            http.request("GET", _SETTINGS_PAGE)
            response = http.getresponse()
            if response.status != HTTPStatus.OK:
                raise RunError(f"{_SETTINGS_PAGE} answers {response.status} {response.reason}")
            return parse_settings(response.read(_MAX_PAGE_BYTES))
    except (HTTPException, UnicodeError) as error:
        raise RunError(f"{_SETTINGS_PAGE} cannot be fetched: {error!r}") from error


def parse_settings(page: bytes) -> NetFtSettings:
    """Return the settings on a box's page.

    Raises:
        RunError: If it is not XML, if RDT is disabled, or if a scale, unit or rate is missing or
            unknown. None of those is ever assumed.
    """
    try:
        root = ElementTree.XML(page)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise RunError(f"{_SETTINGS_PAGE} is not XML: {error}") from error
    texts = {element.tag: (element.text or "").strip() for element in root.iter()}
    if texts.get("comrdte", "").lower() == "disabled":
        raise RunError("RDT is disabled. Enable it on the box's Communications page")

    newtons = _unit_in_si(texts, "scfgfu", _NEWTONS_PER_UNIT) / _positive_number(texts, "cfgcpf")
    torque_unit_n_m = _unit_in_si(texts, "scfgtu", _NEWTON_METRES_PER_UNIT)
    newton_metres = torque_unit_n_m / _positive_number(texts, "cfgcpt")
    # A box that does not state its internal rate is timed by the rate at which it sends.
    if "runrate" in texts:
        clock_field = "sample"
        clock_rate_hz = _positive_number(texts, "runrate")
    else:
        clock_field = "record"
        clock_rate_hz = _positive_number(texts, "comrdtrate")
    facts = {name: texts[tag] for tag, name in _FACT_NAMES.items() if tag in texts}
    return NetFtSettings(np.repeat([newtons, newton_metres], 3), clock_field, clock_rate_hz, facts)


def _positive_number(texts: Mapping[str, str], tag: str) -> float:
    """Return a tag's number, or raise ``RunError`` unless it is finite and above 0."""
    text = texts.get(tag, "")
    with suppress(ValueError):
        number = float(text)
        if 0 < number < math.inf:
            return number
    raise RunError(f"<{tag}> in {_SETTINGS_PAGE} is '{text}', and not a positive number")


def _unit_in_si(texts: Mapping[str, str], tag: str, units: Mapping[str, float]) -> float:
    """Return the size of the unit that a tag names, or raise ``RunError`` if it is unknown."""
    text = texts.get(tag, "")
    name = text.lower().replace("-", "")
    if name not in units:
        raise RunError(
            f"<{tag}> in {_SETTINGS_PAGE} is the unknown unit '{text}'. {choices(name, units)}"
        )
    return units[name]


@contextmanager
def rdt_stream(host: str, port: int) -> Iterator[socket.socket]:
    """Have the box stream for the length of a ``with`` block, and give that block the socket.

    The socket is connected to the box, so it takes nobody else's datagrams.
    """
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stream:
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        stream.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        stream.connect((host, port))
        stream.send(_START_REQUEST)
        stream.setblocking(False)
        try:
            yield stream
        finally:
            with suppress(OSError):
                stream.send(_STOP_REQUEST)


def receive_datagrams(stream: socket.socket, gather_ms: float) -> list[Datagram]:
    """Wait briefly for a datagram, and return it with all that follow within ``gather_ms``.

    Each has the kernel's time of arrival, so the wait changes no stamp. The list may be empty.
    """
    readable, _, _ = select.select([stream], [], [], _RECEIVE_TIMEOUT_S)
    if readable:
        time.sleep(gather_ms / 1000)
    ancillary_bytes = socket.CMSG_SPACE(_TIMESPEC.size)
    datagrams: list[Datagram] = []
    with suppress(BlockingIOError):
        while len(datagrams) < _MAX_DATAGRAMS:
            data, ancillary, _, _ = stream.recvmsg(_MAX_DATAGRAM_BYTES, ancillary_bytes)
            if ancillary:
                _, _, timespec = ancillary[0]
                seconds, nanoseconds = _TIMESPEC.unpack(timespec)
                arrival_ns = seconds * SECOND + nanoseconds
            else:
                arrival_ns = time.time_ns()
            datagrams.append((data, arrival_ns))
    return datagrams
