"""The YAML file that ROS's camera_calibration writes, as ``CameraInfo``."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.types import build, encode, header
from contact_rig.rig.message_types import CAMERA_INFO
from contact_rig.yaml_schema import Range, parse, read_yaml_text

Pixels = Annotated[int, Range(0, 100_000)]
_SIZES = {"camera_matrix": 9, "rectification_matrix": 9, "projection_matrix": 12}


@dataclass(frozen=True)
class Matrix:
    """Row-major numbers."""

    rows: int
    cols: int
    data: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.rows * self.cols != len(self.data):
            raise ConfigError(f"{len(self.data)} numbers do not fill {self.rows} x {self.cols}.")


@dataclass(frozen=True)
class Region:
    """A ``RegionOfInterest``; all zero for the whole image."""

    x_offset: Pixels = 0
    y_offset: Pixels = 0
    height: Pixels = 0
    width: Pixels = 0
    do_rectify: bool = False


@dataclass(frozen=True)
class Intrinsics:
    """A calibration file. Old ones name no distortion model, and mean plumb_bob."""

    image_width: Pixels
    image_height: Pixels
    camera_matrix: Matrix
    distortion_coefficients: Matrix
    rectification_matrix: Matrix
    projection_matrix: Matrix
    distortion_model: str = "plumb_bob"
    camera_name: str | None = None
    binning_x: Pixels = 0
    binning_y: Pixels = 0
    roi: Region = field(default_factory=Region)

    def __post_init__(self) -> None:
        for key, size in _SIZES.items():
            if (count := len(getattr(self, key).data)) != size:
                raise ConfigError(f"'{key}' has {count} numbers, and needs {size}.")

    @classmethod
    def load(cls, path: Path) -> "Intrinsics":
        """Read and validate a file."""
        return parse(cls, read_yaml_text(path), str(path))

    @property
    def size(self) -> tuple[int, int]:
        """The width and the height of the images that it holds for."""
        width, height = self.roi.width or self.image_width, self.roi.height or self.image_height
        return width // (self.binning_x or 1), height // (self.binning_y or 1)

    def encode(self, stamp_ns: int, frame_id: str) -> bytes:
        """A serialised ``CameraInfo``."""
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
