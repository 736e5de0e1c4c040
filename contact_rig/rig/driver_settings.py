"""A channel's ``driver`` key: a device that one of our own nodes reads."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Literal, NamedTuple

from contact_rig.errors import ConfigError, choices
from contact_rig.rig.kinds import Kind, kinds_where
from contact_rig.yaml_schema import Range

Port = Annotated[int, Range(1, 65_535)]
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


class _Type(NamedTuple):
    """A driver serves the kinds that measure its ``quantity``, and takes its own ``keys``."""

    quantity: str
    keys: tuple[str, ...]


_COMMON = ("type", "address", "frame_id", "timeout_s")
_TYPES = {
    "netft": _Type("wrench", ("port", "http_port", "batch_ms")),
    "uvc": _Type("colour", ("format", "size", "fps", "calibration", "controls")),
    "serial": _Type(
        "taxels", ("baud", "framing", "prefix", "taxels", "values", "unit", "sample_rate")
    ),
    "microphone": _Type("sound", ("sample_rate", "channels", "block_ms")),
}


@dataclass(frozen=True)
class Driver:
    """The keys are described in docs/hardware.md."""

    type: Literal["netft", "uvc", "serial", "microphone"]
    address: str
    frame_id: str = ""
    timeout_s: Annotated[float, Range(0.2, 600)] = 2.0

    port: Port = 49152
    http_port: Port = 80
    batch_ms: Annotated[float, Range(1, 50)] | None = None

    format: Literal["mjpeg", "yuyv"] = "mjpeg"
    size: tuple[Pixels, Pixels] | None = None
    fps: Annotated[float, Range(0.1, 1000)] | None = None
    calibration: str | None = None
    controls: dict[str, Annotated[int, Range(-(2**31), 2**31 - 1)]] = field(default_factory=dict)

    baud: Annotated[int, Range(50, 1e8)] = 115_200
    framing: Literal["text", "float32", "int16", "uint16"] = "text"
    prefix: tuple[Literal["counter", "time_us", "time_ms", "skip"], ...] = ()
    taxels: Annotated[int, Range(1, 16_384)] | None = None
    values: tuple[Literal["normal", "shear_x", "shear_y", "skip"], ...] = ("normal",)
    unit: Literal["counts", "n", "pa"] = "counts"

    sample_rate: Annotated[float, Range(1, 1e6)] | None = None
    channels: Annotated[int, Range(1, 64)] = 1
    block_ms: Annotated[float, Range(1, 100)] = 10.0

    def __post_init__(self) -> None:
        if not self.address:
            raise ConfigError("'address' is empty. Give the device's host, path or ALSA name.")
        valid = (*_COMMON, *_TYPES[self.type].keys)
        for key in fields(self):
            if key.name not in valid and getattr(self, key.name) not in (key.default, {}):
                raise ConfigError(
                    f"a {self.type} driver has no key '{key.name}'. Valid: {', '.join(valid)}."
                )
        for name in self.controls:
            if name not in CONTROLS:
                raise ConfigError(f"unknown camera control '{name}'. {choices(name, CONTROLS)}")
        if self.type == "serial":
            self._check_frame()

    def _check_frame(self) -> None:
        if self.taxels is None:
            raise ConfigError("a serial driver needs 'taxels', the number of taxels in a frame.")
        planes = sorted(value for value in self.values if value != "skip")
        if planes not in (["normal"], ["normal", "shear_x", "shear_y"]):
            raise ConfigError(
                f"'values' is [{', '.join(self.values)}]. It must hold normal once, and shear_x "
                "and shear_y once each or not at all."
            )
        meanings = [name.partition("_")[0] for name in self.prefix if name != "skip"]
        if len(set(meanings)) < len(meanings):
            raise ConfigError(f"'prefix' [{', '.join(self.prefix)}] has two counters or two times.")
        if self.sample_rate and meanings != ["counter"]:
            raise ConfigError("'sample_rate' needs a 'prefix' with a counter and with no time.")

    def check_kind(self, kind: Kind) -> None:
        """Raise ``ConfigError`` unless this driver can publish a channel of ``kind``."""
        quantity = _TYPES[self.type].quantity
        kinds = kinds_where(lambda spec: spec.quantity == quantity and not spec.is_command)
        if kind not in kinds:
            raise ConfigError(f"a {self.type} driver is for {' or '.join(kinds)}, not for {kind}.")

    def side_topics(self, topic: str) -> tuple[str, ...]:
        """What the driver publishes beside ``topic`` and CameraInfo. A session must hold these."""
        return (f"{topic}/flagged", f"{topic}/status") if self.type == "netft" else ()
