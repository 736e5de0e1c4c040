"""Drivers for devices that often lack a ROS 2 driver.

Each channel with a ``driver`` key gets a node. The node starts a worker process, which holds the
device and runs that type's driver module. The worker sends serialised messages back to the node,
which publishes them.

What every driver is built from:
    device.py          ``Device``, which a driver is given, and ``Reading``, which it yields.
    libraries.py       Imports the optional libraries, and opens a device through FFmpeg.
    clock.py           Turns a device's own counters and times into stamps.
    diagnostics.py     Adds up the readings, and reports them on ``/diagnostics``.

The drivers:
    microphone.py      An ALSA microphone. It is the shortest, and a good one to read first.
    camera.py          A UVC camera.
    intrinsics.py      Reads a camera's calibration file.
    taxels.py          A taxel array on a serial port.
    framing.py         Cuts a serial byte stream into frames.
    netft.py           An ATI Net F/T force and torque sensor.
    netft_protocol.py  Talks to a Net F/T: its settings page, and its stream of records.

What runs them:
    registry.py        The module behind each type of driver.
    worker.py          The process that holds a device, and the node's handle on it.
    node.py            The node. Only this file imports ROS.
"""
