"""The channels that carry images: two pinhole cameras, and an optical tactile pad.

``PinholeCamera`` and ``GelCamera`` each give a clean picture of the trace at a time, and have the
size and the intrinsic matrix for its ``CameraInfo``. ``NoisyJpegEncoder`` then adds an image
sensor's faults. The gel's constants were chosen by eye, and are not fitted to a real sensor.
"""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageChops

from contact_rig.samples import Floats
from contact_rig_bringup.sim.footprint import PadFootprint
from contact_rig_bringup.sim.painting import SolidPainter, paint_table
from contact_rig_bringup.sim.physics import StateTrace, load_mujoco
from contact_rig_bringup.sim.scene import FIELDS_OF_VIEW_DEG
from contact_rig_bringup.sim.settings import ChannelFaults

# Clean pictures stay this many grey levels away from black and from white. Noise that is smaller
# cannot overflow, so it can be added in a much faster way.
HEADROOM_LEVELS = 12

# The width and the height of a pinhole camera's images. They are small, to keep painting cheap.
_CAMERA_SIZE_PX = (320, 240)
# Turns MuJoCo's camera axes, which look along -z with y up, into those of ROS's optical frame.
_TO_OPTICAL_AXES = np.array([1.0, -1.0, -1.0])
# A picture is reused while no joint has moved by more than this, in radians or metres. That is
# less than a hundredth of a pixel.
_MOTIONLESS = 2e-6
# The moving camera paints the table for each picture. It is close to the table, so sampling the
# texture at this spacing saves time and loses little.
_MOVING_TABLE_STRIDE_PX = 2

# The gel's images are square, with this side.
_GEL_SIDE_PX = 160
_GEL_FOCAL_LENGTH_PX = 130.0  # Only for its CameraInfo.
# The gel's forces are worked out on this many cells along each side.
_GEL_CELLS_PER_SIDE = 16
# The gel's colour where nothing presses it.
_GEL_REST_COLOUR = np.array([118.0, 132.0, 140.0])
# Red, green and blue light come from three sides. The rows are what each colour gains from the
# depth, from the slope along x, and from the slope along y.
_GEL_LIGHTING = np.array([[28.0, 14.0, -12.0], [420.0, -210.0, -210.0], [0.0, 360.0, -360.0]])
# This normal force on a cell presses the gel most of the way in.
_GEL_DEEP_PRESS_N = 0.06
# A cell's normal force dents the gel over a Gaussian of this width,
_GEL_DENT_SIGMA_PX = 7.0
# and its shear drags the markers over this one.
_GEL_DRAG_SIGMA_PX = 16.0

# The gel is printed with this many rows of markers, and as many columns.
_MARKERS_PER_SIDE = 9
# A marker is a Gaussian dot of this width,
_MARKER_SIGMA_PX = 2.0
# multiplied by this and cut off at 1, which gives it a solid core.
_MARKER_CORE_GAIN = 1.4
# That core takes away this share of the light.
_MARKER_DARKNESS = 0.85
# Under a small load, a marker moves this far for each newton of shear on a cell.
_MARKER_SHIFT_PX_PER_N = 900.0
# It never moves further than this.
_MARKER_MAX_SHIFT_PX = 6
# A marker's squared distance, in sigmas, is cut off here. Beyond it the dot is invisible anyway.
_MARKER_MAX_SQUARED_SIGMAS = 60
# A matrix product is taken in bands of this many rows. Each is too small for BLAS to start its
# threads, which would then spin and waste CPU.
_PRODUCT_BAND_ROWS = 8

_JPEG_QUALITY = 85  # By judgement.
# The sheet of noise is this much wider and taller than a picture.
_NOISE_MARGIN_PX = 128
# Noise that may overflow is stored with this added, so that it fits in unsigned bytes.
_MID_GREY = 128


