"""Keypoints in NumPy's .npy and .npz files. Nothing is ever unpickled."""

import io
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError, choices
from contact_rig.messages.hands import ARRAY_SIZES, KEYPOINT_COUNT
from contact_rig.rig.sections import METRES_PER_UNIT
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND
from contact_rig_data.hands.formats.keypoints import (
    MAX_BYTES,
    MAX_FRAMES,
    Choices,
    Keypoints,
    check_pixels,
    keypoint_order,
    read_bytes,
)
from contact_rig_data.hands.skeleton import NAMES, check_size
from contact_rig_data.importing.times import LAST_NS

_KEYS = ("keypoints", *ARRAY_SIZES, "time_s", "time_ns")
_PER_POINT = ("confidence", "occluded")
# A hand is nearer than this to its tracker's origin, and no joint of it turns further, in SI units.
_LARGEST_TRANSLATION_M = 10
_LARGEST_ANGLE_RAD = 4 * np.pi
# How far apart any few keypoints of one hand usually are, at the least and at the most.
_SPREAD_M = (0.003, 0.4)
_FAILURES = (
    ValueError, OSError, EOFError, MemoryError, RuntimeError, SyntaxError, TokenError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def read_numpy(path: Path, given: Choices) -> list[Keypoints]:
    """(N, P, K) or (N, P K): the coordinates, and then optionally a confidence.

    The P points are those of ``given.points``, or else our 21.
    """
    if given.label is not None:
        raise ConfigError(f"{path} has no labels to choose from. Leave out --label.")
    names = given.points or NAMES
    order = keypoint_order(names, names)
    assert order is not None
    arrays = _load(path)
    table = _table(arrays.pop("keypoints"), len(order), path)
    if given.unit is None and table.shape[2] > 2:
        raise ConfigError(
            f"{path}: three numbers a point may be a place, or pixels and a confidence. Give "
            f"--unit as one of {', '.join(METRES_PER_UNIT)} or px."
        )
    width = 3 if given.unit in METRES_PER_UNIT else 2
    if table.shape[2] not in (width, width + 1):
        raise ConfigError(
            f"{path} has {table.shape[2]} numbers a point, so it is not in {given.unit}."
        )
    if table.shape[2] > width:
        arrays["confidence"] = table[..., width]
    points = table[..., :width] * METRES_PER_UNIT.get(given.unit or "px", 1.0)
    points[~np.isfinite(points).all(axis=-1)] = np.nan
    points[~points.any(axis=(1, 2))] = np.nan  # Trackers write zeros for a hand that is lost.
    points = _in_our_order(points, order, np.nan)
    _check_plausible(points, path)
    time_ns = _times(arrays, len(points), path)
    extras = {}
    for key in ARRAY_SIZES & arrays.keys():
        if key in _PER_POINT:
            values = _extra(key, arrays[key], (len(points), len(order)), path)
            extras[key] = _in_our_order(values, order, 0)
        else:
            values = _extra(key, arrays[key], (len(points), ARRAY_SIZES[key]), path)
            extras[key] = _mano_in_si(key, values, given, path)
    frames = _frames(len(points), given.first_frame or 0, time_ns is not None, path)
    return [Keypoints(given.hand, frames, points, extras, time_ns)]


def _in_our_order(values: Floats, order: list[int], absent: float) -> Floats:
    """(N, P, ...) as (N, 21, ...)."""
    ours = np.full((len(values), KEYPOINT_COUNT, *values.shape[2:]), absent, np.float64)
    ours[:, order] = values
    return ours


def _frames(count: int, first: int, has_times: bool, path: Path) -> Times:
    if first and has_times:
        raise ConfigError(f"{path} has times of its own. Shift them with --start.")
    if not -MAX_FRAMES < first <= 0:
        raise ConfigError(
            f"{path}: an array's rows count from 0. If its first row is frame N, give "
            "--first-frame -N."
        )
    return np.arange(count) - first


def _mano_in_si(key: str, values: Floats, given: Choices, path: Path) -> Floats:
    """MANO's translation is in metres, unless it is too large for that and fits ``--unit``."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if key == "mano_pose" and largest > _LARGEST_ANGLE_RAD:
        raise ConfigError(f"{path}: '{key}' reaches {largest:g}. Save it in radians.")
    if key != "mano_translation" or largest <= _LARGEST_TRANSLATION_M or given.unit == "m":
        return values
    return values * METRES_PER_UNIT.get(given.unit or "px", 1.0)


def _load(path: Path) -> dict[str, Any]:
    try:
        loaded = np.load(io.BytesIO(read_bytes(path)), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"keypoints": loaded}
        elif sum(member.file_size for member in loaded.zip.infolist()) > MAX_BYTES:
            raise ConfigError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 20} MiB.")
        else:
            arrays = {"keypoints" if len(loaded) == 1 else k.lower(): loaded[k] for k in loaded}
    except _FAILURES as error:
        raise ConfigError(
            f"{path} is not a whole NumPy file of plain numbers. Pickled objects are never loaded: "
            "save it with numpy.save(path, numpy.asarray(keypoints, float))."
        ) from error
    for key, array in arrays.items():
        if key not in _KEYS:
            raise ConfigError(f"{path} has an unknown array '{key}'. {choices(key, _KEYS)}")
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiub":
            raise ConfigError(f"{path}: '{key}' does not hold real numbers.")
    if "keypoints" not in arrays:
        raise ConfigError(f"{path} has no array 'keypoints'.")
    return arrays


def _table(array: Any, points: int, path: Path) -> Floats:
    """(frames, points, numbers)."""
    table = array
    if array.ndim == 2 and array.shape[1] in (2 * points, 3 * points, 4 * points):
        table = array.reshape(len(array), points, array.shape[1] // points)
    elif array.ndim == 2:
        table = array[None]
    if table.ndim != 3 or table.shape[1] != points or table.shape[2] < 2 or not len(table):
        raise ConfigError(
            f"{path} has the shape {array.shape}. One hand is (frames, {points}, 3), or (frames, "
            f"{points}, 2) in pixels. If it has other points, name each of them with --points."
        )
    with np.errstate(invalid="ignore"):  # A signalling NaN is as unknown as any other.
        return np.where(np.isfinite(numbers := table.astype(np.float64)), numbers, np.nan)


def _check_plausible(points: Floats, path: Path) -> None:
    known = points[np.isfinite(points[..., 0])]
    if not len(known):
        raise ConfigError(f"{path} holds no keypoint.")
    if points.shape[2] == 2:
        check_pixels(known, path)
    elif not np.ptp(known[:, 2]):
        raise ConfigError(
            f"{path}: z never changes, so these are no places. Pixels need --unit px."
        )
    else:
        check_size(points, f"{path}, in the --unit given,")
        _check_spread(points, path)


def _check_spread(points: Floats, path: Path) -> None:
    """The only test of the unit for a file that lacks the middle finger."""
    extents = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    spreads = extents.max(axis=1)
    spreads = spreads[spreads > 0]
    if len(spreads) and not _SPREAD_M[0] <= (spread := np.median(spreads)) <= _SPREAD_M[1]:
        raise ConfigError(f"{path}: a hand's points lie {spread:.3g} m apart. Check --unit.")


def _extra(key: str, array: Any, shape: tuple[int, int], path: Path) -> Floats:
    if array.shape not in (shape, shape[1:]):
        raise ConfigError(f"{path}: '{key}' has the shape {array.shape}, not {shape}.")
    if key in _PER_POINT and ((array < 0) | (array > 1)).any():
        raise ConfigError(f"{path}: '{key}' is not within 0 to 1. Check --unit.")
    return np.broadcast_to(array.astype(np.float64), shape)


def _times(arrays: dict[str, Any], count: int, path: Path) -> Times | None:
    key = next((key for key in ("time_ns", "time_s") if key in arrays), None)
    if key is None:
        return None
    given, scale = arrays[key], SECOND if key == "time_s" else 1
    if given.shape == (count,) and ((given >= 0) & (given < LAST_NS / scale)).all():
        whole = given.astype(np.int64)
        times: Times = whole * scale + np.rint((given - whole) * scale).astype(np.int64)
        if (np.diff(times) > 0).all():
            return times
    raise ConfigError(
        f"{path}: '{key}' must hold {count} rising times, from 0 up to the year 2038."
    )
