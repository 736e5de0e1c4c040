"""Reads the YAML file that ROS's camera_calibration writes, and gives it as ``CameraInfo``.

The fields of the dataclasses here are that file's keys.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.types import build, encode, header
from contact_rig.rig.message_types import CAMERA_INFO
from contact_rig.yaml_schema import Range, parse, read_yaml_text

# A size or an offset in pixels. The upper limit only keeps out nonsense.
_Pixels = Annotated[int, Range(0, 100_000)]
# How many numbers ``CameraInfo`` needs in each of its matrices of a fixed size.
_MATRIX_SIZES = {"camera_matrix": 9, "rectification_matrix": 9, "projection_matrix": 12}


@dataclass(frozen=True)
class CalibrationMatrix:
    """A matrix of ``rows`` by ``cols``, whose numbers are in ``data`` row by row."""

    rows: int
    cols: int
    data: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.rows * self.cols != len(self.data):
            raise ConfigError(f"{len(self.data)} numbers do not fill {self.rows} x {self.cols}.")


@dataclass(frozen=True)
class RegionOfInterest:
    """The part of the full image that the camera sends. With all zeros, it sends the whole."""

    x_offset: _Pixels = 0
    y_offset: _Pixels = 0
    height: _Pixels = 0
    width: _Pixels = 0
    do_rectify: bool = False


@dataclass(frozen=True)
class IntrinsicsFile:
    """A camera's calibration. An old file names no distortion model, and means ``plumb_bob``."""

    image_width: _Pixels
    image_height: _Pixels
    camera_matrix: CalibrationMatrix
    distortion_coefficients: CalibrationMatrix
    rectification_matrix: CalibrationMatrix
    projection_matrix: CalibrationMatrix
    distortion_model: str = "plumb_bob"
    camera_name: str | None = None
    binning_x: _Pixels = 0
    binning_y: _Pixels = 0
    roi: RegionOfInterest = field(default_factory=RegionOfInterest)

    def __post_init__(self) -> None:
        for key, needed_count in _MATRIX_SIZES.items():
            count = len(getattr(self, key).data)
            if count != needed_count:
                raise ConfigError(f"'{key}' has {count} numbers, and needs {needed_count}.")

    @classmethod
    def load(cls, path: Path) -> "IntrinsicsFile":
        """Read a calibration file.

        Raises:
            ConfigError: If it cannot be read, or a key is missing or wrong.
        """
        return parse(cls, read_yaml_text(path), str(path))

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height of the images that it describes, after cropping and binning."""
        width = self.roi.width or self.image_width
        height = self.roi.height or self.image_height
        return width // (self.binning_x or 1), height // (self.binning_y or 1)

    def encode(self, stamp_ns: int, frame_id: str) -> bytes:
        """Return the calibration as a serialised ``CameraInfo``, with the given header."""
        return encode(
            CAMERA_INFO,
            header=header(stamp_ns, frame_id),
            width=self.image_width,
            height=self.image_height,
            distortion_model=self.distortion_model,
            d=np.array(self.distortion_coefficients.data),
            k=np.array(self.camera_matrix.data),
            r=np.array(self.rectification_matrix.data),
            p=np.array(self.projection_matrix.data),
            binning_x=self.binning_x,
            binning_y=self.binning_y,
            roi=build("sensor_msgs/msg/RegionOfInterest", **asdict(self.roi)),
        )