class PinholeCamera:
    """One of the model's cameras. Its frame has x to the right, y down and z ahead.

    Args:
        name: ``scene`` or ``hand``.

    Attributes:
        size: The width and the height of its pictures, in pixels.
        matrix: Its (3, 3) intrinsic matrix.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._mujoco = load_mujoco()
        self.size = _CAMERA_SIZE_PX
        focal_length_px = self.size[1] / 2 / np.tan(np.radians(FIELDS_OF_VIEW_DEG[name]) / 2)
        self.matrix = _intrinsic_matrix(focal_length_px, self.size)
        self._model: Any = None
        self._data: Any = None
        self._last_picture: Image.Image | None = None
        self._fixed_table: Image.Image | None = None

    def picture(self, trace: StateTrace, time_s: float) -> Image.Image:
        """Return what the camera sees at a time within the trace. Do not change the result."""
        if trace.model is not self._model:
            self._use_model(trace.model)
        qpos = trace.at(np.array([time_s]), "qpos")[0]
        if self._last_picture is None or np.abs(qpos - self._data.qpos).max() > _MOTIONLESS:
            self._last_picture = self._paint(qpos)
        return self._last_picture

    def _use_model(self, model: Any) -> None:
        """Change to a new episode's model, with a state of the camera's own."""
        self._model = model
        self._data = self._mujoco.MjData(model)
        self._last_picture = None
        self._camera = self._data.camera(self._name)
        mount_body = int(model.camera(self._name).bodyid[0])
        self._is_on_robot = mount_body > 0  # Body 0 is the world.
        # The bodies from the arm's base up to the camera's own are behind it.
        is_behind = (model.geom_bodyid > 0) & (model.geom_bodyid <= mount_body)
        self._solids = SolidPainter(model, ~is_behind, self.matrix, self.size)

    def _paint(self, qpos: Floats) -> Image.Image:
        """Put the model in the position ``qpos``, and return a new picture of it."""
        self._data.qpos[:] = qpos
        self._mujoco.mj_kinematics(self._model, self._data)
        self._mujoco.mj_camlight(self._model, self._data)
        eye_m = self._camera.xpos
        axes = self._camera.xmat.reshape(3, 3) * _TO_OPTICAL_AXES
        picture = self._table(eye_m, axes)
        self._solids.paint(picture, self._data, eye_m, axes)
        return picture

    def _table(self, eye_m: Floats, axes: Floats) -> Image.Image:
        """Return a new picture of the empty table. A fixed camera paints it only once."""
        if self._is_on_robot:
            return paint_table(self.matrix, eye_m, axes, self.size, _MOVING_TABLE_STRIDE_PX)
        if self._fixed_table is None:
            self._fixed_table = paint_table(self.matrix, eye_m, axes, self.size, stride_px=1)
        return self._fixed_table.copy()


class GelCamera:
    """The left pad as a gel that is seen from inside, as in a GelSight.

    Normal force dents the gel, and coloured light from three sides shows the dent. Shear moves the
    printed markers. The image's x is the wrist sensor's x, and its y points to the fingertip.

    Attributes:
        size: The width and the height of its pictures, in pixels.
        matrix: Its (3, 3) intrinsic matrix.
    """

    def __init__(self) -> None:
        self.size = (_GEL_SIDE_PX, _GEL_SIDE_PX)
        self.matrix = _intrinsic_matrix(_GEL_FOCAL_LENGTH_PX, self.size)
        self._footprint = PadFootprint("left", _GEL_CELLS_PER_SIDE)
        # Places and weights along one side. They are the same along the other.
        self._pixels_px = np.arange(float(_GEL_SIDE_PX))
        cells_px = _evenly_spaced_px(_GEL_CELLS_PER_SIDE)
        markers_px = _evenly_spaced_px(_MARKERS_PER_SIDE)
        self._cells_to_pixels = _gaussian_weights(self._pixels_px, cells_px, _GEL_DENT_SIGMA_PX)
        self._cells_to_markers = _gaussian_weights(markers_px, cells_px, _GEL_DRAG_SIGMA_PX)
        self._markers_at_rest_px = np.array(np.meshgrid(markers_px, markers_px))

    def picture(self, trace: StateTrace, time_s: float) -> Image.Image:
        """Return the gel's picture at a time within the trace."""
        forces_n = self._footprint.forces(trace, np.array([time_s]))[0]
        forces_n = forces_n.reshape(3, _GEL_CELLS_PER_SIDE, _GEL_CELLS_PER_SIDE)
        normal_n = _banded_product(self._cells_to_pixels @ forces_n[0], self._cells_to_pixels.T)
        depth = np.tanh(normal_n / _GEL_DEEP_PRESS_N)
        slope_y, slope_x = np.gradient(depth)
        colours = _GEL_REST_COLOUR + np.stack([depth, slope_x, slope_y], axis=2) @ _GEL_LIGHTING
        colours *= (1 - _MARKER_DARKNESS * self._marker_ink(forces_n[1:]))[..., None]
        colours = colours.clip(HEADROOM_LEVELS, 255 - HEADROOM_LEVELS)
        return Image.fromarray(colours.astype(np.uint8))

    def _marker_ink(self, shear_n: Floats) -> Floats:
        """Return each pixel's cover by a marker, from 0 to 1, under (2, cells, cells) shear."""
        gain_per_n = _MARKER_SHIFT_PX_PER_N / _MARKER_MAX_SHIFT_PX
        drag = gain_per_n * self._cells_to_markers @ shear_n @ self._cells_to_markers.T
        markers_px = self._markers_at_rest_px + _MARKER_MAX_SHIFT_PX * np.tanh(drag)
        # A Gaussian dot is the product of a profile along x and one along y.
        sigmas = (self._pixels_px - markers_px.reshape(2, -1, 1)) / _MARKER_SIGMA_PX
        along_x, along_y = np.exp(-0.5 * np.minimum(np.square(sigmas), _MARKER_MAX_SQUARED_SIGMAS))
        return np.asarray(np.minimum(_MARKER_CORE_GAIN * _banded_product(along_y.T, along_x), 1))


