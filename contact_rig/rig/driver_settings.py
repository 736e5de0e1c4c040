"""A channel's ``driver`` key: the settings of a device that one of our own nodes reads.

The drivers themselves are in ``contact_rig_bringup.drivers``. A new type of driver needs its name
in ``Driver.type``, its keys as fields of ``Driver``, and an entry in ``_DRIVER_TYPES``.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Literal, NamedTuple

from contact_rig.errors import ConfigError, choices
from contact_rig.rig.kind_spec import Kind
from contact_rig.rig.kinds import kinds_where
from contact_rig.yaml_schema import Range

# A TCP or UDP port.
Port = Annotated[int, Range(1, 65_535)]
# An image's width or height.
Pixels = Annotated[int, Range(1, 32_768)]

# The V4L2 ID of each camera control, under the name that v4l2-ctl gives it.
CONTROLS = {
    "brightness": 0x980900,
    "contrast": 0x980901,
    "saturation": 0x980902,
    "white_balance_automatic": 0x98090C,
    "gain": 0x980913,
    "power_line_frequency": 0x980918,
    "white_balance_temperature": 0x98091A,
    "auto_exposure": 0x9A0901,
    "exposure_time_absolute": 0x9A0902,
    "exposure_dynamic_framerate": 0x9A0903,
    "focus_absolute": 0x9A090A,
    "focus_automatic_continuous": 0x9A090C,
    "zoom_absolute": 0x9A090D,
}


class _DriverTypeSpec(NamedTuple):
    """What a rig file may ask of one type of driver.

    Attributes:
        quantity: What it measures. It serves the kinds of this quantity that are not commands.
        keys: The fields of ``Driver`` that it takes besides ``_COMMON_KEYS``.
    """

    quantity: str
    keys: tuple[str, ...]


_COMMON_KEYS = ("type", "address", "frame_id", "timeout_s")
_DRIVER_TYPES = {
    "netft": _DriverTypeSpec("wrench", ("port", "http_port", "batch_ms")),
    "uvc": _DriverTypeSpec("colour", ("format", "size", "fps", "calibration", "controls")),
    "serial": _DriverTypeSpec(
        "taxels", ("baud", "framing", "prefix", "taxels", "values", "unit", "sample_rate")
    ),
    "microphone": _DriverTypeSpec("sound", ("sample_rate", "channels", "block_ms")),
}


@dataclass(frozen=True)
class Driver:
    """The settings of one device. Each type of driver takes only some of the keys.

    Attributes:
        type: An ATI Net F/T box, a UVC camera, a tactile board on a serial port, or a microphone.
        address: The device's host, path or ALSA name.
        frame_id: The frame of the messages; by default the channel's name.
        timeout_s: With no valid sample for this long, the device is opened again.
        port: The UDP port that a Net F/T streams from.
        http_port: The port of a Net F/T's web server.
        batch_ms: If set, samples are gathered for this long and sent as one ``WrenchBlock``.
        format: What to ask a camera for. ``mjpeg`` gives CompressedImage and ``yuyv`` gives Image.
        size: The width and height to ask for; by default the camera's own.
        fps: The frame rate to ask for; by default the camera's own.
        calibration: A file from ROS's camera_calibration, which is published as CameraInfo.
        controls: Values for ``CONTROLS``, which are set in order on each connection.
        baud: The speed of the serial port.
        framing: Whether a board's frame is a line of text, or binary values of the given type.
        prefix: What each number before the taxels' values means.
        taxels: How many taxels a frame has.
        values: What each of a taxel's numbers means.
        unit: The unit of those numbers, which are never scaled.
        sample_rate: In Hz. For a microphone, the rate to ask for. For a board that samples on a
            timer, its rate, which lets its counter serve as a clock.
        channels: How many audio channels to record.
        block_ms: How much sound each message holds.
    """

    type: Literal["netft", "uvc", "serial", "microphone"]
    address: str
    frame_id: str = ""
    timeout_s: Annotated[float, Range(0.2, 600)] = 2.0

    # netft
    port: Port = 49152
    http_port: Port = 80
    batch_ms: Annotated[float, Range(1, 50)] | None = None

    # uvc
    format: Literal["mjpeg", "yuyv"] = "mjpeg"
    size: tuple[Pixels, Pixels] | None = None
    fps: Annotated[float, Range(0.1, 1000)] | None = None
    calibration: str | None = None
    controls: dict[str, Annotated[int, Range(-(2**31), 2**31 - 1)]] = field(default_factory=dict)

    # serial
    baud: Annotated[int, Range(50, 1e8)] = 115_200
    framing: Literal["text", "float32", "int16", "uint16"] = "text"
    prefix: tuple[Literal["counter", "time_us", "time_ms", "skip"], ...] = ()
    taxels: Annotated[int, Range(1, 16_384)] | None = None
    values: tuple[Literal["normal", "shear_x", "shear_y", "skip"], ...] = ("normal",)
    unit: Literal["counts", "n", "pa"] = "counts"

    # serial and microphone
    sample_rate: Annotated[float, Range(1, 1e6)] | None = None

    # microphone
    channels: Annotated[int, Range(1, 64)] = 1
    block_ms: Annotated[float, Range(1, 100)] = 10.0

    def __post_init__(self) -> None:
        if not self.address:
            raise ConfigError("'address' is empty. Give the device's host, path or ALSA name.")
        self._check_keys_fit_type()
        for name in self.controls:
            if name not in CONTROLS:
                raise ConfigError(f"unknown camera control '{name}'. {choices(name, CONTROLS)}")
        if self.type == "serial":
            self._check_serial_frame()

    def _check_keys_fit_type(self) -> None:
        """Refuse a key of another type of driver, unless it has its default value."""
        valid = (*_COMMON_KEYS, *_DRIVER_TYPES[self.type].keys)
        for key in fields(self):
            # The default of ``controls`` comes from a factory, so {} is named separately.
            is_default = getattr(self, key.name) in (key.default, {})
            if key.name not in valid and not is_default:
                raise ConfigError(
                    f"a {self.type} driver has no key '{key.name}'. Valid: {', '.join(valid)}."
                )

    def _check_serial_frame(self) -> None:
        """Refuse a description of a serial board's frame that is incomplete or ambiguous."""
        if self.taxels is None:
            raise ConfigError("a serial driver needs 'taxels', the number of taxels in a frame.")
        planes = sorted(value for value in self.values if value != "skip")
        if planes not in (["normal"], ["normal", "shear_x", "shear_y"]):
            raise ConfigError(
                f"'values' is [{', '.join(self.values)}]. It must hold normal once, and shear_x "
                "and shear_y once each or not at all."
            )
        # Each is "counter" or "time", whatever the unit of the time.
        meanings = [name.partition("_")[0] for name in self.prefix if name != "skip"]
        if len(set(meanings)) < len(meanings):
            raise ConfigError(f"'prefix' [{', '.join(self.prefix)}] has two counters or two times.")
        if self.sample_rate and meanings != ["counter"]:
            raise ConfigError("'sample_rate' needs a 'prefix' with a counter and with no time.")

    def check_kind(self, kind: Kind) -> None:
        """Raise ``ConfigError`` unless this driver can publish a channel of ``kind``."""
        quantity = _DRIVER_TYPES[self.type].quantity
        kinds = kinds_where(lambda spec: spec.quantity == quantity and not spec.is_command)
        if kind not in kinds:
            raise ConfigError(f"a {self.type} driver is for {' or '.join(kinds)}, not for {kind}.")

    def side_topics(self, topic: str) -> tuple[str, ...]:
        """Return the topics that the driver publishes besides the channel's own and CameraInfo.

        A session must record these too. ``topic`` is the channel's topic.
        """
        if self.type == "netft":
            return (f"{topic}/flagged", f"{topic}/status")
        return ()
