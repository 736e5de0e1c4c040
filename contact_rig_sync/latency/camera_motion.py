"""Reduces each picture to a few numbers that change when something in view moves.

There are two kinds of number. A thumbnail holds local means of the picture, and suits any image
channel. The steps of tracked points say how far corners in the picture moved since the frame
before, and time a camera more precisely. They need no markers: corners are found by Shi and
Tomasi's method wherever the picture changes, and followed by pyramidal Lucas-Kanade.

Positions and steps are (row, column), in pixels of the pyramid's finest level.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from contact_rig.messages.schema import MalformedError
from contact_rig.samples import Floats, Mask, Samples

_GreyImage = NDArray[np.float32]

# Thumbnails.

# Judgement: a thumbnail's size in cells. It has a usual camera's shape of 3 to 4, and is small
# enough to keep for every frame of the excerpt.
_THUMBNAIL_ROWS = 18
_THUMBNAIL_COLUMNS = 24
# Judgement: a pixel's squared distance from a cell, in cells, counts as at most this. Its weight is
# negligible there, and would otherwise underflow.
_MAX_SQUARED_CELL_DISTANCE = 40
# Judgement: the most multiplications in one matrix product. BLAS spreads a larger product over
# threads, which stall on a busy machine.
_MAX_UNTHREADED_PRODUCTS = 250_000

# The pyramid of ever smaller grey images.

# Judgement: a picture is halved until it is at most this many pixels wide, to bound the time.
_MAX_WIDTH_PX = 400
# Judgement: the number of levels. Each further one doubles the step that can be followed.
_LEVELS = 3
# Judgement: nothing is tracked if the coarsest level has a side under this many pixels, which is
# about the size of a patch.
_MIN_SIDE_PX = 8

# Following a point from one frame to the next.

# Judgement: the most points that are followed at once. The time per frame grows with it.
_POINTS = 48
# Judgement: a point is recognised by the patch within this many pixels of it, so 9 by 9.
_PATCH_RADIUS_PX = 4
# Judgement: iterations on each coarse level, and on the finest, which decides the precision.
_COARSE_ITERATIONS = 2
_FINE_ITERATIONS = 4
# Judgement: the most that one iteration moves a point, in pixels of its level. A patch's gradients
# say nothing about what lies further away.
_MAX_CORRECTION_PX = 2
# Judgement: the damping of the normal equations, as a share of their trace, so that a point on a
# straight edge does not slide along it.
_DAMPING_SHARE = 1e-3
# Mathematics: a further damping, which keeps the equations of a blank patch solvable.
_MIN_DAMPING = 1e-12
# Judgement: a point is lost if its patch changes by more than this share of its contrast.
_MAX_MISMATCH_SHARE = 0.35
# Judgement: a point gives up its slot once it has stepped by no more than this many pixels in
# each of this many frames, which is 4 s at 30 fps. A point that rests says nothing about time.
_IDLE_STEP_PX = 0.2
_MAX_IDLE_FRAMES = 120

# Finding new points. This is done on the pyramid's second level, whose pixels are meant here.

# Judgement: new points are sought once in this many frames, since the search is slow.
_SEARCH_EVERY_FRAMES = 3
# Judgement: the most new points per search, so that one frame does not fill all the slots.
_MAX_NEW_POINTS = 8
# Judgement: no new point is taken within this many pixels of one that is being followed.
_MIN_SPACING_PX = 2
# Judgement: gradients are averaged over a square with a side of this many pixels.
_CORNER_WINDOW_PX = 4
# Mathematics: the side, in pixels, of the smallest square in which the middle can be a maximum.
_NEIGHBOURHOOD_PX = 3
# Judgement: a corner is moving if the squared change of the picture exceeds this share of the
# squared gradient. That takes a step of about 0.3 pixels.
_MIN_CHANGE_SHARE = 0.1
# Judgement: a corner's strength must exceed this share of the picture's largest squared gradient,
# so that noise in a blank area is not taken for one.
_MIN_STRENGTH_SHARE = 0.002
# Judgement: no point is taken within this many pixels of the border, where its patch would not fit.
_BORDER_PX = 3

# (2, S, S) the offsets of a patch's pixels. The wider patch has a rim for taking gradients.
_WIDE_PATCH = np.mgrid[
    -_PATCH_RADIUS_PX - 1 : _PATCH_RADIUS_PX + 2, -_PATCH_RADIUS_PX - 1 : _PATCH_RADIUS_PX + 2
].astype(np.float64)
_PATCH = _WIDE_PATCH[:, 1:-1, 1:-1]

# The names of the columns that a picture is reduced to.
_THUMBNAIL_NAMES = tuple(f"picture.{i}" for i in range(3 * _THUMBNAIL_ROWS * _THUMBNAIL_COLUMNS))
_STEP_NAMES = tuple(f"step.{i}" for i in range(2 * _POINTS))


def reduce_pictures(block: Samples, tracker: "PointTracker | None") -> Samples:
    """Replace a block's pictures by numbers.

    Args:
        block: Samples of an image channel.
        tracker: The channel's own tracker, or None to track no points.

    Returns:
        The same samples without payloads. The ``picture`` columns hold the thumbnail, and the
        ``step`` columns hold two numbers for each of the tracker's slots. A picture that cannot be
        decoded gives a row of NaN.
    """
    columns = _THUMBNAIL_NAMES + _STEP_NAMES if tracker else _THUMBNAIL_NAMES
    first_step = len(_THUMBNAIL_NAMES)
    values = np.full((len(block), len(columns)), np.nan)
    for row, picture in zip(values, block.payloads, strict=True):
        try:
            pixels = picture.pixels()
        except MalformedError:
            continue
        if not pixels.size:
            continue
        row[:first_step] = thumbnail(pixels).ravel()
        if tracker:
            row[first_step:] = tracker.push(pixels).ravel()
    return replace(block, values=values, columns=columns, payloads=())


def thumbnail(pixels: NDArray[Any]) -> Floats:
    """Shrink a picture to local means.

    Args:
        pixels: (height, width, 3) or (height, width). A pixel that is not finite counts as 0.

    Returns:
        (3, 18, 24) means for each colour. A grey picture gives the same means three times.
    """
    height, width = pixels.shape[:2]
    flat = pixels.reshape(height, -1).astype(np.float32)
    if pixels.dtype.kind == "f":
        flat[~np.isfinite(flat)] = 0
    row_weights = _cell_weights(_THUMBNAIL_ROWS, height)
    strip = max(1, _MAX_UNTHREADED_PRODUCTS // (_THUMBNAIL_ROWS * height))
    strips = [row_weights @ flat[:, i : i + strip] for i in range(0, flat.shape[1], strip)]
    rows = np.hstack(strips).reshape(_THUMBNAIL_ROWS, width, -1)
    cells = _cell_weights(_THUMBNAIL_COLUMNS, width) @ rows
    by_colour = np.resize(cells.transpose(2, 0, 1), (3, _THUMBNAIL_ROWS, _THUMBNAIL_COLUMNS))
    return by_colour.astype(np.float64)


@lru_cache(maxsize=16)
def _cell_weights(cells: int, pixels: int) -> NDArray[np.float32]:
    """Return (cells, pixels) weights that average along one side of a picture.

    They are overlapping Gaussians, so that a moving edge changes the cells smoothly.
    """
    pixel_centres = (np.arange(pixels) + 0.5) * cells / pixels
    cell_centres = np.arange(cells)[:, None] + 0.5
    distance = pixel_centres - cell_centres
    weights = np.exp(-0.5 * np.minimum(distance**2, _MAX_SQUARED_CELL_DISTANCE))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


class PointTracker:
    """Follows moving corners through the frames of one camera.

    It has a fixed number of slots, P. A slot whose point is lost, or has rested for long, is
    given a new corner that moves.
    """

    def __init__(self) -> None:
        self._pyramid: list[_GreyImage] = []
        self._positions = np.full((_POINTS, 2), np.nan)  # NaN in an empty slot.
        self._last_steps = np.zeros((_POINTS, 2))
        self._idle_frames = np.zeros(_POINTS)
        self._frame_count = 0

    def push(self, pixels: NDArray[Any]) -> Floats:
        """Take the next frame.

        Args:
            pixels: (height, width, 3) or (height, width).

        Returns:
            (P, 2) how many pixels each slot's point moved since the frame before. A row is NaN if
            the slot was empty or its point is lost.
        """
        before = self._pyramid
        now = _build_pyramid(pixels)
        self._pyramid = now
        self._frame_count += 1
        steps = np.full((_POINTS, 2), np.nan)
        if not before or before[0].shape != now[0].shape or min(now[-1].shape) < _MIN_SIDE_PX:
            self._positions[:] = np.nan
            return steps

        in_use = np.isfinite(self._positions[:, 0])
        if in_use.any():
            steps[in_use] = _follow(before, now, self._positions[in_use], self._last_steps[in_use])
        self._positions += steps
        self._last_steps = np.nan_to_num(steps)

        has_moved = np.hypot(*self._last_steps.T) > _IDLE_STEP_PX
        self._idle_frames = np.where(has_moved, 0, self._idle_frames + 1)
        self._positions[self._idle_frames > _MAX_IDLE_FRAMES] = np.nan
        if self._frame_count % _SEARCH_EVERY_FRAMES == 0:
            self._fill_empty_slots(before[1], now[1])
        return steps

    def _fill_empty_slots(self, before: _GreyImage, now: _GreyImage) -> None:
        """Start to follow the strongest moving corners of two images of half the size."""
        empty = np.flatnonzero(np.isnan(self._positions[:, 0]))[:_MAX_NEW_POINTS]
        if not len(empty):
            return
        self._idle_frames[empty] = 0
        strength = _moving_corners(before, now)
        followed = self._positions[np.isfinite(self._positions[:, 0])]
        for row, column in (followed / 2).astype(int).tolist():
            rows = slice(max(row - _MIN_SPACING_PX, 0), row + _MIN_SPACING_PX + 1)
            columns = slice(max(column - _MIN_SPACING_PX, 0), column + _MIN_SPACING_PX + 1)
            strength[rows, columns] = 0
        count = min(len(empty), int(np.count_nonzero(strength)))
        if count:
            strongest = np.argsort(strength, axis=None)[::-1][:count]
            corners = np.column_stack(np.unravel_index(strongest, strength.shape))
            self._positions[empty[:count]] = 2 * corners


def _build_pyramid(pixels: NDArray[Any]) -> list[_GreyImage]:
    """Return grey images of halving size. Pixel (i, j) of one is at (2i, 2j) of the one before."""
    grey = pixels.astype(np.float32)
    if pixels.dtype.kind == "f":
        grey = np.nan_to_num(grey, posinf=0, neginf=0)
    if grey.ndim == 3:
        grey = grey @ np.ones(grey.shape[2], np.float32)
    while grey.shape[1] > _MAX_WIDTH_PX:
        grey = _blur(grey, stride=2)
    levels = [_blur(grey, stride=1)]
    for _ in range(_LEVELS - 1):
        levels.append(_blur(levels[-1], stride=2))
    return levels


def _blur(image: _GreyImage, stride: int) -> _GreyImage:
    """Smooth with a 1-2-1 kernel along both axes, and keep every ``stride``-th pixel.

    This runs several times for every frame. Adding slices in place is several times faster than
    ``ndimage``.
    """
    padded = np.concatenate([image[:1], image, image[-1:]])
    rows = 2 * padded[1:-1:stride]
    rows += padded[:-2:stride]
    rows += padded[2::stride]
    padded = np.concatenate([rows[:, :1], rows, rows[:, -1:]], axis=1)
    blurred = 2 * padded[:, 1:-1:stride]
    blurred += padded[:, :-2:stride]
    blurred += padded[:, 2::stride]
    blurred /= 16  # The kernel's weights add up to 4 along each axis.
    return np.asarray(blurred, np.float32)


def _moving_corners(before: _GreyImage, now: _GreyImage) -> _GreyImage:
    """Return an image that holds each moving corner's strength, and is 0 everywhere else.

    The strength is Shi and Tomasi's: the smaller eigenvalue of the local gradients' products.
    """

    def local_mean(image: _GreyImage) -> _GreyImage:
        return np.asarray(ndimage.uniform_filter(image, _CORNER_WINDOW_PX))

    down = np.asarray(np.gradient(now, axis=0))
    across = np.asarray(np.gradient(now, axis=1))
    down_power = local_mean(down * down)
    across_power = local_mean(across * across)
    gradient_power = down_power + across_power
    half_difference = (down_power - across_power) / 2
    strength = gradient_power / 2 - np.hypot(half_difference, local_mean(down * across))

    is_corner = strength == ndimage.maximum_filter(strength, _NEIGHBOURHOOD_PX)
    is_corner &= strength > _MIN_STRENGTH_SHARE * gradient_power.max()
    is_corner &= local_mean(np.square(now - before)) > _MIN_CHANGE_SHARE * gradient_power
    inner = np.s_[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX]
    corners = np.zeros_like(strength)
    corners[inner] = np.where(is_corner[inner], strength[inner], 0)
    return np.asarray(corners)


def _follow(
    before: list[_GreyImage], now: list[_GreyImage], positions: Floats, steps: Floats
) -> Floats:
    """Find where patches of one frame are in the next, from the coarsest level to the finest.

    Args:
        before: The pyramid of the earlier frame.
        now: The pyramid of the later frame.
        positions: (K, 2) the points in the earlier frame.
        steps: (K, 2) a first guess of how far each point moved.

    Returns:
        (K, 2) how far each point moved. A row is NaN if the patch is not found again.
    """
    count = len(positions)
    for level in reversed(range(_LEVELS)):
        scale = 2**level
        wide_patches = _read_patches(before[level], positions / scale, _WIDE_PATCH)
        patches = wide_patches[:, 1:-1, 1:-1].reshape(count, -1)
        solver = _step_solver(wide_patches)
        for _ in range(_COARSE_ITERATIONS if level else _FINE_ITERATIONS):
            seen = _read_patches(now[level], (positions + steps) / scale, _PATCH)
            error = patches - seen.reshape(count, -1)
            correction = (solver @ error[..., None])[..., 0]
            steps = steps + scale * correction.clip(-_MAX_CORRECTION_PX, _MAX_CORRECTION_PX)
    is_found = error.std(axis=1) < _MAX_MISMATCH_SHARE * patches.std(axis=1)
    is_found &= _patch_fits(positions + steps, now[0])
    return np.where(is_found[:, None], steps, np.nan)


def _step_solver(wide_patches: Floats) -> Floats:
    """Return (K, 2, pixels) matrices that turn a patch's error into its least-squares step."""
    down = wide_patches[:, 2:, 1:-1] - wide_patches[:, :-2, 1:-1]
    across = wide_patches[:, 1:-1, 2:] - wide_patches[:, 1:-1, :-2]
    gradients = np.stack([down, across], axis=1).reshape(len(wide_patches), 2, -1) / 2
    gram = gradients @ gradients.transpose(0, 2, 1)
    damping = _DAMPING_SHARE * np.trace(gram, axis1=1, axis2=2)[:, None, None] + _MIN_DAMPING
    gram += damping * np.eye(2)
    return np.asarray(np.linalg.solve(gram, gradients))


def _read_patches(image: _GreyImage, positions: Floats, offsets: Floats) -> Floats:
    """Interpolate (K, S, S) patches at (K, 2) positions, given (2, S, S) offsets."""
    coordinates = positions.T[:, :, None, None] + offsets[:, None]
    patches = ndimage.map_coordinates(image, coordinates, np.float64, order=1, mode="nearest")
    return np.asarray(patches)


def _patch_fits(positions: Floats, image: _GreyImage) -> Mask:
    """Return (K,) whether the patch at each of (K, 2) positions lies wholly in the image."""
    far_limits = np.array(image.shape) - _PATCH_RADIUS_PX - 1
    return np.asarray(((positions > _PATCH_RADIUS_PX) & (positions < far_limits)).all(axis=1))