class NoisyJpegEncoder:
    """Adds an image sensor's noise and bias to pictures, and compresses them.

    To draw fresh noise for each picture would be slow. So one sheet of noise is drawn, a little
    larger than a picture, and each picture's noise is cut from it at a random place.

    Args:
        size: The width and the height of the pictures, in pixels.
        faults: The channel's faults. Its noise and bias are in grey levels.
        random: The source of the noise.
    """

    def __init__(
        self, size: tuple[int, int], faults: ChannelFaults, random: np.random.Generator
    ) -> None:
        self._random = random
        self._last_corner: tuple[int, int] | None = None
        width, height = size
        sheet_shape = (height + _NOISE_MARGIN_PX, width + _NOISE_MARGIN_PX, 1)
        noise = faults.noise * random.standard_normal(sheet_shape, np.float32)
        colour_bias = random.normal(0, faults.bias, 3)
        errors = np.rint(noise + colour_bias).clip(-_MID_GREY, _MID_GREY - 1)
        self._may_overflow = np.abs(errors).max() > HEADROOM_LEVELS
        if self._may_overflow:
            errors += _MID_GREY
        # Without that offset a negative error wraps around, which addition modulo 256 undoes.
        self._sheet = Image.fromarray(errors.astype(np.int16).astype(np.uint8))

    def encode(self, picture: Image.Image) -> bytes:
        """Return a noisy JPEG of a clean RGB picture."""
        left, top = self._random.integers(_NOISE_MARGIN_PX, size=2).tolist()
        if (left, top) == self._last_corner:
            left += 1  # A still scene would give the same JPEG twice, as a frozen camera does.
        self._last_corner = (left, top)
        errors = self._sheet.crop((left, top, left + picture.width, top + picture.height))
        if self._may_overflow:
            noisy = ImageChops.add(picture, errors, offset=-_MID_GREY)
        else:  # This gives the same result, many times faster.
            noisy = ImageChops.add_modulo(picture, errors)
        jpeg = io.BytesIO()
        noisy.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
        return jpeg.getvalue()


def _intrinsic_matrix(focal_length_px: float, size: tuple[int, int]) -> Floats:
    """Return the (3, 3) matrix of a camera whose axis passes through the image's centre."""
    centre_x_px, centre_y_px = (np.array(size) - 1) / 2
    return np.array(
        [[focal_length_px, 0, centre_x_px], [0, focal_length_px, centre_y_px], [0, 0, 1]]
    )


def _evenly_spaced_px(count: int) -> Floats:
    """Return the centres of ``count`` equal parts of the gel's side."""
    return (np.arange(count) + 0.5) * _GEL_SIDE_PX / count - 0.5


def _gaussian_weights(targets_px: Floats, sources_px: Floats, sigma_px: float) -> Floats:
    """Return the (targets, sources) matrix that gives each target a mean of the sources near it."""
    weights = np.exp(-0.5 * np.square((targets_px[:, None] - sources_px) / sigma_px))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _banded_product(left: Floats, right: Floats) -> Floats:
    """Return ``left @ right``, worked out on one thread."""
    bands = left.reshape(-1, _PRODUCT_BAND_ROWS, len(right))
    return np.asarray(bands @ right).reshape(len(left), -1)
